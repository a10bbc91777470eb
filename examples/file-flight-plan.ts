import { readFileSync } from 'node:fs';
import { ems } from './login.ts';

const [file, ...to] = process.argv.slice(2);
const answers = await ems.fileFlightPlan({ to, body: readFileSync(file), headers: { ACID: 'JAL711' } });

for await (const answer of answers) {
  if (answer.status === 'replied') console.log(`${answer.recipient} replied: ${answer.reply.body}`);
  else if (answer.status === 'failed') console.log(`${answer.recipient} did not get it: ${answer.reason}`);
  else console.log(`${answer.recipient} has not answered yet`);
}
await ems.close();
