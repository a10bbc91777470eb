import type { Client, Inlet } from '../broker/index.js';
import { compose } from '../message/index.js';
import { writeControl } from './control-packets.js';
import type { Line } from './line.js';
import { Objection, objectionTo, Reason, violation } from './reasons.js';
import { readTopicName } from './topics.js';
import { FirstByte, type Publish } from './traffic-packets.js';
import { draftOf } from './translation.js';
import { type Turn, Turns } from './turns.js';

/** It bounds the QoS 2 messages that await release. Those of QoS 1 hold nothing once answered, and are only slowed. */
export const RECEIVE_MAXIMUM = 8192;
export const ALIAS_MAXIMUM = 256;
const MAX_REMEMBERED_INLETS = 1024;

/** Takes a client's messages to the broker. Each answer follows the commit, in the order of the requests (§4.6). */
export class Inbound {
  private readonly turns = new Turns();
  private readonly client: Client;
  private readonly aliases: string[] = [];
  private readonly inlets = new Map<string, Inlet>();
  /** The connection ends when the turn of a refusal comes, so what follows that is not taken. */
  private isDoomed = false;

  constructor(private readonly line: Line) {
    this.client = line.session.client;
  }

  get unansweredCount(): number {
    return this.turns.waitingCount;
  }

  /** §3.3.4 */
  publish(publish: Publish): void {
    if (this.isDoomed) return;
    const { broker, session, messages } = this.line;
    const { exchanges } = session;
    const { qos, id } = publish;
    const topic = this.topicOf(publish);
    if (qos === 2) {
      if (exchanges.received.has(id)) return this.repeat(id);
      if (exchanges.received.size >= RECEIVE_MAXIMUM) {
        throw new Objection(Reason.receiveMaximumExceeded, `more than ${RECEIVE_MAXIMUM} messages await PUBREL`);
      }
      exchanges.received.add(id);
      exchanges.save();
    }
    const turn = this.turns.take();
    const answer = (refusal?: unknown) => {
      if (refusal) this.refuse(turn, qos, id, objectionTo(refusal));
      else
        this.turns.ready(turn, () => qos > 0 && this.acknowledge(qos === 1 ? FirstByte.puback : FirstByte.pubrec, id));
    };
    try {
      broker.submit(
        this.client,
        this.inletOf(topic),
        compose(messages, draftOf(publish, broker.context.clock)),
        answer,
      );
    } catch (error) {
      answer(error);
    }
  }

  /**
   * PUBCOMP frees the identifier for a new message, so it must be free in the store first (§4.3.3). An unknown one is
   * no error after a reconnect (§3.7.2.1), and MQTT.js would take 0x92 to mean that its message had failed.
   */
  release(id: number): void {
    const { exchanges } = this.line.session;
    if (exchanges.received.delete(id)) exchanges.save();
    this.inTurnAfterCommit(() => this.acknowledge(FirstByte.pubcomp, id));
  }

  replyAfterCommit(packet: Buffer): void {
    this.inTurnAfterCommit(() => this.line.reply(packet));
  }

  /** A message that has been taken is acknowledged again and not passed on [MQTT-4.3.3-10], unless its commit fails. */
  private repeat(id: number): void {
    const { received } = this.line.session.exchanges;
    this.inTurnAfterCommit(() => {
      if (received.has(id)) this.acknowledge(FirstByte.pubrec, id);
      else this.line.close(new Objection(Reason.unspecified, `message ${id} is not held; send it again`));
    });
  }

  private inTurnAfterCommit(action: () => void): void {
    const turn = this.turns.take();
    this.line.broker.context.journal.committer.afterCommit(() => this.turns.ready(turn, action));
  }

  private acknowledge(first: number, id: number): void {
    this.line.reply(this.line.packets.acknowledgement(first, id));
  }

  private refuse(turn: Turn, qos: number, id: number, objection: Objection): void {
    const { line } = this;
    const { dialect, session } = line;
    if (qos === 2) {
      session.exchanges.received.delete(id);
      session.exchanges.save();
    }
    // Where there is no negative acknowledgement, closing is the only way to say so: 3.1.1 [MQTT-3.3.5-2].
    if (qos === 0 || dialect.version === 4) {
      this.isDoomed = true;
      return this.turns.ready(turn, () => line.close(objection));
    }
    const packet = { cmd: qos === 1 ? 'puback' : 'pubrec', messageId: id, reasonCode: objection.reason } as const;
    this.turns.ready(turn, () => line.reply(writeControl(packet, dialect, objection.message)));
  }

  /** §3.3.2.3.4 */
  private topicOf({ topic, properties: { topicAlias } }: Publish): string {
    if (topicAlias === undefined) return topic || violation('the topic name is empty');
    if (topicAlias === 0 || topicAlias > ALIAS_MAXIMUM) {
      throw new Objection(Reason.aliasInvalid, `a topic alias is from 1 to ${ALIAS_MAXIMUM}`);
    }
    if (topic) this.aliases[topicAlias] = topic;
    return this.aliases[topicAlias] ?? violation(`the topic alias ${topicAlias} has not been set`);
  }

  /** A change of grants ends the connection, so what it has been allowed stays true. */
  private inletOf(topic: string): Inlet {
    let inlet = this.inlets.get(topic);
    if (inlet) return inlet;
    try {
      inlet = this.line.broker.openInlet(this.client, readTopicName(topic));
    } catch (error) {
      this.line.broker.context.counts.refused++;
      throw objectionTo(error, Reason.topicInvalid);
    }
    if (this.inlets.size >= MAX_REMEMBERED_INLETS) this.inlets.clear();
    this.inlets.set(topic, inlet);
    return inlet;
  }
}
