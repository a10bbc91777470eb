import type { Timer } from '../clock/index.js';
import { type Copy, slotOf } from '../journal/index.js';
import type { Failure } from '../swim/index.js';
import type { Context } from './context.js';
import type { Queue } from './queue.js';

const UNROUTED_WAIT_MS = 60_000;
/** A deletion is remembered for as long as an older value may still be on its way from an aircraft on the ground. */
const DELETION_KEPT_MS = 30 * 24 * 3_600_000;
const SWEEP_DELAY_MS = { min: 50, max: 5000 };
/** A queue rests between sweeps for a millisecond for this many copies, so that a backlog is not searched all day. */
const COPIES_PER_REST_MS = 200;

/** Ends the queued copies whose time is up, so that their senders hear of it whether or not anyone is reading. */
export class Expiry {
  private readonly withDeadlines = new Set<Queue>();
  private next: { timer: Timer; at: number } | undefined;
  private readonly startedAt: number;

  constructor(
    private readonly context: Context,
    private readonly endings: { fail(copy: Copy, failure: Failure): void },
  ) {
    this.startedAt = context.clock.now();
  }

  /** For a copy that has just been put in this queue. */
  watch(queue: Queue, copy: Copy): void {
    const deadline = this.deadlineOf(queue, copy);
    if (deadline >= queue.earliestDeadline) return;
    queue.earliestDeadline = deadline;
    this.withDeadlines.add(queue);
    this.sweepBy(deadline);
  }

  forget(queue: Queue): void {
    this.withDeadlines.delete(queue);
  }

  stop(): void {
    this.next?.timer.cancel();
  }

  private deadlineOf({ kind }: Queue, copy: Copy): number {
    if (kind === 'dead-letters') return Infinity;
    const batch = this.context.journal.copies.batchOf(copy);
    const slot = slotOf(copy);
    const expiresAt = batch.expiresAt(slot);
    if (kind === 'retained') {
      const destination = batch.destination(slot);
      const isDeletion = 'isDeleted' in destination && destination.isDeleted;
      return isDeletion ? batch.arrivedAt(slot) + DELETION_KEPT_MS : expiresAt;
    }
    if (kind !== 'unrouted') return expiresAt;
    // Time that the node spent down is no time in which a route could have been learned.
    return Math.min(expiresAt, Math.max(batch.arrivedAt(slot), this.startedAt) + UNROUTED_WAIT_MS);
  }

  private sweepBy(time: number): void {
    if (this.next && this.next.at <= time) return;
    const { clock } = this.context;
    const delayMs = Math.min(Math.max(time - clock.now(), SWEEP_DELAY_MS.min), SWEEP_DELAY_MS.max);
    this.next?.timer.cancel();
    this.next = { at: Math.min(time, clock.now() + delayMs), timer: clock.after(delayMs, () => this.sweepAll()) };
  }

  private sweepAll(): void {
    this.next = undefined;
    const { clock } = this.context;
    const now = clock.now();
    for (const queue of this.withDeadlines) {
      if (queue.depth === 0) queue.earliestDeadline = Infinity;
      else if (queue.earliestDeadline <= now && queue.nextSweepAt <= clock.elapsed()) this.sweep(queue, now);
      if (queue.earliestDeadline === Infinity) this.withDeadlines.delete(queue);
      else this.sweepBy(queue.earliestDeadline);
    }
  }

  private sweep(queue: Queue, now: number): void {
    const { clock, journal } = this.context;
    queue.earliestDeadline = Infinity;
    const due = queue.extract((copy) => {
      const deadline = this.deadlineOf(queue, copy);
      if (deadline > now) queue.earliestDeadline = Math.min(queue.earliestDeadline, deadline);
      return deadline <= now;
    });
    queue.nextSweepAt = clock.elapsed() + queue.depth / COPIES_PER_REST_MS;
    for (const copy of due) {
      const isUnrouted = queue.kind === 'unrouted' && journal.copies.batchOf(copy).expiresAt(slotOf(copy)) > now;
      this.endings.fail(copy, isUnrouted ? 'no-route' : 'expired');
    }
  }
}
