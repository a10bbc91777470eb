import { ems } from './login.ts';

const stop = new AbortController();
process.once('SIGINT', () => stop.abort());

await ems.serve(
  (plan) => {
    if (plan.headers.APAC_MESSAGE_TYPE !== 'FILED_FLIGHT_PLAN') return plan.reject('not a flight plan');
    console.log(`${plan.from} files ${plan.body.length} bytes`);
    return { ffIce: 'SUBMISSION_RESPONSE', body: '<SubmissionResponse status="ACK"/>' };
  },
  { signal: stop.signal },
);
await ems.close();
