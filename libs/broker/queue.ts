import { type Copies, type Copy, slotOf } from '../journal/index.js';
import { PRIORITIES } from '../message/index.js';
import type { Destination } from '../routing/index.js';
import type { Refusal } from '../swim/index.js';
import { CopyList } from './copy-list.js';

export type QueueKind =
  | 'mailbox'
  | 'reports'
  | 'subscription'
  | 'dead-letters'
  /** The retained values, which nobody consumes. */
  | 'retained'
  /** For the next node. */
  | 'neighbour'
  /** For an Edge that is out of reach. */
  | 'waiting'
  /** For a prefix that nobody serves. */
  | 'unrouted';

/** What a queue needs of a consumer. */
export interface Taker {
  readonly isPreferred: boolean;
  readonly unsettledCount: number;
  /** Takes or passes over one copy of this priority. False if there is none, or it cannot now. */
  step(priority: number): boolean;
  /** A copy has come back to a place that it may have passed. */
  rewind(copy: Copy, priority: number): void;
  /** The queue has no more for it. */
  rest(): void;
  end(refusal: Refusal): void;
}

/** Copies that wait for a consumer: a list for each priority (§2.4.2). */
export class Queue {
  depth = 0;
  bytes = 0;
  /** The bytes in all the queues that share a limit with this one. */
  pool: { bytes: number; owner?: string } = { bytes: 0 };
  /** No copy here is due to end before this. */
  earliestDeadline = Infinity;
  /** It is not searched for expired copies again before this. */
  nextSweepAt = 0;
  isDeleted = false;
  readonly takers: Taker[] = [];
  /** Made when first used: most queues see one or two priorities, and there may be 50,000 queues. */
  private readonly lists: (CopyList | undefined)[] = new Array(PRIORITIES);
  private turn = 0;

  constructor(
    readonly name: string,
    readonly kind: QueueKind,
    private readonly copies: Copies<Destination>,
  ) {}

  add(copy: Copy): void {
    const batch = this.copies.batchOf(copy);
    const priority = batch.priority(slotOf(copy));
    this.lists[priority] ??= new CopyList();
    this.lists[priority].add(copy);
    this.depth++;
    this.grow(batch.size(slotOf(copy)));
    for (const taker of this.takers) taker.rewind(copy, priority);
  }

  after(cursor: Copy, priority: number): Copy | undefined {
    return this.lists[priority]?.after(cursor);
  }

  has(copy: Copy, priority: number): boolean {
    return this.lists[priority]?.has(copy) === true;
  }

  cursorLeaving(count: number, priority: number): Copy {
    return this.lists[priority]?.cursorLeaving(count) ?? -1;
  }

  take(copy: Copy): void {
    const batch = this.copies.batchOf(copy);
    this.lists[batch.priority(slotOf(copy))]!.remove(copy);
    this.depth--;
    this.grow(-batch.size(slotOf(copy)));
  }

  oldest(): Copy | undefined {
    const oldest = this.lists.reduce((min, list) => Math.min(min, list?.after(-1) ?? min), Infinity);
    return oldest === Infinity ? undefined : oldest;
  }

  /** Takes out the copies that pass the test. */
  extract(test: (copy: Copy) => boolean): Copy[] {
    const extracted: Copy[] = [];
    for (const list of this.lists) list?.extract(test, extracted);
    this.depth -= extracted.length;
    for (const copy of extracted) this.grow(-this.copies.batchOf(copy).size(slotOf(copy)));
    return extracted;
  }

  /** Hands out what the consumers will take: the highest priority first, and to each consumer in turn. */
  dispatch(): void {
    const { takers } = this;
    for (let priority = PRIORITIES - 1; priority >= 0; priority--) {
      const list = this.lists[priority];
      if (!list || list.isEmpty) continue;
      for (const taker of takers) while (taker.isPreferred && taker.step(priority));
      for (let refusals = 0; !list.isEmpty && refusals < takers.length;) {
        this.turn = (this.turn + 1) % takers.length;
        refusals = takers[this.turn]!.step(priority) ? 0 : refusals + 1;
      }
    }
    for (const taker of takers) taker.rest();
  }

  private grow(bytes: number): void {
    this.bytes += bytes;
    this.pool.bytes += bytes;
  }
}
