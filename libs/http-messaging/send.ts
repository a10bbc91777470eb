import { z } from 'zod';
import { Writer } from '../encoding/index.js';
import { compose, Report } from '../message/index.js';
import { outboxOf, reportsOf } from '../swim/index.js';
import type { Call } from './call.js';
import { Handout, type Locks } from './handout.js';
import { type MessageView, messageView } from './message-view.js';
import type { Routes } from './schemas.js';
import { readSubmission, submissionHeaders, submissionQuery } from './submission.js';
import { withUpload } from './upload.js';

const MAX_REPLIES = { maxMessages: 512, maxBytes: 32 * 1024 * 1024 };

const receipt = z.object({ message_id: z.string() }).describe('The message is stored');
const outcome = receipt
  .extend({
    replies: z.array(messageView),
    failures: z.array(messageView).describe('Reports, with EMS_RECIPIENT and EMS_OUTCOME among their properties'),
    pending: z.array(z.string()).describe('The recipients of whom nothing has been heard'),
  })
  .describe('The message is stored, and this is what came back while the caller waited');

export function addSending(routes: Routes, locks: Locks): void {
  const writer = new Writer();
  const schema = {
    operationId: 'send',
    summary: 'Submit or publish a message',
    description:
      'The request body is the message body. A header or parameter whose name starts with `APAC-` or `EMS-` ' +
      'becomes an application property (`APAC-Message-Type` is `APAC_MESSAGE_TYPE`), as does `property.NAME=value`.',
    headers: submissionHeaders,
    querystring: submissionQuery,
    consumes: ['*/*'],
    body: z.unknown().describe('Any bytes'),
    response: { 200: outcome, 202: receipt },
  };
  routes.post('/messages', { schema }, async (request, reply) => {
    const { call } = request;
    const { broker, client, account } = call;
    const { commits, context } = broker;
    const { address, draft, awaited } = readSubmission(client.name, request.headers, request.query);
    const id = draft.id ?? context.newId();
    const inlet = broker.openInlet(client, address);
    if (awaited.length > 0) account.checkRoom();

    await withUpload(call, context.settings.limits.maxMessageBytes, async (body) => {
      // Nothing is awaited after the last look, or all the sends of one turn would find the same room.
      do {
        while (commits.isBehind) await new Promise<void>((resolve) => commits.whenCaughtUp(resolve));
        await call.confirm();
      } while (commits.isBehind);
      if (call.interruption) throw call.interruption;
      await new Promise<void>((resolve, reject) => {
        const bytes = compose(writer, Object.assign(draft, { id, body }));
        broker.submit(client, inlet, bytes, (refusal) => (refusal ? reject(refusal) : resolve()));
      });
    });
    if (awaited.length === 0) return reply.code(202).send({ message_id: id });
    return { message_id: id, ...(await hearBack(call, locks, id, awaited, request.query)) };
  });
}

/** It starts in the turn in which the commit ends, so no reply to the message can have passed it. */
async function hearBack(
  call: Call,
  locks: Locks,
  id: string,
  recipients: string[],
  seconds: { wait: number; lock: number },
): Promise<Omit<z.infer<typeof outcome>, 'message_id'>> {
  const pending = new Set(recipients);
  const isCorrelated = `JMSCorrelationID = '${id.replaceAll("'", "''")}'`;
  let replies: Handout | undefined;
  let failures: Handout | undefined;
  await call.wait(seconds.wait * 1000, (done) => {
    const open = (address: string, selector: string, recipientKey: string) => {
      const taken = ({ properties }: MessageView) => {
        pending.delete(properties[recipientKey] ?? '');
        if (pending.size === 0 || handout.isFull) done();
      };
      const source = { address, selector, isPreferred: true };
      const handout: Handout = new Handout(call, locks, source, { ...MAX_REPLIES, taken });
      return handout;
    };
    const { name } = call.client;
    replies = open(outboxOf(name), isCorrelated, 'APAC_SOURCE');
    failures = open(reportsOf(name), `${isCorrelated} AND ${Report.outcome} <> 'delivered'`, Report.recipient);
    replies.start();
    failures.start();
  });
  await call.confirm();
  // Locks end with the node, so one that is stopping keeps what has come for a later pull.
  if (call.interruption) return { replies: [], failures: [], pending: recipients };
  const lockMs = seconds.lock * 1000;
  return { replies: replies!.deliver(lockMs), failures: failures!.deliver(lockMs), pending: [...pending] };
}
