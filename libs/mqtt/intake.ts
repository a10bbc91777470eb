import type { Socket } from 'node:net';
import type { Broker } from '../broker/index.js';
import type { Conversation } from './conversation.js';
import { MAX_VARIABLE_INTEGER } from './fields.js';
import { Framer } from './framer.js';
import { RECEIVE_MAXIMUM } from './inbound.js';
import type { Output } from './output.js';
import { malformed, Objection, Reason, violation } from './reasons.js';
import { FirstByte } from './traffic-packets.js';

/** For any packet but PUBLISH. */
const MAX_CONTROL_BYTES = 192 << 10;
/** Past any of these, the client is not read from. */
const MAX_HELD = { bytes: 1 << 20, packets: RECEIVE_MAXIMUM };
const MAX_UNANSWERED = 4 * RECEIVE_MAXIMUM;
const MAX_UNREAD_REPLY_BYTES = 256 << 10;
const RATE_POLL_MS = 50;

const KNOWN: ReadonlySet<number> = new Set(Object.values(FirstByte));
/** These pass messages that wait. It is a subscriber's acknowledgements that make room in the store. */
const URGENT: ReadonlySet<number> = new Set([
  FirstByte.puback,
  FirstByte.pubrec,
  FirstByte.pubcomp,
  FirstByte.pingreq,
  FirstByte.disconnect,
]);
const isPublish = (first: number) => (first & 0xf0) === FirstByte.publish;

/** The connection that packets are for. */
export interface IntakeOwner {
  readonly state: 'new' | 'logging-in' | 'open' | 'winding-down' | 'closed';
  readonly name: string | undefined;
  readonly conversation: Conversation | undefined;
  begin(connect: Buffer): void;
  /** Runs the step, and then `regulate`. */
  run(step: () => void): void;
}

/** Decides when a client's packets are taken. MQTT has no credit to withhold, so they wait here and then in TCP. */
export class Intake {
  readonly maxPacketBytes: number;
  unreadReplyBytes = 0;
  private readonly framer = new Framer(this.check.bind(this), this.arrive.bind(this));
  /** Packets that wait for the login to end, for room in the store, or for the participant's rate. */
  private readonly held: Buffer[] = [];
  private heldBytes = 0;
  private cancelWait: (() => void) | undefined;
  /** The store is behind with its commits, and some of what waits for it is this client's. */
  private isBehind = false;
  private hasHadDisconnect = false;

  constructor(
    private readonly broker: Broker,
    private readonly socket: Socket,
    private readonly output: Output,
    private readonly connection: IntakeOwner,
  ) {
    this.maxPacketBytes = Math.min(broker.context.settings.limits.maxMessageBytes, MAX_VARIABLE_INTEGER);
  }

  /** It is the node that keeps the client waiting. */
  get isHeldBack(): boolean {
    const { state, conversation } = this.connection;
    return (
      state === 'logging-in' ||
      this.isBehind ||
      this.heldBytes > MAX_HELD.bytes ||
      this.held.length > MAX_HELD.packets ||
      (conversation?.inbound.unansweredCount ?? 0) > MAX_UNANSWERED
    );
  }

  get isHolding(): boolean {
    return this.held.length > 0;
  }

  push(chunk: Buffer): void {
    this.framer.push(chunk);
  }

  takeHeld(): void {
    for (const packet of this.emptyHeld()) this.take(packet);
  }

  /** For when nothing can wait any more: what is beyond a limit is refused. */
  takeLast(): void {
    const { connection } = this;
    for (const packet of this.emptyHeld()) if (connection.state === 'open') connection.conversation!.take(packet);
  }

  /** Arranges to try the held packets again, and pauses or resumes the socket. */
  regulate(): void {
    const { connection } = this;
    const { commits, context } = this.broker;
    if (connection.state === 'closed') return;
    if (this.held.length > 0 && connection.state === 'open' && !this.cancelWait) {
      const retry = () => {
        this.cancelWait = undefined;
        connection.run(() => this.takeHeld());
      };
      this.cancelWait = commits.hasRoom ? context.clock.after(RATE_POLL_MS, retry).cancel : commits.whenRoom(retry);
    }
    if (commits.isBehind && !this.isBehind && connection.conversation?.inbound.unansweredCount) {
      this.isBehind = true;
      commits.whenCaughtUp(() => {
        this.isBehind = false;
        this.regulate();
      });
    }
    if (!this.output.isCongested()) this.unreadReplyBytes = 0;
    if (this.isHeldBack || this.unreadReplyBytes > MAX_UNREAD_REPLY_BYTES) this.socket.pause();
    else this.socket.resume();
  }

  stop(): void {
    this.cancelWait?.();
  }

  private check(first: number, packetBytes: number): void {
    if (!isPublish(first) && !KNOWN.has(first)) malformed(`a client sends no packet that begins with ${first}`); // §2.1.3
    if ((first === FirstByte.connect) !== (this.connection.state === 'new')) violation('CONNECT comes first, and once'); // §3.1
    const maxBytes = isPublish(first) ? this.maxPacketBytes : MAX_CONTROL_BYTES;
    if (packetBytes <= maxBytes) return;
    throw new Objection(Reason.packetTooLarge, `the packet has ${packetBytes} bytes; the limit is ${maxBytes}`);
  }

  private arrive(packet: Buffer): void {
    if (this.hasHadDisconnect) return; // [MQTT-3.14.4-1]
    this.hasHadDisconnect = packet[0] === FirstByte.disconnect;
    this.take(packet);
  }

  private take(packet: Buffer): void {
    const { state, conversation } = this.connection;
    const first = packet[0]!;
    if (state === 'closed') return;
    if (state === 'new') return this.connection.begin(packet);
    const mustWait = this.held.length > 0 || (isPublish(first) && !this.mayPublish());
    if (conversation && (!mustWait || URGENT.has(first))) return conversation.take(packet);
    // A copy, since a view would keep the whole of its read in memory.
    this.held.push(Buffer.from(packet));
    this.heldBytes += packet.length;
  }

  private mayPublish(): boolean {
    const { state, name } = this.connection;
    return state === 'open' && this.broker.commits.hasRoom && this.broker.allowances.credit(name!) > 0;
  }

  private emptyHeld(): Buffer[] {
    this.heldBytes = 0;
    return this.held.splice(0);
  }
}
