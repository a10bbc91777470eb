import type { Client, Messages, Received } from '../../libs/client/index.js';
import { PATIENCE_MS, type Region } from './region.js';

/** How long to wait for what should not come. */
export const QUIET_MS = 300;

/** Accepts and passes over other messages: probes, and what an earlier run left in the same folder. */
export async function takeUntil(inbox: Messages, timeoutMs: number, isWanted: (message: Received) => boolean) {
  for (;;) {
    const delivery = await inbox.take(timeoutMs);
    delivery?.accept();
    if (!delivery || isWanted(delivery)) return delivery;
  }
}

export async function expectMessage(inbox: Messages, what: string, isWanted: (message: Received) => boolean) {
  const message = await takeUntil(inbox, PATIENCE_MS, isWanted);
  confirm(message !== undefined, `${what} did not arrive within ${PATIENCE_MS / 1000} s`);
  return message;
}

/** Subscribes. Interest takes a moment to reach the publisher's side, so this probes until it has. */
export async function listen(region: Region, reader: Client, pattern: string, publisher: Client, topic: string) {
  const subscription = await reader.subscribe(pattern);
  await region.until(async () => {
    await publisher.publish(topic, { body: 'probe', durable: false });
    return (await takeUntil(subscription, 100, ({ body }) => String(body) === 'probe')) !== undefined;
  }, `${reader.name}'s interest in ${pattern}`);
  return subscription;
}

export function confirm(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new Error(`The scenario failed: ${problem}.`);
}
