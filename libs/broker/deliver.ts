import type { Unpacker } from '../body/index.js';
import type { NeighbourSettings } from '../config/index.js';
import { type Copy, slotOf } from '../journal/index.js';
import { type Envelope, fieldOf, type Hop, PRIORITIES } from '../message/index.js';
import { SerialMap } from '../ordered/index.js';
import type { Selector } from '../routing/index.js';
import type { Failure, Refusal } from '../swim/index.js';
import type { Context } from './context.js';
import { CopyList } from './copy-list.js';
import { addOnward, hopOf } from './hop.js';
import type { Outcomes } from './outcomes.js';
import type { Queue, Taker } from './queue.js';
import type { Queues } from './queues.js';
import { type Reportable, reportableOf } from './reports.js';

/** Table 2's limit, on this node's own count of failed attempts. */
const MAX_ATTEMPTS = 10;
/** How far back, in each priority, a consumer that waits for a reply looks. */
const RECENT_COPIES = 1000;

/** Stands for a delivery until it is settled. It holds no bytes, so a consumer that never settles costs little. */
export interface Ticket {
  /** Its place among its consumer's deliveries. */
  readonly serial: number;
  /** For a neighbour, all the copies of one message that go its way. None for a browser. */
  readonly copies: readonly Copy[];
  /** Set if its sender wants to hear of the delivery. */
  readonly report: Reportable | undefined;
  /** It is a retained value, given because the subscription is new. */
  readonly isReplay: boolean;
}

/** A protocol's end of a consumer. */
export interface Outlet {
  readonly isReady: boolean;
  /** False if the message is larger than the other end takes. */
  send(envelope: Envelope, hop: Hop, body: Buffer, ticket: Ticket): boolean;
  /** There is nothing more to send for now. */
  idle(): void;
  /** The broker has closed the consumer. */
  end(refusal: Refusal): void;
}

/** `released` gives the copy back; `failed` does so too and counts an attempt. */
export type Settlement = 'accepted' | 'released' | 'failed' | 'rejected' | 'too-large';

export interface ConsumerOptions {
  selector?: Selector;
  /** It sees the copies and leaves them in the queue. */
  isBrowser?: boolean;
  /** It waits for a reply: it is offered each copy before the queue's other consumers, and skips an old backlog. */
  isPreferred?: boolean;
  /** The next node, if that is who it is. */
  neighbour?: NeighbourSettings;
  /** The neighbour gets each destination's copy apart. */
  isSplit?: boolean;
  /** It takes one priority only. */
  lane?: number;
  closed?(isFinal: boolean): void;
}

export interface DeliveryParts {
  context: Context;
  queues: Queues;
  outcomes: Outcomes;
  unpacker: Unpacker;
}

/** Moves copies from one queue to one outlet, and acts on how they are settled. */
export class Consumer implements Taker {
  /** Grows with every settlement. */
  settledCount = 0;
  private readonly unsettled = new SerialMap<Ticket>();
  private nextSerial = 0;
  /** For each priority, the last copy that it has passed over. */
  private readonly cursors: Copy[];
  /** For each priority, the copies that have come back behind the cursor, and that it has yet to look at. */
  private returned: CopyList[] | undefined;
  private isFetching = false;
  private isClosed = false;

  constructor(
    private readonly parts: DeliveryParts,
    readonly queue: Queue,
    private readonly outlet: Outlet,
    private readonly options: ConsumerOptions,
  ) {
    queue.takers.push(this);
    this.cursors = Array.from({ length: PRIORITIES }, (_, priority) =>
      options.isPreferred ? queue.cursorLeaving(RECENT_COPIES, priority) : -1,
    );
  }

  get isPreferred(): boolean {
    return this.options.isPreferred === true;
  }

  get unsettledCount(): number {
    return this.unsettled.size;
  }

  get oldestUnsettled(): Copy | undefined {
    return this.unsettled.oldest?.copies[0];
  }

  /** The outlet may have become ready. */
  wake(): void {
    if (!this.isClosed) this.queue.dispatch();
  }

  step(priority: number): boolean {
    const { lane = priority, selector, isBrowser } = this.options;
    if (lane !== priority || this.isFetching || !this.outlet.isReady) return false;
    const { queue, cursors, returned } = this;
    const copy =
      (returned && this.firstQueued(returned[priority]!, priority)) ?? queue.after(cursors[priority]!, priority);
    if (copy === undefined || !this.parts.context.mayDeliver()) return false;
    const { journal, clock } = this.parts.context;
    const now = clock.now();
    if (queue.kind !== 'dead-letters' && journal.copies.batchOf(copy).expiresAt(slotOf(copy)) <= now) {
      queue.take(copy);
      this.parts.outcomes.fail(copy, 'expired');
      return true;
    }
    const envelope = journal.copies.envelope(copy);
    if (!envelope) {
      this.isFetching = true;
      journal.copies.fetch(copy, () => {
        this.isFetching = false;
        this.wake();
      });
      return false;
    }
    const isSelected = !selector || selector((name) => fieldOf(envelope, name));
    if (!isSelected || isBrowser) this.passOver(copy, priority);
    if (isSelected) this.send(envelope, isBrowser ? [copy] : this.takeCopies(copy, priority), now);
    return true;
  }

  /** The cursor stays, or each release would cost a look at the whole backlog behind it. */
  rewind(copy: Copy, priority: number): void {
    if (copy > this.cursors[priority]! || this.options.isBrowser) return;
    this.returned ??= this.cursors.map(() => new CopyList());
    const list = this.returned[priority]!;
    if (!list.has(copy)) list.add(copy);
  }

