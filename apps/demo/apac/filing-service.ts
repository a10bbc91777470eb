import type { Client, Received } from '../../../libs/client/index.js';
import { submissionResponse } from './samples.js';

/** §2.4.4, steps 3 and 8. Answers what comes, until the signal aborts or the client is closed. */
export function serveFilings(service: Client, onPlan: (plan: Received) => void, signal?: AbortSignal): Promise<void> {
  return service.serve(
    (plan) => {
      // Two services must not answer each other for ever.
      if (plan.headers.APAC_MESSAGE_TYPE === 'SUBMISSION_RESPONSE') return undefined;
      onPlan(plan);
      return { ffIce: 'SUBMISSION_RESPONSE', body: submissionResponse(service.name) };
    },
    { signal },
  );
}
