import type { Timer } from '../clock/index.js';
import type { Reader } from '../encoding/index.js';
import type { Begin } from './control-frames.js';
import { OutgoingDeliveries, Settlements } from './deliveries.js';
import { ErrorCondition, ProtocolError } from './errors.js';
import type { AttachRequest, Link } from './link.js';
import { LinkTable } from './link-table.js';
import { PROBE_FRAMES } from './pacer.js';
import { Receiver } from './receiver.js';
import { ABSENT, Flow, SESSION_WINDOW, type Transfer } from './traffic-frames.js';
import type { Wire } from './wire.js';

/** A paced peer hears how far its frames have come after this many bytes, or this long after fewer. */
const ACKNOWLEDGE = { bytes: 8 << 10, delayMs: 20 };

/** Transfer numbering and windows (§2.5.6), and what a session holds back for the end of the tick. */
export class Session {
  readonly links = new LinkTable(this);
  readonly settlements: Settlements;
  readonly outgoing: OutgoingDeliveries;
  /** The peer's begin has come. */
  isBegun = false;
  isEnded = false;
  peerMaxHandle = 0;
  /** How many more frames the peer will take. */
  remoteWindow = 0;

  private nextOutgoingId = 0;
  private acknowledgedId = 0;
  private nextIncomingId = 0;
  private framesSinceFlow = 0;
  private bytesSinceFlow = 0;
  /** The peer times these, so their flows do not wait. */
  private probeFramesDue = 0;
  private flowTimer: Timer | undefined;
  private readonly flow = new Flow();
  private readonly flowsDue = new Set<Link<unknown>>();
  private isFlowDue = false;
  private isFlushDue = false;

  constructor(
    readonly wire: Wire,
    readonly channel: number,
  ) {
    this.settlements = new Settlements(wire.output, channel, () => this.flushSoon());
    this.outgoing = new OutgoingDeliveries(wire.output, channel);
  }

  openLink(link: Link<unknown>, request: AttachRequest): void {
    this.links.queue(link, request);
    this.flushSoon();
  }

  peerBegin(begin: Begin): void {
    this.isBegun = true;
    this.nextIncomingId = begin.nextOutgoingId;
    this.remoteWindow = begin.incomingWindow;
    this.peerMaxHandle = begin.maxHandle;
    this.flushSoon();
  }

  peerTransfer(transfer: Transfer, payload: Reader, rest: readonly Buffer[]): void {
    this.nextIncomingId = (this.nextIncomingId + 1) >>> 0;
    if (++this.framesSinceFlow > SESSION_WINDOW / 2) this.flowSoon();
    else if (this.wire.scheduler.pacer) this.acknowledge(rest.length > 0 ? Infinity : payload.end - payload.at);
    const link = this.links.get(transfer.handle);
    if (!(link instanceof Receiver)) {
      throw new ProtocolError(ErrorCondition.illegalState, 'a transfer came from the receiving end of a link');
    }
    link.peerTransfer(transfer, payload, rest);
  }

  peerFlow(flow: Flow): void {
    const { wire } = this;
    const receivedId = flow.nextIncomingId === ABSENT ? 0 : flow.nextIncomingId;
    const inFlightCount = Math.max(0, (this.nextOutgoingId - receivedId) | 0);
    const wasShut = this.remoteWindow === 0;
    this.remoteWindow = Math.max(0, flow.incomingWindow - inFlightCount);
    if (wasShut) wire.scheduler.wake();
    if (flow.echo && flow.handle === ABSENT) {
      wire.scheduler.pacer?.joinProbe();
      this.probeFramesDue = PROBE_FRAMES;
      this.flowSoon();
    }
    const newlyReceivedCount = this.unacknowledgedCount - inFlightCount;
    if (newlyReceivedCount > 0) {
      this.acknowledgedId = (this.acknowledgedId + newlyReceivedCount) >>> 0;
      wire.framesAcknowledged += newlyReceivedCount;
      this.updatePacer();
    }
    // A flow may come before our answer to the attach. One that trails the peer's own detach does no harm.
    const link = this.links.find(flow.handle);
    if (link?.state !== 'attached' && link?.state !== 'requested') return;
    link.peerFlow(flow);
    if (flow.echo) this.flowSoon(link);
  }

  countTransfer(): void {
    this.nextOutgoingId = (this.nextOutgoingId + 1) >>> 0;
    this.remoteWindow--;
  }

  settleSoon(id: number): void {
    this.outgoing.markWritten(id);
    this.flushSoon();
  }

  /** With no link, it is the session's state that is due. */
  flowSoon(link?: Link<unknown>): void {
    if (link) this.flowsDue.add(link);
    else this.isFlowDue = true;
    this.flushSoon();
  }

  writeFlow(handle: number, deliveryCount: number, credit: number, drain: boolean, echo = false): void {
    const { flow } = this;
    flow.nextIncomingId = this.nextIncomingId;
    flow.nextOutgoingId = this.nextOutgoingId;
    flow.handle = handle;
    flow.deliveryCount = deliveryCount;
    flow.credit = credit;
    flow.drain = drain;
    flow.echo = echo;
    this.wire.output.traffic(this.channel, flow);
    this.isFlowDue = false;
    this.framesSinceFlow = this.bytesSinceFlow = 0;
    this.flowTimer?.cancel();
    this.flowTimer = undefined;
  }

  /** Between paced ends, a session flow that asks for an echo announces a probe. */
  announceProbe(): void {
    if (this.isBegun && !this.isEnded) this.writeFlow(ABSENT, 0, 0, false, true);
  }

  flush(): void {
    this.isFlushDue = false;
    if (!this.isBegun || this.isEnded) return;
    this.links.attachQueued();
    this.outgoing.settleWritten();
    if (this.isEnded) return;
    this.settlements.write();
    for (const link of this.flowsDue) link.writeFlow();
    this.flowsDue.clear();
    if (this.isFlowDue) this.writeFlow(ABSENT, 0, 0, false);
  }

  /** Writes the pending dispositions, and nothing after them. Its links are dropped apart from this. */
  end(): void {
    if (this.isEnded) return;
    this.settlements.write();
    this.isEnded = true;
    this.flowTimer?.cancel();
    this.wire.framesAbandoned += this.unacknowledgedCount;
  }

  updatePacer(): void {
    const { scheduler, framesAcknowledged, framesAbandoned } = this.wire;
    if (!scheduler.pacer) return;
    scheduler.pacer.acknowledged(framesAcknowledged + framesAbandoned);
    scheduler.wake();
  }

  /** The peer's pacer learns from a flow, even in mid-message. One for each small message would only wake the peer. */
  private acknowledge(payloadBytes: number): void {
    this.bytesSinceFlow += payloadBytes;
    this.isFlowDue = true;
    if (this.probeFramesDue-- > 0 || this.bytesSinceFlow >= ACKNOWLEDGE.bytes) this.flushSoon();
    else this.flowTimer ??= this.wire.clock.after(ACKNOWLEDGE.delayMs, () => this.flushSoon());
  }

  private get unacknowledgedCount(): number {
    return (this.nextOutgoingId - this.acknowledgedId) >>> 0;
  }

  private flushSoon(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    this.wire.flushSoon(this);
  }
}
