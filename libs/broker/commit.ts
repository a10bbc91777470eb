import type { CommitListener, Copy, Terms } from '../journal/index.js';
import type { Envelope } from '../message/index.js';
import type { Destination } from '../routing/index.js';
import { Condition, Refusal } from '../swim/index.js';
import { type Contention, workOf } from './contention.js';
import type { Context } from './context.js';
import type { Queues } from './queues.js';

/** Past this many bytes that wait for a commit, senders are not read from until it starts. */
const MAX_WAITING_BYTES = 4 * 1024 * 1024;
/** The same while the store is idle, so that it need not wait for the end of a long burst. */
const MAX_WAITING_BYTES_IDLE = 512 * 1024;
/**
 * While one sender floods another, a commit takes about a millisecond of work, and senders then rest. That costs the
 * flood some speed, and spares the other its delay.
 */
const CONTENDED = { maxWork: 256 * 1024, restMs: 2 };
/** More than this are delivered after their answers have left and the next commit has begun, so that all three overlap. */
const MAX_DELIVERED_AT_ONCE = 128;
/** A full store takes messages again at this share of its limit, so that credit does not flicker. */
const RESUME_SHARE = 0.9;

/** Called once: with nothing when the message is durable, or with why it was not taken. */
export type Answer = (refusal?: Refusal) => void;

/** The copies that wait for a commit. */
interface Pending {
  first: Copy;
  count: number;
  /** Undefined for the node's own messages, which are tried until they are stored. */
  answer: Answer | undefined;
}

/** Holds each message from its admission to its fsync. Then its sender is answered, and copies that had to wait are queued. */
export class Commits implements CommitListener {
  private waiting: Pending[] = [];
  private running: Pending[] = [];
  private waitingBytes = 0;
  private isFull = false;
  private afterStart: (() => void)[] = [];
  private readonly wantingRoom = new Set<() => void>();

  constructor(
    private readonly context: Context,
    private readonly queues: Pick<Queues, 'admit' | 'flush' | 'flushSoon' | 'discard'>,
    private readonly contention: Contention,
  ) {
    context.journal.committer.listen(this);
    this.measure();
  }

  /** While there is none, no sender gets credit. */
  get hasRoom(): boolean {
    return !this.isFull && !this.context.journal.committer.failure;
  }

  get isBehind(): boolean {
    const { waitingBytes, waiting, running } = this;
    if (this.contention.isContended) return workOf(waiting.length, waitingBytes) > CONTENDED.maxWork;
    return waitingBytes > (running.length > 0 ? MAX_WAITING_BYTES : MAX_WAITING_BYTES_IDLE);
  }

  /** Returns what takes the request back. */
  whenRoom(action: () => void): () => void {
    this.wantingRoom.add(action);
    return () => this.wantingRoom.delete(action);
  }

  whenCaughtUp(action: () => void): void {
    this.afterStart.push(action);
  }

  /** A neighbour stops when its credit is withdrawn, so what it already has on the wire may pass the limit. */
  checkRoom(isNeighbour: boolean): void {
    const { failure } = this.context.journal.committer;
    if (failure) throw this.refusal(failure.message);
    if (this.isFull && !isNeighbour) throw this.refusal('its store has reached limits.storeSize');
  }

  /**
   * Returns the first copy. With no destinations the answer still waits its turn, since the message of which this one
   * is a duplicate may not be durable yet.
   *
   * The first `transitCount` copies come from one of our nodes and go to another, and are queued at once. The node
   * before keeps them until it has its answer, and if it sends them again the last node suppresses the repeats.
   */
  add(envelope: Envelope, destinations: readonly Destination[], terms: Terms, answer?: Answer, transitCount = 0): Copy {
    const { copies, committer } = this.context.journal;
    const first = destinations.length > 0 ? copies.add(envelope, terms, destinations) : 0;
    const count = destinations.length - transitCount;
    this.measure();
    this.waitingBytes += envelope.bytes.length;
    this.waiting.push({ first: first + transitCount, count, answer });
    for (let copy = first; copy < first + transitCount; copy++) this.queues.admit(copy);
    if (transitCount > 0) this.queues.flushSoon();
    // No recipient waits for a commit that holds only such copies, so it gathers more.
    if (transitCount > 0 && count === 0 && !this.isBehind) committer.eventually();
    else committer.now();
    return first;
  }

  started(): void {
    this.contention.review();
    this.running = this.waiting;
    this.waiting = [];
    this.caughtUp();
  }

  succeeded(): void {
    this.measure();
    for (const { first, count, answer } of this.running) {
      for (let copy = first; copy < first + count; copy++) this.queues.admit(copy);
      if (answer) this.context.counts.accepted++;
      answer?.();
    }
    if (this.running.length > MAX_DELIVERED_AT_ONCE) this.queues.flushSoon();
    else this.queues.flush();
    this.running = [];
    if (!this.hasRoom) return;
    const actions = [...this.wantingRoom];
    this.wantingRoom.clear();
    for (const action of actions) action();
  }

  /** What waits is refused too, since some of it may have been taken for duplicates of what failed. */
  failed(cause: Error): void {
    const all = [...this.running, ...this.waiting];
    this.running = [];
    this.waiting = all.filter(({ answer }) => !answer);
    const refusal = this.refusal(cause.message);
    for (const { first, count, answer } of all) {
      if (!answer) continue;
      for (let copy = first; copy < first + count; copy++) this.queues.discard(copy);
      answer(refusal);
    }
    this.caughtUp();
  }

  private caughtUp(): void {
    this.waitingBytes = 0;
    const actions = this.afterStart;
    this.afterStart = [];
    const resume = () => {
      for (const action of actions) action();
    };
    if (this.contention.isContended && actions.length > 0) this.context.clock.after(CONTENDED.restMs, resume);
    else resume();
  }

  private measure(): void {
    const { journal, settings, log } = this.context;
    const { storedBytes } = journal.copies;
    const isFull = storedBytes >= settings.limits.maxStoreBytes * (this.isFull ? RESUME_SHARE : 1);
    if (isFull === this.isFull) return;
    this.isFull = isFull;
    if (isFull) log.error({ storedBytes }, 'the store has reached limits.storeSize; senders are held back');
    else log.info({ storedBytes }, 'the store has room again');
  }

  private refusal(cause: string): Refusal {
    return new Refusal(Condition.resourceLimit, `${this.context.settings.id} cannot store the message: ${cause}`);
  }
}
