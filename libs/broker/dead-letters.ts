import { type Copy, slotOf } from '../journal/index.js';
import { type Envelope, PRIORITIES } from '../message/index.js';
import { type Failure, failureOf } from '../swim/index.js';
import type { DeliveryParts } from './deliver.js';
import { recipientOf } from './reports.js';

const COPIES_PER_TURN = 100_000;

/** Which dead letters an operator means. What is left out matches all. */
export interface DeadLetterFilter {
  copies?: ReadonlySet<Copy>;
  reason?: Failure;
  recipient?: string;
}

export interface DeadLetter {
  copy: Copy;
  reason: Failure;
  recipient: string;
  arrivedAt: number;
  bytes: number;
}

/** How many were taken out of the queue, and when what was done to them is durable. */
interface Handled {
  count: number;
  stored: Promise<void>;
}

/** What an operator can do with the dead letters. */
export class DeadLetters {
  constructor(private readonly parts: DeliveryParts) {}

  /** Up to `limit` of those that came after the copy `after`, oldest first. */
  list(filter: DeadLetterFilter, after: Copy, limit: number): DeadLetter[] {
    const queue = this.parts.queues.deadLetters;
    const found: Copy[] = [];
    for (let priority = 0; priority < PRIORITIES; priority++) {
      let copy = queue.after(after, priority);
      const end = found.length + limit;
      while (copy !== undefined && found.length < end) {
        if (this.matches(copy, filter)) found.push(copy);
        copy = queue.after(copy, priority);
      }
    }
    return found
      .sort((a, b) => a - b)
      .slice(0, limit)
      .map((copy) => this.describe(copy));
  }

  /** Undefined if it has gone meanwhile, or the store cannot be read. */
  async envelopeOf(copy: Copy): Promise<Envelope | undefined> {
    const { copies } = this.parts.context.journal;
    const inMemory = () => (copies.has(copy) ? copies.envelope(copy) : undefined);
    if (!copies.has(copy) || inMemory()) return inMemory();
    return new Promise((resolve) => copies.fetch(copy, () => resolve(inMemory())));
  }

  /**
   * Sends them on their way again, past the duplicate check, with as long to live as they had when they came.
   * One whose subscription has ended has no way to go, and stays.
   */
  replay(filter: DeadLetterFilter): Handled {
    const { context, queues } = this.parts;
    const { journal } = context;
    const hasWay = (copy: Copy) => {
      const { kind, to } = journal.copies.destination(copy);
      return kind !== 'subscription' || queues.find(kind, to) !== undefined;
    };
    const chosen = queues.deadLetters.extract((copy) => this.matches(copy, filter) && hasWay(copy));
    const stored = this.inTurns(chosen, (copy, now) => {
      const batch = journal.copies.touch(copy);
      const slot = slotOf(copy);
      batch.revive(slot, { arrivedAt: now, expiresAt: now + batch.expiresAt(slot) - batch.arrivedAt(slot) });
      journal.trace.ended({ at: now, copy, outcome: 'replayed', to: batch.destination(slot).to, via: '' });
      queues.admit(copy);
    });
    return { count: chosen.length, stored };
  }

  purge(filter: DeadLetterFilter): Handled {
    const chosen = this.parts.queues.deadLetters.extract((copy) => this.matches(copy, filter));
    return { count: chosen.length, stored: this.inTurns(chosen, (copy) => this.parts.outcomes.drop(copy, 'purged')) };
  }

  /** Lets traffic pass in between. */
  private async inTurns(copies: readonly Copy[], act: (copy: Copy, now: number) => void): Promise<void> {
    const { context, queues } = this.parts;
    for (let start = 0; start < copies.length; start += COPIES_PER_TURN) {
      const now = context.clock.now();
      for (const copy of copies.slice(start, start + COPIES_PER_TURN)) act(copy, now);
      queues.flush();
      await new Promise<void>((resolve) => context.journal.committer.afterCommit(resolve));
    }
  }

  private matches(copy: Copy, { copies, reason, recipient }: DeadLetterFilter): boolean {
    if (copies && !copies.has(copy)) return false;
    const batch = this.parts.context.journal.copies.batchOf(copy);
    if (reason && reason !== failureOf(batch.state(slotOf(copy)))) return false;
    return !recipient || recipient === recipientOf(batch.destination(slotOf(copy)));
  }

  private describe(copy: Copy): DeadLetter {
    const batch = this.parts.context.journal.copies.batchOf(copy);
    const slot = slotOf(copy);
    const recipient = recipientOf(batch.destination(slot));
    return {
      copy,
      reason: failureOf(batch.state(slot))!,
      recipient,
      arrivedAt: batch.arrivedAt(slot),
      bytes: batch.size(slot),
    };
  }
}
