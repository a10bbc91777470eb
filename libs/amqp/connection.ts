import type { Clock, Timer } from '../clock/index.js';
import type { Reader } from '../encoding/index.js';
import type { ConnectionHandler, ConnectionOptions, RemotePeer, Transport } from './contract.js';
import { encodeClose, encodeOpen, type Open, PACED_CAPABILITY } from './control-frames.js';
import { type AmqpError, ErrorCondition, errorOf, ProtocolError } from './errors.js';
import { Handshake } from './handshake.js';
import { FrameType, Input } from './input.js';
import { CLOSE_TIMEOUT_MS, MAX_UNREAD_REPLY_BYTES, MIN_FRAME_BYTES } from './limits.js';
import type { AttachRequest, Link } from './link.js';
import { Liveness } from './liveness.js';
import { Pacer } from './pacer.js';
import { PerformativeReader } from './performative-reader.js';
import { Receiver, type ReceiverHandler } from './receiver.js';
import { Sender, type SenderHandler } from './sender.js';
import { Session } from './session.js';
import { SessionTable } from './session-table.js';
import { Wire } from './wire.js';

type Adjustable = Pick<
  ConnectionOptions,
  'idleTimeoutMs' | 'maxFrameBytes' | 'maxMessageBytes' | 'paced' | 'properties'
>;

