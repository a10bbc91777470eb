import type { Settlement } from '../broker/index.js';
import type { Copy } from '../journal/index.js';
import { contentOf, type Envelope, type Hop } from '../message/index.js';
import type { Refusal } from '../swim/index.js';
import { writeControl } from './control-packets.js';
import type { Exchanges, Flight } from './exchanges.js';
import { type Delivery, type Feed, type FeedEnd, Feeds } from './feeds.js';
import type { Line } from './line.js';
import { objectionTo, Reason, violation } from './reasons.js';
import { FirstByte, type Publish } from './traffic-packets.js';
import { propertiesOf } from './translation.js';
import { Turns } from './turns.js';

/** Messages that a client has not acknowledged, however many it offers to take; and those sent at QoS 0 in one tick. */
const MAX_IN_FLIGHT = 1024;
const MAX_ALIASES = 256;
/** What came by another protocol is delivered at least once. */
const DEFAULT_QOS = 1;

/** Sends a client the messages of its subscriptions. Unacknowledged ones stay in the broker's queue, not here. */
export class Outbound implements FeedEnd {
  isWindingDown = false;
  readonly feeds: Feeds;
  private readonly exchanges: Exchanges;
  private readonly unacknowledged = new Map<number, Delivery>();
  /** Flights of an earlier connection. Their copies come from the queue again, and keep their ids [MQTT-4.4.0-1]. */
  private readonly interrupted = new Map<Copy, Flight>();
  /** The broker takes no settlement while it is sending. */
  private toSettle: [Delivery, Settlement][] = [];
  private readonly turns = new Turns();
  private waitingBytes = 0;
  private readonly aliases = new Map<string, number>();

  constructor(private readonly line: Line) {
    const { exchanges } = line.session;
    this.exchanges = exchanges;
    for (const flight of exchanges.flights.values()) {
      if (flight.copy === undefined) this.release(flight);
      else this.interrupted.set(flight.copy, flight);
    }
    this.feeds = new Feeds(line.broker, line.session, this);
  }

  get inFlightCount(): number {
    return this.exchanges.flights.size - this.interrupted.size;
  }

  get isReady(): boolean {
    const { dialect, output } = this.line;
    return (
      this.inFlightCount < Math.min(dialect.receiveMaximum, MAX_IN_FLIGHT) && // [MQTT-3.3.4-9]
      this.toSettle.length < MAX_IN_FLIGHT &&
      this.exchanges.hasFreeId &&
      !this.isWindingDown &&
      !output.isCongested(this.waitingBytes)
    );
  }

  send(delivery: Delivery, envelope: Envelope, hop: Hop, body: Buffer): boolean {
    const { feed, ticket } = delivery;
    const { broker, dialect } = this.line;
    const copy = ticket.copies[0]!;
    let manner = feed.manners.of(hop.topic!);
    if (manner.ofEcho && 'isEcho' in broker.context.journal.copies.destination(copy)) manner = manner.ofEcho;
    const resumed = this.interrupted.get(copy);
    // A read is a subscribe and at once an unsubscribe, so a retained value is still owed when its filter is gone.
    const isOwed = manner.isWanted || resumed || (ticket.isReplay && !manner.isHidden);
    if (!isOwed || manner.topic === undefined) return this.settleSoon(delivery, isOwed ? 'rejected' : 'accepted');

    const qos = resumed?.qos ?? Math.min(manner.qos, envelope.mqttQos ?? DEFAULT_QOS); // [MQTT-3.8.4-8]
    const content = contentOf(body);
    const properties = dialect.version === 5 ? propertiesOf(envelope, hop, content, broker.context.clock.now()) : {};
    properties.subscriptionIds = manner.subscriptionIds;
    const id = qos === 0 ? 0 : (resumed?.id ?? this.exchanges.nextFreeId());
    const head = this.headOf({
      topic: manner.topic,
      qos,
      id,
      isDuplicate: resumed !== undefined || (qos === 1 && !hop.firstAcquirer),
      isRetained: ticket.isReplay || (manner.keepsRetainFlag && envelope.isRetained), // §3.3.1.3
      properties,
      payload: content.bytes,
    });
    if (!head) return false; // [MQTT-3.1.2-25]

    if (qos === 0) this.settleSoon(delivery, 'accepted');
    else {
      this.interrupted.delete(copy);
      this.exchanges.flights.set(id, { id, qos, copy });
      this.unacknowledged.set(id, delivery);
    }
    this.transmit(qos === 2, head, content.bytes);
    return true;
  }

