import type { ISubscribePacket, IUnsubscribePacket } from 'mqtt-packet';
import type { Broker } from '../broker/index.js';
import { type Filter, filterOf } from './filters.js';
import { Objection, objectionTo, Reason, violation } from './reasons.js';
import type { Session } from './session.js';

/** A session's filters are stored together, so each change costs as much as all of them. */
const MAX_FILTERS = 1024;
const TOO_MANY_FILTERS = `a session has at most ${MAX_FILTERS} filters`;
const RetainHandling = { always: 0, ifNew: 1 } as const;

/** §3.8.4. Returns the QoS granted to each filter, or why it is refused. */
export function subscribe(broker: Broker, session: Session, packet: ISubscribePacket): (number | Objection)[] {
  const { subscriptions, retained } = broker;
  const { subscription, client } = session;
  const id = packet.properties?.subscriptionIdentifier;
  if (id !== undefined && !(id > 0)) violation('the subscription identifier is zero'); // §3.8.2.1.2
  checkCount(packet.subscriptions);

  const filters = new Map(session.filters.map((filter) => [filter.text, filter]));
  const toReplay = new Set<string>();
  let results = packet.subscriptions.map((request): Filter | Objection => {
    try {
      const filter = filterOf(request, id, client.session!);
      const isNew = !filters.has(filter.text) && !session.groups.has(filter.text);
      subscriptions.check(client.name, filter);
      if (isNew && filters.size + session.groups.size >= MAX_FILTERS) {
        return new Objection(Reason.quotaExceeded, TOO_MANY_FILTERS);
      }
      if (filter.group) session.joinGroup(filter);
      else filters.set(filter.text, filter); // [MQTT-3.8.4-3]
      const { rh = RetainHandling.always } = request;
      if (rh === RetainHandling.always || (rh === RetainHandling.ifNew && isNew)) toReplay.add(filter.text); // §3.3.1.3
      return filter;
    } catch (error) {
      const objection = objectionTo(error, Reason.filterInvalid);
      if (objection.reason === Reason.protocolError) throw objection;
      return objection;
    }
  });

  try {
    store(broker, session, [...filters.values()]);
    const patterns = new Set([...toReplay].map((text) => filters.get(text)?.pattern));
    for (const binding of subscription.bindings) if (patterns.has(binding.pattern)) retained.replay(binding);
  } catch (error) {
    // The filters that are not shared are refused together. The groups have been joined, and are stored.
    const objection = objectionTo(error);
    results = results.map((result) => (result instanceof Objection || result.group ? result : objection));
    store(broker, session, session.filters);
  }
  return results.map((result) => (result instanceof Objection ? result : result.qos));
}

/** §3.10.4 */
export function unsubscribe(broker: Broker, session: Session, { unsubscriptions }: IUnsubscribePacket): number[] {
  checkCount(unsubscriptions);
  const filters = new Map(session.filters.map((filter) => [filter.text, filter]));
  const reasons = unsubscriptions.map((text) =>
    filters.delete(text) || session.leaveGroup(text) ? Reason.success : Reason.noSubscription,
  );
  store(broker, session, [...filters.values()]);
  return reasons;
}

function checkCount({ length }: unknown[]): void {
  if (length > 2 * MAX_FILTERS) throw new Objection(Reason.quotaExceeded, TOO_MANY_FILTERS);
}

function store({ subscriptions }: Broker, session: Session, filters: readonly Filter[]): void {
  const shared = [...session.groups.values()].map(({ filter }) => filter);
  subscriptions.update(session.subscription, { filters, details: { ...session.details, shared } });
}
