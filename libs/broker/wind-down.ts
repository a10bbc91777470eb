import type { Clock } from '../clock/index.js';

const MAX_WAIT_MS = 2000;
const POLL_MS = 20;

/** Closes a connection, of any protocol, once what it has in flight is settled or has had its time. */
export function closeWhenQuiet(clock: Clock, isBusy: () => boolean, close: () => void): void {
  const deadline = clock.elapsed() + MAX_WAIT_MS;
  const poll = () => {
    if (isBusy() && clock.elapsed() < deadline) clock.after(POLL_MS, poll);
    else close();
  };
  poll();
}