  rest(): void {
    if (this.options.lane === undefined && !this.isFetching && this.outlet.isReady) this.outlet.idle();
  }

  holds(ticket: Ticket): boolean {
    return this.unsettled.get(ticket.serial) === ticket;
  }

  /** `isTied` is for a transaction: the removal is stored only with the rest of it. */
  settle(ticket: Ticket, settlement: Settlement, isTied = false): void {
    if (!this.holds(ticket)) return;
    this.unsettled.remove(ticket.serial);
    this.settledCount++;
    const { outcomes } = this.parts;
    const { kind, name } = this.queue;
    for (const copy of ticket.copies) {
      if (settlement !== 'accepted') this.giveBack(copy, settlement);
      else if (kind === 'dead-letters') outcomes.drop(copy, 'taken-by-operator');
      else outcomes.delivered(copy, kind === 'neighbour' ? name : '', ticket.report, isTied);
    }
    // Not at once, so that copies which are released together go out again in their order.
    if (settlement !== 'accepted') this.parts.queues.flushSoon();
  }

  /**
   * What it holds goes back to the queue. With `isSuspect`, the oldest counts as a failed attempt: that is the one
   * that a consumer which crashed was working on, and the rest were only fetched ahead.
   */
  close({ isSuspect = false, isFinal = false } = {}): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.queue.takers.splice(this.queue.takers.indexOf(this), 1);
    const { oldest } = this.unsettled;
    for (const [, ticket] of this.unsettled.entries()) {
      this.settle(ticket, isSuspect && ticket === oldest ? 'failed' : 'released');
    }
    this.options.closed?.(isFinal);
  }

  end(refusal: Refusal): void {
    this.close();
    this.outlet.end(refusal);
  }

  /** Forgets those before it, which have left the queue. */
  private firstQueued(list: CopyList, priority: number): Copy | undefined {
    for (let copy = list.after(-1); copy !== undefined; copy = list.after(-1)) {
      if (this.queue.has(copy, priority)) return copy;
      list.remove(copy);
    }
    return undefined;
  }

  private passOver(copy: Copy, priority: number): void {
    if (copy > this.cursors[priority]!) this.cursors[priority] = copy;
    else this.returned![priority]!.remove(copy);
  }

  /** A message crosses a link once, whatever the number of its destinations beyond. */
  private takeCopies(first: Copy, priority: number): Copy[] {
    const { queue } = this;
    const copies = [first];
    queue.take(first);
    while (this.options.neighbour && !this.options.isSplit) {
      const next = queue.after(first, priority);
      if (next === undefined || !this.parts.context.journal.copies.areOfOneMessage(first, next)) break;
      queue.take(next);
      copies.push(next);
    }
    return copies;
  }

  private send(envelope: Envelope, copies: Copy[], now: number): void {
    const { context, queues, outcomes, unpacker } = this.parts;
    const { neighbour, isBrowser = false } = this.options;
    const first = copies[0]!;
    const isDead = this.queue.kind === 'dead-letters';
    const hop = hopOf(context, envelope, first, now, isBrowser);
    if (neighbour) addOnward(hop, context, envelope, copies, neighbour);
    const body = hop.packing ? envelope.body : unpacker.restore(envelope);
    // An operator gets what will not unpack as it is.
    if (!body) hop.packing = envelope.packing;

    const destination = context.journal.copies.destination(first);
    const isReplay = destination.kind === 'subscription' && destination.isReplay === true;
    const report =
      envelope.wantsDeliveryReport && !neighbour && !isDead && !isReplay ? reportableOf(envelope) : undefined;
    const ticket = { serial: this.nextSerial++, copies: isBrowser ? [] : copies, report, isReplay };
    const isDamaged = !isDead && (envelope.damaged || !body);
    const isSent = !isDamaged && this.outlet.send(envelope, hop, body ?? envelope.body, ticket);
    if (isSent) {
      this.unsettled.add(ticket.serial, ticket);
    } else if (!isDead) {
      for (const copy of ticket.copies) outcomes.fail(copy, isDamaged ? 'damaged' : 'too-large');
    } else {
      // It stays for an operator who can take it.
      for (const copy of ticket.copies) {
        queues.place(copy);
        this.passOver(copy, context.journal.copies.batchOf(copy).priority(slotOf(copy)));
      }
    }
  }

  private giveBack(copy: Copy, settlement: Exclude<Settlement, 'accepted'>): void {
    const { queues, outcomes } = this.parts;
    const failure = this.failureAfter(copy, settlement);
    const isDead = this.queue.kind === 'dead-letters';
    if (isDead && settlement === 'rejected') outcomes.drop(copy, 'rejected-by-operator');
    else if (failure && !isDead) outcomes.fail(copy, failure);
    else queues.place(copy);
  }

  /** Counts a failed attempt. Undefined if the copy may be tried again. */
  private failureAfter(copy: Copy, settlement: Exclude<Settlement, 'accepted'>): Failure | undefined {
    if (settlement === 'released') return undefined;
    if (settlement !== 'failed') return settlement;
    const batch = this.parts.context.journal.copies.touch(copy);
    const attempts = batch.attempts(slotOf(copy)) + 1;
    batch.setAttempts(slotOf(copy), attempts);
    return attempts >= MAX_ATTEMPTS ? 'too-many-attempts' : undefined;
  }
}
