import { SerialMap } from '../ordered/index.js';
import { type Attach, SenderSettleMode } from './control-frames.js';
import { type AmqpError, ErrorCondition } from './errors.js';
import { MAX_UNSETTLED_PER_LINK } from './limits.js';
import { type AttachReply, Link, type LinkEnd } from './link.js';
import { ACCEPTED, type Outcome, RELEASED } from './outcome.js';
import type { Contender } from './scheduler.js';
import { ABSENT, type Flow, TRANSFER_OVERHEAD_BYTES } from './traffic-frames.js';

export interface SenderHandler<T> {
  /** The link may have become sendable, or the peer has asked to drain it. */
  sendable(): void;
  settled(context: T, outcome: Outcome): void;
  /**
   * The peer has given an outcome inside a transaction. An error in return ends the link.
   * `conclude` settles the delivery after a commit. If the peer settles it, `settled` is called as for any other.
   */
  enlisted?(context: T, outcome: Outcome, transactionId: string, conclude: () => void): AmqpError | undefined;
  /** `unsettled` is in the order of sending. */
  closed(end: LinkEnd, unsettled: T[]): void;
}

interface HalfWritten {
  id: number;
  head: Buffer;
  body: Buffer;
  offset: number;
}

/** `T` is whatever its owner wants back when a delivery is settled. */
export class Sender<T = unknown> extends Link<SenderHandler<T>> implements Contender {
  readonly isReceiver = false;
  /** Frames of the link with the higher one go first. */
  precedence = 0;
  /** The peer's limit, for the owner to keep to. */
  maxMessageBytes = Infinity;
  private linkCredit = 0;
  private deliveryCount = 0;
  private isDraining = false;
  private halfWritten: HalfWritten | undefined;
  /** By delivery id, in the order of sending. */
  private unsettled = new SerialMap<T>();

  get credit(): number {
    return this.linkCredit;
  }

  /** Whether the peer asked for settled sends. */
  get presettles(): boolean {
    return this.senderSettleMode === SenderSettleMode.settled;
  }

  /** Once this has been false, the handler's `sendable` is called when that changes. */
  get sendable(): boolean {
    if (!this.mayStart) return false;
    if (this.hasRoom) return true;
    this.session.wire.scheduler.wait(this);
    return false;
  }

  /** Returns what sends the answer. The handler hears if the link ends before that. */
  acceptLater(handler: SenderHandler<T>, reply: AttachReply): () => void {
    this.handler = handler;
    const flush = () => {
      if (this.state !== 'requested') return;
      this.accept(handler, reply);
      this.askForTurn();
    };
    // In the connection's own tick, where a fault ends only that connection.
    return () => this.session.wire.flushSoon({ flush });
  }

  /** The message is `head` and then `body`. Neither may be changed afterwards. */
  send(head: Buffer, body: Buffer, context: T): void {
    const { session } = this;
    if (!this.mayStart || session.remoteWindow === 0) throw new Error(`link ${this.name} is not sendable`);
    const id = session.outgoing.add(this);
    this.unsettled.add(id, context);
    this.linkCredit--;
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    this.writeFrames(id, head, body, 0);
    if (this.halfWritten || !this.hasRoom) session.wire.scheduler.wait(this);
  }

  /** Says that there is nothing to send. If the peer asked to drain, that uses up the credit (§2.6.7). */
  idle(): void {
    if (!this.isDraining || this.halfWritten || !this.isAttached) return;
    this.deliveryCount = (this.deliveryCount + this.linkCredit) >>> 0;
    this.linkCredit = 0;
    this.writeFlow();
    this.isDraining = false;
  }

  /** @internal */
  get isHalfWritten(): boolean {
    return this.halfWritten !== undefined;
  }

  /** @internal */
  continueMessage(): void {
    const message = this.halfWritten;
    if (message && this.hasRoom) this.writeFrames(message.id, message.head, message.body, message.offset);
  }

  /** @internal A link that finds no room keeps its place. */
  takeTurn(): void {
    if (this.halfWritten) return;
    const { mayStart, hasRoom } = this;
    if (hasRoom || !mayStart) this.session.wire.scheduler.forget(this);
    if ((mayStart && hasRoom) || (this.isDraining && this.isAttached)) this.handler?.sendable();
  }

