import { z } from 'zod';
import { Condition, canonicalName, DEAD_LETTERS, parseMailbox, quote, Refusal } from '../swim/index.js';
import { Handout, type Locks } from './handout.js';
import { messageView } from './message-view.js';
import { lockSeconds, type Routes, waitSeconds } from './schemas.js';

const MAX_BATCH_MESSAGES = 500;
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
/** A pull that does not wait for new messages still waits this long for the store to read a backlog. */
const MAX_FETCH_MS = 10_000;

const SETTLEMENTS = [
  ['acknowledge', 'accepted', 'Remove messages from their queues'],
  ['release', 'released', 'Give messages back, to be delivered again'],
  ['reject', 'rejected', 'Make messages dead letters, and tell their senders'],
] as const;

/** Table 1's pull pattern. */
export function addPulling(routes: Routes, locks: Locks): void {
  const schema = {
    operationId: 'pull',
    summary: 'Take messages from a queue, under a lock',
    params: z.object({
      queue: z.string().describe("`OUT`, `REPORTS`, a subscription's queue or, for operators, `DLQ`"),
    }),
    querystring: z.strictObject({
      wait: waitSeconds.describe('Seconds to wait for the first message'),
      max: z.coerce.number().int().min(1).max(MAX_BATCH_MESSAGES).default(1).describe('The most messages to take'),
      lock: lockSeconds,
      selector: z.string().optional().describe('A JMS selector. Other messages stay in the queue'),
    }),
    response: { 200: z.object({ messages: z.array(messageView) }).describe('The messages, or none if none came') },
  };
  routes.post('/queues/:queue/pull', { schema }, async (request) => {
    const { call } = request;
    const { wait, max, lock, selector } = request.query;
    const source = { address: addressOf(call.client.name, request.params.queue), selector };
    call.account.checkRoom();
    let handout: Handout | undefined;
    await call.wait(wait * 1000 || MAX_FETCH_MS, (done) => {
      const paused = () => (wait === 0 || handout!.count > 0 || handout!.refusal) && done();
      handout = new Handout(call, locks, source, { maxMessages: max, maxBytes: MAX_BATCH_BYTES, paused });
      handout.start();
    });
    await call.confirm();
    const refusal = call.interruption ?? handout!.refusal;
    if (refusal) throw refusal;
    return { messages: handout!.deliver(lock * 1000) };
  });
}

export function addSettling(routes: Routes, locks: Locks): void {
  for (const [action, settlement, summary] of SETTLEMENTS) {
    const schema = {
      operationId: action,
      summary,
      description: 'If a lock is not held the answer is 409, and the other messages are settled all the same.',
      body: z.strictObject({ locks: z.array(z.string().trim()) }),
      response: { 200: z.object({ settled: z.int() }).describe('The outcome is stored') },
    };
    routes.post(`/${action}`, { schema }, async (request) => {
      const { call } = request;
      const given = new Set(request.body.locks);
      const lost: string[] = [];
      for (const lock of given) {
        const held = locks.get(lock);
        if (held?.owner === call.client.name) held.settle(settlement);
        else lost.push(lock);
      }
      await call.stored();
      const settled = given.size - lost.length;
      if (lost.length === 0) return { settled };
      throw new Refusal(
        Condition.resourceLocked,
        `${settled} of ${given.size} settled: a lock such as ${quote(lost[0]!)} has timed out, is used or is not yours`,
      );
    });
  }
}

/** To the broker any other name is a topic, and a subscription that lasted for one pull would miss messages. */
function addressOf(caller: string, queue: string): string {
  if (canonicalName(queue) === DEAD_LETTERS) return DEAD_LETTERS;
  const mailbox = parseMailbox(queue) ?? parseMailbox(`${caller}.${queue.trim()}`);
  if (mailbox) return mailbox.name;
  throw new Refusal(
    Condition.notFound,
    `there is no queue ${quote(queue)}; pull OUT, REPORTS or a subscription's queue`,
  );
}