  /** PUBACK, PUBREC or PUBCOMP (§4.3). One that answers nothing sent on this connection changes nothing. */
  acknowledged(first: number, id: number, isRefusal: boolean): void {
    const flight = this.exchanges.flights.get(id);
    const delivery = this.unacknowledged.get(id);
    if (!flight) {
      if (first !== FirstByte.pubrec || isRefusal) return;
      const packet = { cmd: 'pubrel', messageId: id, reasonCode: Reason.packetIdNotFound } as const;
      return this.line.reply(writeControl(packet, this.line.dialect));
    }
    if (delivery) {
      if (first !== (flight.qos === 1 ? FirstByte.puback : FirstByte.pubrec))
        violation(`message ${id} has QoS ${flight.qos}`);
      this.unacknowledged.delete(id);
      delivery.feed.consumer.settle(delivery.ticket, isRefusal ? 'rejected' : 'accepted');
      if (flight.qos === 2 && !isRefusal) this.release(flight);
      else this.finish(flight); // [MQTT-4.4.0-2]
    } else if (first === FirstByte.pubcomp && flight.copy === undefined) this.finish(flight);
  }

  /** What has not come again by now has expired meanwhile. The client may still hold the id of one at QoS 2. */
  idle(feed: Feed): void {
    if (feed !== this.feeds.own || !this.line.broker.context.mayDeliver()) return;
    for (const [copy, flight] of this.interrupted) {
      this.interrupted.delete(copy);
      if (flight.qos === 2) this.release(flight);
      else this.finish(flight);
    }
  }

  end(refusal: Refusal): void {
    this.line.close(objectionTo(refusal, Reason.administrativeAction));
  }

  /** What is unacknowledged goes back to its queue. A share group's is then for any member. */
  close(): void {
    this.isWindingDown = true;
    this.settle();
    for (const [id, { feed }] of this.unacknowledged) if (feed !== this.feeds.own) this.exchanges.flights.delete(id);
    this.feeds.close();
  }

  /** The first topics get aliases, as many as the client allows (§3.3.2.3.4). */
  private headOf(publish: Publish): Buffer | undefined {
    const { packets, dialect } = this.line;
    const { topic, properties } = publish;
    const known = this.aliases.get(topic);
    const fresh = this.aliases.size < Math.min(dialect.aliasMaximum, MAX_ALIASES) ? this.aliases.size + 1 : undefined;
    properties.topicAlias = known ?? fresh;
    if (known) publish.topic = '';
    const head = packets.publishHead(publish, dialect.version, dialect.maxPacketBytes);
    if (head && fresh && !known) this.aliases.set(topic, fresh);
    return head;
  }

  /** The client has a message of QoS 2, and is sent PUBREL. */
  private release(flight: Flight): void {
    flight.copy = undefined;
    this.transmit(true, this.line.packets.acknowledgement(FirstByte.pubrel, flight.id));
  }

  private finish({ id, qos }: Flight): void {
    this.exchanges.flights.delete(id);
    if (qos === 2) this.exchanges.save();
  }

  /** A step of QoS 2 is stored before the client learns of it. Later packets wait behind it, to stay in order. */
  private transmit(isQos2Step: boolean, head: Buffer, payload?: Buffer): void {
    const { output, broker } = this.line;
    const byteCount = head.length + (payload?.length ?? 0);
    const turn = this.turns.take();
    const send = () => {
      this.waitingBytes -= byteCount;
      output.send(head);
      if (payload) output.send(payload);
    };
    this.waitingBytes += byteCount;
    if (!isQos2Step || !this.exchanges.isStored) return this.turns.ready(turn, send);
    this.exchanges.save();
    broker.context.journal.committer.afterCommit(() => this.turns.ready(turn, send));
  }

  private settleSoon(delivery: Delivery, settlement: Settlement): true {
    if (this.toSettle.push([delivery, settlement]) === 1) {
      this.line.broker.context.clock.soon(() => {
        this.settle();
        this.feeds.wake();
      });
    }
    return true;
  }

  private settle(): void {
    for (const [{ feed, ticket }, settlement] of this.toSettle) feed.consumer.settle(ticket, settlement);
    this.toSettle = [];
  }
}