  /** @internal */
  override peerAttached(attach: Attach): void {
    super.peerAttached(attach);
    this.maxMessageBytes = attach.maxMessageBytes;
  }

  /** @internal */
  peerFlow(flow: Flow): void {
    if (flow.credit === ABSENT) return;
    // A receiver that has not seen our attach leaves out the count, which then is our initial one.
    const unseenCount = (this.deliveryCount - (flow.deliveryCount === ABSENT ? 0 : flow.deliveryCount)) | 0;
    this.linkCredit = Math.max(0, flow.credit - Math.max(0, unseenCount));
    this.isDraining = flow.drain;
    if (this.linkCredit > 0) this.askForTurn();
    else this.idle();
  }

  /** @internal */
  writeFlow(): void {
    if (this.isAttached) this.session.writeFlow(this.handle, this.deliveryCount, this.linkCredit, this.isDraining);
  }

  /** @internal With no outcome, the source's default applies (§3.5.3). */
  settle(id: number, outcome: Outcome | undefined): void {
    if (this.unsettled.size === MAX_UNSETTLED_PER_LINK) this.askForTurn();
    const context = this.unsettled.remove(id) as T;
    this.handler?.settled(context, outcome ?? this.ownSource?.defaultOutcome ?? RELEASED);
  }

  /** @internal */
  enlist(id: number, outcome: Outcome, transactionId: string): void {
    const conclude = () => this.isAttached && this.session.outgoing.conclude(id, outcome);
    const error = this.handler?.enlisted
      ? this.handler.enlisted(this.unsettled.get(id) as T, outcome, transactionId, conclude)
      : { condition: ErrorCondition.unknownTransaction, description: 'this link takes no part in transactions' };
    if (error) this.close(error);
  }

  protected finish(end: LinkEnd): void {
    const { outgoing, wire } = this.session;
    const unfinishedId = this.halfWritten?.id;
    this.halfWritten = undefined;
    this.linkCredit = 0;
    wire.scheduler.forget(this);
    const deliveries = this.unsettled.entries();
    this.unsettled = new SerialMap();
    for (const [id] of deliveries) outgoing.forget(id);
    const unsettled: T[] = [];
    for (const [id, context] of deliveries) {
      // A settled send that is out in full must not come back to be sent again.
      if (this.presettles && id !== unfinishedId) this.handler?.settled(context, ACCEPTED);
      else unsettled.push(context);
    }
    this.handler?.closed(end, unsettled);
  }

  private get mayStart(): boolean {
    return this.linkCredit > 0 && !this.halfWritten && this.unsettled.size < MAX_UNSETTLED_PER_LINK && this.isAttached;
  }

  private get hasRoom(): boolean {
    const { session } = this;
    return session.remoteWindow > 0 && !session.isEnded && session.wire.scheduler.admits(this.precedence);
  }

  private askForTurn(): void {
    const { scheduler } = this.session.wire;
    scheduler.wait(this);
    scheduler.wake();
  }

  /** Writes one frame, and more while there is room. */
  private writeFrames(id: number, head: Buffer, body: Buffer, startOffset: number): void {
    const { session, presettles } = this;
    const { output, scheduler, options } = session.wire;
    const maxPayloadBytes = Math.min(output.maxFrameBytes, options.maxFrameBytes) - TRANSFER_OVERHEAD_BYTES;
    const length = head.length + body.length;
    let offset = startOffset;
    do {
      const end = Math.min(length, offset + maxPayloadBytes);
      output.transfer(session.channel, this.handle, id, presettles, end < length, end - offset);
      if (offset < head.length) output.append(head, offset, Math.min(end, head.length));
      if (end > head.length) output.append(body, Math.max(0, offset - head.length), end - head.length);
      session.countTransfer();
      scheduler.sent(TRANSFER_OVERHEAD_BYTES + end - offset, this.precedence);
      offset = end;
    } while (offset < length && this.hasRoom);

    this.halfWritten = offset < length ? { id, head, body, offset } : undefined;
    if (this.halfWritten) return;
    if (presettles) session.settleSoon(id);
    if (this.linkCredit === 0) this.idle();
  }
}
