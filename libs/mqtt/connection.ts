import type { Socket } from 'node:net';
import { closeWhenQuiet } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import type { Doorkeeper } from '../security/index.js';
import { Refusal } from '../swim/index.js';
import {
  type Connect,
  readConnect,
  readVersion,
  UNKNOWN_DIALECT,
  writeControl,
  writeFarewell,
} from './control-packets.js';
import { Conversation } from './conversation.js';
import { ALIAS_MAXIMUM, RECEIVE_MAXIMUM } from './inbound.js';
import { Intake, type IntakeOwner } from './intake.js';
import type { Shared } from './line.js';
import { logIn } from './login.js';
import { Output } from './output.js';
import { Objection, objectionTo, Reason } from './reasons.js';
import type { Holder, Session } from './session.js';
import type { Sessions } from './sessions.js';

const CONNECT_DEADLINE_MS = 10_000;
/** TCP's own probes find a lost client that has turned the keep-alive off. */
const TCP_PROBE_AFTER_MS = 60_000;
/** A client may be silent for this many of its keep-alive periods [MQTT-3.1.2-22]. */
const KEEP_ALIVE_GRACE = 1.5;
const FULL_STORE_PATIENCE_MS = 10_000;

/** One socket: its login, its deadlines and its end. */
export class Connection implements IntakeOwner, Holder {
  /** Who has logged in. */
  name: string | undefined;
  state: IntakeOwner['state'] = 'new';
  private dialect = UNKNOWN_DIALECT;
  private session: Session | undefined;
  conversation: Conversation | undefined;
  private readonly intake: Intake;
  private uncountConnection: (() => void) | undefined;
  private readonly output: Output;
  private timer: Timer | undefined;
  private lastHeardAt = 0;
  /** The client has gone, and packets of its own still wait. */
  private isLingering = false;

  constructor(
    private readonly shared: Shared,
    private readonly sessions: Sessions,
    private readonly socket: Socket,
    private readonly door: Doorkeeper,
    private readonly closed: () => void,
  ) {
    const { clock } = shared.broker.context;
    this.output = new Output(socket, clock, () => this.run(() => {}));
    this.timer = clock.after(CONNECT_DEADLINE_MS, () =>
      this.close(new Objection(Reason.unavailable, 'the login has taken too long')),
    );
    this.intake = new Intake(shared.broker, socket, this.output, this);
    socket.setNoDelay(true).setKeepAlive(true, TCP_PROBE_AFTER_MS);
    socket.on('data', (chunk: Buffer) => {
      this.lastHeardAt = clock.elapsed();
      this.run(() => this.intake.push(chunk));
    });
    socket.on('error', () => socket.destroy());
    // What a client has sent counts even if it has not waited for CONNACK (§3.1.4).
    socket.on('close', () => this.state !== 'logging-in' && this.run(() => this.leave()));
  }

  countConnection(): void {
    this.uncountConnection = this.shared.broker.allowances.take(this.name!, 'connections');
  }

  /** Starts nothing new, lets what is in flight be acknowledged, and closes. */
  windDown(objection: Objection): void {
    if (this.state === 'winding-down') return;
    if (this.state !== 'open' || this.isLingering) return this.close(objection);
    const { clock } = this.shared.broker.context;
    const { inbound, outbound } = this.conversation!;
    this.state = 'winding-down';
    outbound.isWindingDown = true;
    this.timer?.cancel();
    const isBusy = () => this.state !== 'closed' && inbound.unansweredCount + outbound.inFlightCount > 0;
    closeWhenQuiet(clock, isBusy, () => this.close(objection));
  }

  close(objection?: Objection): void {
    if (this.isLingering) {
      this.isLingering = false;
      this.run(() => this.intake.takeLast());
    }
    if (this.state === 'closed') return;
    const farewell = objection && this.state !== 'new' && writeFarewell(objection, this.dialect, !!this.conversation);
    this.state = 'closed';
    this.timer?.cancel();
    this.intake.stop();
    this.uncountConnection?.();
    if (farewell) this.output.send(farewell);
    this.output.end();
    this.conversation?.close();
    this.session?.leave();
    this.closed();
    const fields = {
      audit: objection && true,
      client: this.name,
      address: this.door.address,
      cause: objection?.message,
    };
    this.shared.broker.context.log[objection ? 'info' : 'debug'](fields, 'MQTT connection closed');
  }

