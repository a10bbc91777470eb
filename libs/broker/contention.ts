import type { Clock } from '../clock/index.js';

const WINDOW_MS = 1000;
/** One sender floods another if it makes this many times as much work. */
const FLOOD_RATIO = 20;

/** Counted in bytes: a message of any size costs as much as 8 KiB of body. */
export function workOf(messageCount: number, bytes: number): number {
  return messageCount * 8192 + bytes;
}

/** Notices when one participant floods the node while another is sending too. */
export class Contention {
  /** Lately one participant has sent far more than another, who must not wait behind it. */
  isContended = false;
  private readonly senders = new Map<string, { work: number }>();
  private windowAt = 0;

  constructor(private readonly clock: Clock) {}

  count(name: string, bytes: number): void {
    const sender = this.senders.get(name);
    if (sender) sender.work += workOf(1, bytes);
    else this.senders.set(name, { work: workOf(1, bytes) });
  }

  /** Called for each commit. */
  review(): void {
    const now = this.clock.elapsed();
    const works = Array.from(this.senders.values(), ({ work }) => work);
    const isUneven = works.length > 1 && Math.max(...works) > FLOOD_RATIO * Math.min(...works);
    this.isContended ||= isUneven;
    if (now - this.windowAt < WINDOW_MS) return;
    this.isContended = isUneven;
    this.windowAt = now;
    this.senders.clear();
  }
}
