import type { Consumer, Settlement, Ticket } from '../../broker/index.js';
import type { Clock, Timer } from '../../clock/index.js';

/** Past this, no further copy is taken from the queue until some have gone back. */
const MAX_RESTING = 100_000;
/** Pauses end on a multiple of this, so that a backlog shares a few timers. */
const GRAIN_MS = 10;

interface Group {
  settlement: Settlement;
  timer: Timer;
  tickets: Ticket[];
}

/** Copies that wait out a pause before they are settled. They hold no bytes, and are in no other copy's way. */
export class Rests {
  private readonly groups = new Map<string, Group>();
  private count = 0;

  constructor(
    private readonly clock: Clock,
    private readonly consumer: Consumer,
  ) {}

  get isFull(): boolean {
    return this.count >= MAX_RESTING;
  }

  add(ticket: Ticket, settlement: Settlement, pauseMs: number): void {
    const now = this.clock.elapsed();
    const end = Math.ceil((now + pauseMs) / GRAIN_MS) * GRAIN_MS;
    const key = `${settlement} ${end}`;
    const group = this.groups.getOrInsertComputed(key, () => ({
      settlement,
      timer: this.clock.after(Math.ceil(end - now), () => this.finish(key, settlement)),
      tickets: [],
    }));
    group.tickets.push(ticket);
    this.count++;
  }

  /** Gives copies back to their queue now, and counts no attempt: all, or those that were to be settled thus. */
  release(only?: Settlement): void {
    for (const [key, { settlement }] of this.groups) if (!only || settlement === only) this.finish(key, 'released');
  }

  private finish(key: string, settlement: Settlement): void {
    const { timer, tickets } = this.groups.get(key)!;
    const wasFull = this.isFull;
    timer.cancel();
    this.groups.delete(key);
    this.count -= tickets.length;
    for (const ticket of tickets) this.consumer.settle(ticket, settlement);
    if (wasFull) this.clock.soon(() => this.consumer.wake());
  }
}