  /** Runs a step, and then lets both directions move on. Whatever goes wrong ends this connection and no other. */
  run(step: () => void): void {
    if (this.state === 'closed') return;
    try {
      step();
      if (this.isLingering && !this.intake.isHolding) return this.close();
      this.conversation?.outbound.feeds.wake();
      this.intake.regulate();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): void {
    if (error instanceof Objection || error instanceof Refusal) return this.close(objectionTo(error));
    this.shared.broker.context.log.error({ err: error }, 'a connection failed');
    this.close(new Objection(Reason.unspecified, 'internal error'));
  }

  /**
   * The client has gone. At QoS 0 it could not know that messages of its own still wait, so they are taken before the
   * connection closes. Meanwhile it counts against its participant's limit, which bounds what waits.
   */
  private leave(): void {
    if (this.state !== 'open' || !this.intake.isHolding) return this.close();
    this.isLingering = true;
    this.conversation!.outbound.isWindingDown = true;
    this.output.end();
    const { commits, context } = this.shared.broker;
    // It may be this session's own backlog that keeps the store full.
    const wait = () => {
      this.timer?.cancel();
      this.timer = context.clock.after(FULL_STORE_PATIENCE_MS, () => (commits.hasRoom ? wait() : this.close()));
    };
    wait();
  }

  /** Takes CONNECT (§3.1.4). */
  begin(packet: Buffer): void {
    const { broker } = this.shared;
    this.state = 'logging-in';
    this.dialect = { ...UNKNOWN_DIALECT, version: readVersion(packet) };
    const connect = readConnect(packet, this.dialect.version);
    this.dialect = connect.dialect;
    logIn(broker, this.door, connect)
      .then((client) => {
        if (this.state === 'closed') return;
        this.name = client.name;
        const { session, isPresent } = this.sessions.open(this, client, connect);
        this.session = session;
        // CONNACK promises that the session and the will are kept.
        broker.context.journal.committer.afterCommit(() => this.run(() => this.welcome(session, isPresent, connect)));
      })
      .catch((error) => this.fail(error));
  }

  /** §3.2 */
  private welcome(session: Session, sessionPresent: boolean, { clientId, keepAliveSeconds }: Connect): void {
    const { dialect, output } = this;
    if (session.isEnded) throw new Objection(Reason.unavailable, 'the session has been deleted');
    const properties = {
      receiveMaximum: RECEIVE_MAXIMUM,
      topicAliasMaximum: ALIAS_MAXIMUM,
      maximumPacketSize: this.intake.maxPacketBytes,
      ...(clientId === '' && { assignedClientIdentifier: session.details.mqttClientId }),
    };
    output.send(writeControl({ cmd: 'connack', sessionPresent, reasonCode: 0, returnCode: 0, properties }, dialect));
    const reply = (packet: Buffer) => {
      this.intake.unreadReplyBytes += packet.length;
      output.send(packet);
    };
    this.state = 'open';
    this.conversation = new Conversation({
      ...this.shared,
      session,
      dialect,
      output,
      reply,
      close: (objection) => (objection ? this.close(objection) : this.leave()),
    });
    this.timer?.cancel();
    this.lastHeardAt = this.shared.broker.context.clock.elapsed();
    if (keepAliveSeconds > 0) this.watchSilence(1000 * keepAliveSeconds * KEEP_ALIVE_GRACE);
    this.intake.takeHeld();
    if (this.socket.closed) this.leave();
  }

  private watchSilence(maxSilenceMs: number): void {
    const { clock } = this.shared.broker.context;
    if (this.intake.isHeldBack) this.lastHeardAt = clock.elapsed();
    const leftMs = this.lastHeardAt + maxSilenceMs - clock.elapsed();
    if (leftMs > 0) this.timer = clock.after(leftMs, () => this.watchSilence(maxSilenceMs));
    else this.close(new Objection(Reason.keepAliveTimeout, `nothing has come for ${maxSilenceMs / 1000} s`));
  }
}
