import type { Broker, Client } from '../broker/index.js';
import { quote } from '../swim/index.js';
import type { Connect } from './control-packets.js';
import { EXCHANGES_KIND, type StoredExchanges } from './exchanges.js';
import { Objection, Reason } from './reasons.js';
import { type Details, type Holder, Session, type SessionHome } from './session.js';
import { Shares } from './shares.js';
import { draftWill, publishWill, WILL_KIND, type Will } from './will.js';

const MAX_CLIENT_ID_CHARACTERS = 256;

/** A node's sessions, by client id. Each is a subscription, so limits.subscriptions bounds them. */
export class Sessions implements SessionHome {
  readonly shares: Shares;
  isStopped = false;
  private readonly byClientId = new Map<string, Session>();

  constructor(readonly broker: Broker) {
    this.shares = new Shares(broker);
    const { journal, clock } = broker.context;
    const wills = new Map(journal.documents.all<Will>(WILL_KIND).map((will) => [will.id, will]));
    const exchanges = new Map(journal.documents.all<StoredExchanges>(EXCHANGES_KIND).map((each) => [each.key, each]));
    for (const subscription of [...broker.subscriptions.all()]) {
      const { mqttClientId, willId = '' } = (subscription.terms.details ?? {}) as Partial<Details>;
      if (mqttClientId === undefined) continue;
      this.byClientId.set(
        mqttClientId,
        new Session(this, subscription, wills.get(willId), exchanges.get(subscription.id)),
      );
      wills.delete(willId);
      exchanges.delete(subscription.id);
    }
    this.shares.removeDeserted();
    for (const key of exchanges.keys()) journal.documents.set(EXCHANGES_KIND, key, undefined);
    // Once the rest of the node is in place, so that the wills pass its topic guard.
    clock.soon(() => {
      for (const will of wills.values()) publishWill(this, will);
      for (const session of [...this.byClientId.values()]) if (!session.holder) session.leave();
    });
  }

  /** Resumes, takes over or begins a session (§3.1.4). Throws an Objection or a Refusal. */
  open(holder: Holder, login: Client, connect: Connect): { session: Session; isPresent: boolean } {
    const { broker } = this;
    const { expirySeconds } = connect;
    const clientId = this.clientIdFor(login, connect);
    const client = { ...login, session: `mqtt:${clientId}` };
    const will = connect.will && draftWill(broker, client, connect.will);

    const takenOver = new Objection(Reason.takenOver, 'another connection has taken over the session');
    this.byClientId.get(clientId)?.holder?.close(takenOver); // [MQTT-3.1.4-3]
    holder.countConnection();
    const old = this.byClientId.get(clientId);
    const isPresent = old?.client.name === client.name && !old.isEnded && !connect.isCleanStart;
    if (!isPresent) old?.end(); // [MQTT-3.1.2-4]
    const session = isPresent ? old : this.begin(client, { mqttClientId: clientId, expirySeconds, shared: [] });
    session.enter(holder, client, expirySeconds, will);
    return { session, isPresent };
  }

  ended(session: Session): void {
    this.byClientId.delete(session.details.mqttClientId);
  }

  /** Expiries and delayed wills are taken up again at the next start. */
  stop(): void {
    this.isStopped = true;
    for (const session of this.byClientId.values()) session.stopTimer();
  }

  private clientIdFor({ name }: Client, { clientId, dialect, isCleanStart }: Connect): string {
    const { newId, settings } = this.broker.context;
    const refuse = (problem: string) =>
      new Objection(Reason.clientIdInvalid, `the client id ${quote(clientId)} ${problem}`);
    if (clientId === '') {
      if (dialect.version === 5 || isCleanStart) return newId(); // [MQTT-3.1.3-6]
      throw refuse('cannot name a session that is to be kept'); // 3.1.1 [MQTT-3.1.3-8]
    }
    if (clientId.length > MAX_CLIENT_ID_CHARACTERS)
      throw refuse(`is longer than ${MAX_CLIENT_ID_CHARACTERS} characters`);
    const held = this.byClientId.get(clientId);
    const owner = held && !held.isEnded ? held.client.name : name;
    if (owner !== name && settings.participants.has(owner)) throw refuse('is held by another participant');
    return clientId;
  }

  private begin({ name: owner, roles, session: name }: Client, details: Details): Session {
    const terms = { owner, roles, name, filters: [], isDurable: details.expirySeconds > 0, isShared: false, details };
    const session = new Session(this, this.broker.subscriptions.create(terms));
    this.byClientId.set(details.mqttClientId, session);
    return session;
  }
}