/** One AMQP 1.0 connection (§2.4), listening or dialling. Bytes come in through `receive`, and leave once in a tick. */
export class Connection {
  /** Filled in when `opened` is called. */
  remote: RemotePeer = { containerId: '', desiredCapabilities: [], properties: {} };
  private state: 'handshake' | 'open-sent' | 'open' | 'closed' = 'handshake';
  private readonly wire: Wire;
  private readonly input: Input;
  private readonly performatives = new PerformativeReader();
  private readonly handshake: Handshake;
  private readonly liveness: Liveness;
  private readonly sessions: SessionTable;
  private isPausedByOwner = false;
  private isAwaitingLogin = false;
  private isReading = true;
  private isTransportClosed = false;
  private closeTimer: Timer | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly clock: Clock,
    options: ConnectionOptions,
    handler: ConnectionHandler,
  ) {
    this.wire = new Wire(transport, clock, { ...options }, handler, {
      guard: (action) => this.guard(action),
      written: () => {
        this.liveness.spoke();
        this.updateReading();
      },
    });
    const { output } = this.wire;
    this.sessions = new SessionTable(this.wire, options.sasl.role === 'server');
    this.input = new Input({
      protocolHeader: (header) => this.handshake.protocolHeader(header),
      frame: (type, channel, body, rest) => this.frame(type, channel, body, rest),
    });
    this.liveness = new Liveness(clock, options.idleTimeoutMs, {
      heartbeat: () => output.heartbeat(),
      expired: (description) => this.close({ condition: ErrorCondition.resourceLimit, description }),
    });
    this.handshake = new Handshake(options.sasl, options.hostname, {
      input: this.input,
      output,
      guard: (action) => this.guard(action),
      awaitingLogin: (isWaiting) => {
        this.isAwaitingLogin = isWaiting;
        this.updateReading();
      },
      authenticated: () => this.sendOpen(),
    });
    this.handshake.start();
  }

  /** Grows whenever the peer's flow shows that more of our transfers have reached it. */
  get framesAcknowledged(): number {
    return this.wire.framesAcknowledged;
  }

  /** The chunk must not be changed afterwards. */
  receive(chunk: Buffer): void {
    this.liveness.heard();
    this.guard(() => this.input.push(chunk));
  }

  drained(): void {
    this.wire.output.drained();
    this.wire.scheduler.wake();
    this.updateReading();
  }

  transportClosed(cause?: Error): void {
    this.isTransportClosed = true;
    this.closeTimer?.cancel();
    const description = cause?.message ?? 'the transport closed before the connection did';
    this.finish(undefined, { condition: ErrorCondition.forced, description, cause });
  }

  /** For use during the login: the open tells the peer these values. */
  configure(changes: Partial<Adjustable>): void {
    const { options } = this.wire;
    options.idleTimeoutMs = changes.idleTimeoutMs ?? options.idleTimeoutMs;
    options.maxFrameBytes = changes.maxFrameBytes ?? options.maxFrameBytes;
    options.maxMessageBytes = changes.maxMessageBytes ?? options.maxMessageBytes;
    options.properties = changes.properties ?? options.properties;
    options.paced = changes.paced ?? options.paced;
    this.liveness.setIdleTimeout(options.idleTimeoutMs);
  }

  openSender<T>(attach: AttachRequest, handler: SenderHandler<T>): Sender<T> {
    return this.openLink(attach, (session) => new Sender(session, attach.name, handler));
  }

  openReceiver(attach: AttachRequest, handler: ReceiverHandler): Receiver {
    return this.openLink(attach, (session) => new Receiver(session, attach.name, handler));
  }

  /** Stops reading after the present chunk. The idle timeout waits, and heartbeats still go out. */
  pause(): void {
    this.isPausedByOwner = true;
    this.updateReading();
  }

  resume(): void {
    this.isPausedByOwner = false;
    this.updateReading();
  }

  /** Pending dispositions go out first. Every handler's `closed` is called before this returns. */
  close(error?: AmqpError): void {
    this.finish(error, error);
  }

  private openLink<L extends Link<unknown>>(request: AttachRequest, make: (session: Session) => L): L {
    if (this.state === 'handshake' || this.state === 'open-sent') throw new Error('the connection is not open yet');
    const session = this.state === 'open' ? this.sessions.homeSession() : undefined;
    const link = make(session ?? new Session(this.wire, 0));
    const error = { condition: ErrorCondition.illegalState, description: 'the connection has no session for the link' };
    if (session) session.openLink(link, request);
    else this.clock.soon(() => link.close(error));
    return link;
  }

  private guard(action: () => void): void {
    if (this.state === 'closed') return;
    try {
      action();
    } catch (thrown) {
      this.fail(thrown);
    }
  }

  private fail(thrown: unknown): void {
    // Once `closed` has been called, there is nobody left to hand our own mistake to.
    if (this.state === 'closed' && !(thrown instanceof ProtocolError)) throw thrown;
    this.close(errorOf(thrown));
  }

  private frame(type: number, channel: number, body: Reader, rest: readonly Buffer[]): void {
    if (!this.handshake.isDone) {
      this.handshake.frame(type, body);
      return;
    }
    if (type !== FrameType.amqp) throw new ProtocolError(ErrorCondition.framing, `a frame has the type ${type}`);
    if (body.at === body.end) return;
    const performative = this.performatives.read(body);
    if ((performative.kind === 'open') === (this.state === 'open')) {
      throw new ProtocolError(ErrorCondition.illegalState, 'an open must be the first frame, and come only once');
    }
    if (performative.kind === 'open') this.peerOpen(performative);
    else if (performative.kind === 'close') this.finish(undefined, performative.error);
    else this.sessions.dispatch(channel, performative, body, rest);
  }

  private sendOpen(): void {
    const { options, output } = this.wire;
    output.handshake(FrameType.amqp, encodeOpen(options));
    this.state = 'open-sent';
    this.input.maxFrameBytes = options.maxFrameBytes;
    if (options.sasl.role === 'client') this.sessions.homeSession();
  }

  private peerOpen(open: Open): void {
    const { options, output, scheduler, handler } = this.wire;
    if (open.maxFrameBytes < MIN_FRAME_BYTES) {
      const description = `a max-frame-size of ${open.maxFrameBytes} is under the least, ${MIN_FRAME_BYTES}`;
      throw new ProtocolError(ErrorCondition.invalidField, description);
    }
    this.liveness.opened(open.idleTimeoutMs);
    output.maxFrameBytes = open.maxFrameBytes;
    this.sessions.peerMaxChannel = open.maxChannel;
    if (options.paced && open.peer.desiredCapabilities.includes(PACED_CAPABILITY)) {
      scheduler.pacer = new Pacer(this.clock, () => this.sessions.announceProbe());
    }
    this.remote = open.peer;
    this.state = 'open';
    handler.opened();
  }

  /** A peer that does not read its replies is not read either, and so meets the idle timeout. */
  private updateReading(): void {
    if (this.isTransportClosed) return;
    const isListening = !this.isPausedByOwner && !this.isAwaitingLogin;
    this.liveness.setListening(isListening);
    // After a close, input is read and discarded: closing a socket with unread bytes resets it, and loses our last ones.
    const shouldRead =
      this.state === 'closed' || (isListening && this.wire.output.unreadReplyBytes <= MAX_UNREAD_REPLY_BYTES);
    if (shouldRead === this.isReading) return;
    this.isReading = shouldRead;
    if (shouldRead) this.transport.resume();
    else this.transport.pause();
  }

  private finish(sent: AmqpError | undefined, reported: AmqpError | undefined): void {
    if (this.state === 'closed') return;
    const { output, handler } = this.wire;
    const hasSentOpen = this.state !== 'handshake';
    this.state = 'closed';
    this.input.stop();
    this.liveness.stop();
    this.sessions.endAll();
    if (!this.isTransportClosed) {
      if (hasSentOpen) output.control(0, encodeClose(sent, output.maxFrameBytes));
      output.write();
      this.updateReading();
      this.closeTimer = this.clock.after(CLOSE_TIMEOUT_MS, () => this.transport.destroy());
      this.transport.end();
    }
    output.stop();
    const failures = this.sessions.dropLinks(reported);
    const isFirstMistake = failures.length > 0 && reported?.condition !== ErrorCondition.internal;
    handler.closed(isFirstMistake ? errorOf(failures[0]) : reported);
  }
}
