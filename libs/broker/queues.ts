import { type Copy, slotOf, WAITING } from '../journal/index.js';
import type { Destination, Travelling } from '../routing/index.js';
import { DEAD_LETTERS, type Failure, parseMailbox } from '../swim/index.js';
import type { Context } from './context.js';
import { Expiry } from './expiry.js';
import { Queue, type QueueKind } from './queue.js';
import { hasRoom, isOfLightSender } from './queue-limits.js';
import type { Retained } from './retained.js';

/** What becomes of copies that no queue takes. */
export interface Endings {
  fail(copy: Copy, failure: Failure): void;
  drop(copy: Copy, cause: string): void;
  /** A subscription that is not durable has reached its limit. */
  overflow(queue: Queue): void;
  retained(): Retained;
}

/** All of a node's queues, and which one a copy belongs in. That is never stored: it follows from the routes. */
export class Queues {
  readonly deadLetters: Queue;
  readonly retainedValues: Queue;
  private readonly byKey = new Map<string, Queue>();
  private places = new WeakMap<Destination, Queue | Failure>();
  private readonly toDispatch = new Set<Queue>();
  private isFlushDue = false;
  private readonly expiry: Expiry;

  constructor(
    private readonly context: Context,
    private readonly endings: Endings,
  ) {
    this.deadLetters = this.open('dead-letters', DEAD_LETTERS);
    this.retainedValues = this.open('retained', 'retained');
    this.expiry = new Expiry(context, endings);
  }

  all(): Iterable<Queue> {
    return this.byKey.values();
  }

  find(kind: QueueKind, name: string): Queue | undefined {
    return this.byKey.get(`${kind} ${name}`);
  }

  open(kind: QueueKind, name: string): Queue {
    const queue = this.find(kind, name) ?? new Queue(name, kind, this.context.journal.copies);
    this.byKey.set(`${kind} ${name}`, queue);
    return queue;
  }

  /** Its copies are placed again, which for most means their end. */
  delete(queue: Queue): void {
    this.byKey.delete(`${queue.kind} ${queue.name}`);
    this.expiry.forget(queue);
    queue.isDeleted = true;
    for (const copy of queue.extract(() => true)) this.place(copy);
  }

  /** Queues a copy that has just been stored, within the queue's limits. */
  admit(copy: Copy): void {
    const queue = this.placeOf(copy);
    if (!(queue instanceof Queue) || queue === this.deadLetters) this.place(copy);
    else if (hasRoom(this.context, queue)) this.put(queue, copy);
    else this.admitToFull(queue, copy);
  }

  /** A copy whose commit has failed. */
  discard(copy: Copy): void {
    const destination = this.context.journal.copies.destination(copy);
    if (destination.kind === 'retained') this.endings.retained().lose(destination);
    this.endings.drop(copy, 'not-stored');
  }

  /** Queues a copy that the node already held: after a restart, a release or a change of routes. */
  place(copy: Copy): void {
    const place = this.placeOf(copy);
    if (place instanceof Queue) this.put(place, copy);
    else if (place) this.endings.fail(copy, place);
    else this.endings.drop(copy, 'unsubscribed');
  }

  /** Moves each copy of these kinds of queue whose way has changed. */
  reroute(kinds: readonly QueueKind[]): void {
    this.places = new WeakMap();
    for (const queue of [...this.byKey.values()]) {
      if (queue.depth === 0 || !kinds.includes(queue.kind)) continue;
      for (const copy of queue.extract((each) => this.placeOf(each) !== queue)) this.place(copy);
    }
    this.flush();
  }

  /** Offers the consumers what has been queued since the last call. */
  flush(): void {
    this.isFlushDue = false;
    for (const queue of this.toDispatch) {
      this.toDispatch.delete(queue);
      queue.dispatch();
    }
  }

  dispatchAll(): void {
    for (const queue of this.byKey.values()) queue.dispatch();
  }

  flushSoon(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    this.context.clock.soon(this.flush.bind(this));
  }

  stop(): void {
    this.expiry.stop();
  }

  /** Undefined for a subscription that has ended. */
  placeOf(copy: Copy): Queue | Failure | undefined {
    const batch = this.context.journal.copies.batchOf(copy);
    if (batch.state(slotOf(copy)) !== WAITING) return this.deadLetters;
    const destination = batch.destination(slotOf(copy));
    const known = this.places.get(destination);
    if (known && !(known instanceof Queue && known.isDeleted)) return known;
    if (destination.kind === 'salvage') return 'damaged';
    if (destination.kind === 'retained') return this.retainedValues;
    const place =
      destination.kind === 'subscription' ? this.find('subscription', destination.to) : this.route(destination);
    if (place) this.places.set(destination, place);
    return place;
  }

  private admitToFull(queue: Queue, copy: Copy): void {
    const { context, endings } = this;
    if (queue.kind === 'reports') {
      const oldest = queue.oldest()!;
      queue.take(oldest);
      endings.drop(oldest, 'report-queue-full');
      return this.put(queue, copy);
    }
    const destination = context.journal.copies.destination(copy);
    const isReplacement = destination.kind === 'retained' && endings.retained().has(destination.to);
    if (isReplacement || isOfLightSender(context, destination, queue)) this.put(queue, copy);
    else if (destination.kind === 'subscription' && !destination.isDurable) {
      endings.overflow(queue);
      this.place(copy);
    } else endings.fail(copy, 'queue-full');
  }

  private put(queue: Queue, copy: Copy): void {
    if (queue.kind === 'retained') {
      const destination = this.context.journal.copies.destination(copy);
      if (destination.kind !== 'retained' || !this.endings.retained().keep(copy, destination)) return;
    }
    queue.add(copy);
    if (queue.takers.length > 0) this.toDispatch.add(queue);
    this.expiry.watch(queue, copy);
  }

  private route(destination: Travelling): Queue | Failure {
    const hop = this.context.router.nextHop(destination);
    switch (hop.kind) {
      case 'neighbour':
        return this.open('neighbour', hop.id);
      case 'wait':
        return this.open('waiting', hop.name);
      case 'unrouted':
        return this.open('unrouted', 'unrouted');
      case 'fail':
        return hop.reason;
      case 'local': {
        const { name, kind } = parseMailbox(destination.to)!;
        if (kind === 'TEMP') return this.find('mailbox', name) ?? 'unknown-recipient';
        return this.open(kind === 'REPORTS' ? 'reports' : 'mailbox', name);
      }
    }
  }
}
