import type { Attach, Detach } from './control-frames.js';
import { type AmqpError, ErrorCondition, ProtocolError } from './errors.js';
import { MAX_HANDLE, MAX_LINGERING_LINKS } from './limits.js';
import type { AttachRequest, Link } from './link.js';
import { Receiver } from './receiver.js';
import { Sender } from './sender.js';
import type { Session } from './session.js';

type AnyLink = Link<unknown>;

/** The links of one session, and the handles by which each end knows them (§2.6.2). */
export class LinkTable {
  private readonly open = new Set<AnyLink>();
  // Opened by us: before our attach has gone out, and before the peer's has come.
  private readonly queued = new Map<AnyLink, AttachRequest>();
  private readonly unanswered: AnyLink[] = [];
  /** A link that we have closed stays here until the peer's detach, since frames for it may be on their way. */
  private readonly byPeerHandle = new Map<number, AnyLink>();
  private readonly freeHandles: number[] = [];
  private nextHandle = 0;

  constructor(private readonly session: Session) {}

  find(peerHandle: number): AnyLink | undefined {
    return this.byPeerHandle.get(peerHandle);
  }

  get(peerHandle: number): AnyLink {
    const link = this.byPeerHandle.get(peerHandle);
    if (!link) throw new ProtocolError(ErrorCondition.unattachedHandle, `no link has the handle ${peerHandle}`);
    return link;
  }

  queue(link: AnyLink, request: AttachRequest): void {
    this.add(link);
    this.queued.set(link, request);
  }

  attachQueued(): void {
    for (const [link, request] of this.queued) {
      this.queued.delete(link);
      const handle = this.takeHandle();
      if (handle === undefined) {
        link.close({
          condition: ErrorCondition.resourceLimit,
          description: "the peer's handle-max allows no more links",
        });
      } else {
        this.unanswered.push(link);
        link.sendAttach(handle, request);
      }
    }
  }

  peerAttach(attach: Attach): void {
    const { wire } = this.session;
    const { handle, name, isReceiver } = attach;
    if (handle > MAX_HANDLE) {
      throw new ProtocolError(ErrorCondition.framing, `the handle ${handle} is past the handle-max of ${MAX_HANDLE}`);
    }
    if (this.byPeerHandle.has(handle)) {
      throw new ProtocolError(ErrorCondition.handleInUse, `the handle ${handle} is in use`);
    }
    if (wire.peerHandleCount >= wire.options.maxLinks + MAX_LINGERING_LINKS) {
      throw new ProtocolError(ErrorCondition.resourceLimit, 'too many detaches have gone unanswered');
    }
    // A sender and a receiver may share a name.
    const index = this.unanswered.findIndex((link) => link.name === name && link.isReceiver !== isReceiver);
    if (index >= 0) this.bind(this.unanswered.splice(index, 1)[0]!, attach);
    else this.offer(isReceiver ? new Sender(this.session, name) : new Receiver(this.session, name), attach);
  }

  peerDetach({ handle, closed, error }: Detach): void {
    const link = this.get(handle);
    this.byPeerHandle.delete(handle);
    this.session.wire.peerHandleCount--;
    this.freeHandles.push(link.handle);
    link.peerDetached(closed, error);
  }

  closed(link: AnyLink): void {
    this.queued.delete(link);
    if (this.open.delete(link)) this.session.wire.linkCount--;
  }

  /** Every handler hears of it, even if one throws. Returns what was thrown. */
  dropAll(error: AmqpError | undefined): unknown[] {
    this.session.wire.peerHandleCount -= this.byPeerHandle.size;
    this.byPeerHandle.clear();
    const failures: unknown[] = [];
    for (const link of this.open) {
      try {
        link.drop({ error, closing: false });
      } catch (thrown) {
        failures.push(thrown);
      }
    }
    return failures;
  }

  private offer(link: Sender | Receiver, attach: Attach): void {
    const { handler, options, linkCount } = this.session.wire;
    const handle = this.takeHandle();
    if (handle === undefined) {
      throw new ProtocolError(ErrorCondition.resourceLimit, 'the peer has attached more links than its own handle-max');
    }
    link.handle = handle;
    this.add(link);
    this.bind(link, attach);
    if (linkCount >= options.maxLinks) {
      const description = `a connection may have at most ${options.maxLinks} links`;
      link.refuse({ condition: ErrorCondition.resourceLimit, description });
    } else if (link instanceof Sender) handler.senderRequested(link);
    else handler.receiverRequested(link);
    if (link.isNeglected) throw new Error(`link ${link.name} was neither accepted nor refused`);
  }

  private add(link: AnyLink): void {
    this.open.add(link);
    this.session.wire.linkCount++;
  }

  private bind(link: AnyLink, attach: Attach): void {
    this.byPeerHandle.set(attach.handle, link);
    this.session.wire.peerHandleCount++;
    link.peerAttached(attach);
  }

  private takeHandle(): number | undefined {
    return this.freeHandles.pop() ?? (this.nextHandle <= this.session.peerMaxHandle ? this.nextHandle++ : undefined);
  }
}
