import { readControl, writeControl } from './control-packets.js';
import { Inbound } from './inbound.js';
import type { Line } from './line.js';
import { Outbound } from './outbound.js';
import { Objection, Reason, violation } from './reasons.js';
import { subscribe, unsubscribe } from './subscribe.js';
import { FirstByte, readAcknowledgement, readPublish } from './traffic-packets.js';

const PINGRESP = Buffer.from([0xd0, 0]);

/** What a client's packets do, once it has had its CONNACK. */
export class Conversation {
  readonly inbound: Inbound;
  readonly outbound: Outbound;

  private isOver = false;

  constructor(private readonly line: Line) {
    this.inbound = new Inbound(line);
    this.outbound = new Outbound(line);
  }

  close(): void {
    this.isOver = true;
    this.outbound.close();
  }

  /** Throws an Objection if the connection is to end. */
  take(packet: Buffer): void {
    const first = packet[0]!;
    if (this.isOver) return;
    switch (first) {
      case FirstByte.puback:
      case FirstByte.pubrec:
      case FirstByte.pubcomp: {
        const { id, isRefusal } = readAcknowledgement(packet);
        return this.outbound.acknowledged(first, id, isRefusal);
      }
      case FirstByte.pubrel:
        return this.inbound.release(readAcknowledgement(packet).id);
      case FirstByte.subscribe:
        return this.subscribe(packet);
      case FirstByte.unsubscribe:
        return this.unsubscribe(packet);
      case FirstByte.pingreq:
        return this.line.reply(PINGRESP);
      case FirstByte.disconnect:
        return this.disconnect(packet);
      default:
        return this.inbound.publish(readPublish(packet, this.line.dialect.version));
    }
  }

  private subscribe(bytes: Buffer): void {
    const { broker, session, dialect } = this.line;
    const packet = readControl<'subscribe'>(bytes, dialect.version);
    const results = subscribe(broker, session, packet);
    this.outbound.feeds.followFilters();
    const codeOf = ({ reason }: Objection) => (dialect.version === 5 ? reason : Reason.unspecified);
    const granted = results.map((result) => (result instanceof Objection ? codeOf(result) : result));
    const problem = results.find((result) => result instanceof Objection)?.message;
    if (problem) broker.context.log.info({ client: session.client.name, cause: problem }, 'subscription refused');
    this.inbound.replyAfterCommit(
      writeControl({ cmd: 'suback', messageId: packet.messageId, granted }, dialect, problem),
    );
  }

  private unsubscribe(bytes: Buffer): void {
    const { broker, session, dialect } = this.line;
    const packet = readControl<'unsubscribe'>(bytes, dialect.version);
    for (const text of packet.unsubscriptions) {
      const group = session.groups.get(text);
      if (group) this.outbound.feeds.retire(group.subscription);
    }
    const granted = unsubscribe(broker, session, packet);
    this.outbound.feeds.followFilters();
    this.inbound.replyAfterCommit(writeControl({ cmd: 'unsuback', messageId: packet.messageId, granted }, dialect));
  }

  /** §3.14 */
  private disconnect(bytes: Buffer): void {
    const { session, dialect } = this.line;
    const { reasonCode = Reason.success, properties } = readControl<'disconnect'>(bytes, dialect.version);
    const expirySeconds = properties?.sessionExpiryInterval;
    if (expirySeconds && session.details.expirySeconds === 0) violation('the session was not to be kept'); // §3.14.2.2.2
    if (expirySeconds !== undefined) session.updateDetails({ expirySeconds });
    if (reasonCode === Reason.success) session.dropWill(); // [MQTT-3.14.4-3]
    this.line.close();
  }
}
