import type { Messages, Received } from '../../../libs/client/index.js';
import { note } from '../as-text.js';
import { Exit } from '../exit-codes.js';
import { Output, type OutputFlags } from './output.js';
import { Progress } from './progress.js';
import { type ConnectionFlags, run } from './run.js';

/** Messages that are written out together share one flush to the disk. */
const MAX_BATCH_MESSAGES = 100;
/** However short --wait is, a backlog needs a moment to come. */
const MIN_WAIT_MS = 250;

export interface ReceiveFlags extends ConnectionFlags, OutputFlags {
  reports?: boolean;
  selector?: string;
  count?: number;
  wait?: number;
  name?: string;
  durable?: boolean;
  shared?: boolean;
  unsubscribe?: boolean;
}

/** `receive`, or with a pattern `subscribe`. */
export function receive(pattern: string | undefined, flags: ReceiveFlags): Promise<void> {
  return run(flags, async (open, signal) => {
    const { selector, name, durable, shared, count = Number.POSITIVE_INFINITY } = flags;
    if (flags.unsubscribe && !durable) throw new Error('--unsubscribe needs --durable and --name.');
    const output = await Output.open(flags, count === 1);
    const client = await open();
    const prefetch = Math.max(1, Math.min(count, 2 * MAX_BATCH_MESSAGES));
    const options = { selector, prefetch, signal, timeoutMs: 1000 * flags.timeout };
    if (pattern === undefined) {
      return copy(await (flags.reports ? client.reports(options) : client.receive(options)), output, flags);
    }
    const subscription = await client.subscribe(pattern, { ...options, name, durable, shared });
    if (flags.unsubscribe) return subscription.unsubscribe().then(() => Exit.done);
    note(`Subscribed to ${pattern}`);
    return copy(subscription, output, flags);
  });
}

async function copy(messages: Messages, output: Output, { count, wait }: ReceiveFlags): Promise<number> {
  const progress = new Progress('Received');
  const waitMs = wait === undefined ? undefined : Math.max(MIN_WAIT_MS, 1000 * wait);
  try {
    for (let left = count ?? Number.POSITIVE_INFINITY; left > 0;) {
      const batch: Received[] = [];
      while (batch.length < Math.min(left, MAX_BATCH_MESSAGES)) {
        const message = await messages.take(batch.length === 0 ? waitMs : 0);
        if (!message) break;
        batch.push(message);
      }
      if (batch.length === 0 && count === undefined) break;
      if (batch.length === 0) {
        note(`Only ${count! - left} of ${count} messages came.`);
        return Exit.incomplete;
      }
      await output.write(batch);
      for (const message of batch) {
        message.accept();
        progress.add(message.body.length);
      }
      left -= batch.length;
    }
    return Exit.done;
  } finally {
    progress.end();
    await messages.close();
  }
}
