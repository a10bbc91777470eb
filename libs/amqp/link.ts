import {
  type Attach,
  encodeAttach,
  encodeDetach,
  type OwnAttach,
  ReceiverSettleMode,
  SenderSettleMode,
} from './control-frames.js';
import type { AmqpError } from './errors.js';
import type { Session } from './session.js';
import { type EncodedFilters, encodeSource, encodeTarget, type Terminus } from './terminus.js';
import { ABSENT, type Flow } from './traffic-frames.js';

export interface AttachRequest {
  name: string;
  source?: Partial<Terminus>;
  target?: Partial<Terminus>;
}

/** Overrides fields of the echoed termini. No filter counts as applied unless it is listed. */
export interface AttachReply {
  source?: Partial<Terminus>;
  target?: Partial<Terminus>;
  offeredCapabilities?: string[];
}

export interface LinkEnd {
  error?: AmqpError;
  /** True only if the peer detached with closed=true. */
  closing: boolean;
}

/** `queued` and `attaching` are the states of a link that we opened, and `requested` of one that the peer did. */
type LinkState = 'queued' | 'attaching' | 'requested' | 'attached' | 'closed';

/** What senders and receivers share: attaching and detaching (§2.6). */
export abstract class Link<Handler> {
  /** As the peer sent it. Undefined is the null terminus. */
  source: Terminus | undefined;
  target: Terminus | undefined;
  desiredCapabilities: string[] = [];
  /** @internal */
  handle = ABSENT;
  /** @internal */
  state: LinkState;
  protected senderSettleMode: number = SenderSettleMode.unsettled;
  protected receiverSettleMode: number = ReceiverSettleMode.first;
  /** The source in our own attach. */
  protected ownSource: Partial<Terminus> | undefined;
  private encodedFilters: EncodedFilters | undefined;

  /** A link that we open has its handler from the start. */
  constructor(
    protected readonly session: Session,
    readonly name: string,
    protected handler?: Handler,
  ) {
    this.state = handler ? 'queued' : 'requested';
  }

  abstract readonly isReceiver: boolean;
  /** @internal */
  abstract peerFlow(flow: Flow): void;
  /** @internal Writes the link's flow state. */
  abstract writeFlow(): void;
  /** Lets go of what the link holds, and tells its handler. */
  protected abstract finish(end: LinkEnd): void;

  accept(handler: Handler, reply: AttachReply = {}): void {
    if (!this.needsAnswer()) return;
    // Our own end is never null here, since that would mean a refusal.
    const hasSource = !this.isReceiver || this.source || reply.source;
    const hasTarget = this.isReceiver || this.target || reply.target;
    this.handler = handler;
    this.state = 'attached';
    this.writeAttach(
      hasSource ? { ...this.source, filters: [], ...reply.source } : undefined,
      hasTarget ? { ...this.target, ...reply.target } : undefined,
      reply.offeredCapabilities,
    );
  }

  /** An attach with a null terminus at our end, then a detach with the reason (§2.6.3). */
  refuse(error: AmqpError): void {
    if (this.needsAnswer()) this.close(error);
  }

  /** The handler's `closed` is called before this returns. */
  close(error?: AmqpError): void {
    this.detach(true, error, { error, closing: false });
  }

  /** @internal */
  sendAttach(handle: number, request: AttachRequest): void {
    this.handle = handle;
    this.state = 'attaching';
    this.writeAttach(request.source ?? {}, request.target ?? {});
  }

  /** @internal */
  peerAttached(attach: Attach): void {
    this.source = attach.source;
    this.target = attach.target;
    this.desiredCapabilities = attach.desiredCapabilities;
    if (this.state === 'attaching') this.state = 'attached';
    if (this.state !== 'requested') return;
    this.senderSettleMode = attach.senderSettleMode;
    this.receiverSettleMode = attach.receiverSettleMode;
    this.encodedFilters = attach.encodedFilters;
  }

  /** @internal A detach is answered in kind. */
  peerDetached(closed: boolean, error: AmqpError | undefined): void {
    this.detach(closed, undefined, { error, closing: closed });
  }

  /** @internal Ends the link with no frame. */
  drop(end: LinkEnd): void {
    if (this.state === 'closed') return;
    this.state = 'closed';
    this.session.links.closed(this);
    this.finish(end);
  }

  /** @internal The peer waits for an answer, and none is promised. */
  get isNeglected(): boolean {
    return this.state === 'requested' && !this.handler;
  }

  protected get isAttached(): boolean {
    return this.state === 'attached' && !this.session.isEnded;
  }

  private needsAnswer(): boolean {
    if (this.session.isEnded) return false;
    if (this.state !== 'requested') throw new Error(`link ${this.name} is not waiting for an answer`);
    return true;
  }

  private detach(closed: boolean, error: AmqpError | undefined, end: LinkEnd): void {
    const { session, state } = this;
    if (state !== 'closed' && state !== 'queued' && !session.isEnded) {
      if (state === 'requested') {
        if (this.isReceiver) this.writeAttach(this.source && { ...this.source, filters: [] }, undefined);
        else this.writeAttach(undefined, this.target);
      }
      const { output } = session.wire;
      session.settlements.write();
      output.control(session.channel, encodeDetach({ handle: this.handle, closed, error }, output.maxFrameBytes));
    }
    this.drop(end);
  }

  private writeAttach(
    source: Partial<Terminus> | undefined,
    target: Partial<Terminus> | undefined,
    offeredCapabilities?: string[],
  ): void {
    const { wire, channel } = this.session;
    this.ownSource = source;
    const attach: OwnAttach = {
      name: this.name,
      handle: this.handle,
      isReceiver: this.isReceiver,
      senderSettleMode: this.senderSettleMode,
      receiverSettleMode: this.receiverSettleMode,
      source: source ? encodeSource(source, this.encodedFilters) : undefined,
      target: target ? encodeTarget(target) : undefined,
      maxMessageBytes: wire.options.maxMessageBytes,
      offeredCapabilities,
    };
    this.encodedFilters = undefined;
    wire.output.control(channel, encodeAttach(attach));
  }
}
