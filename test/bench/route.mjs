// A route is the way through a broker, ours or RabbitMQ, in terms that let one client drive either:
//   sender, receiver   logins for LoadClient.connect
//   to, properties     where to send, and with which application properties
//   from               a list of { address, login?, source? }, one for each receiver
//   shares             optional: a { to, properties } for each receiver, which then gets only that share
//   subscribed(count)  optional: resolves once that many receivers are known to the broker
import { LoadClient, nowMs } from './load.mjs';
import { callMany } from './measure.mjs';
import { letters } from './payloads.mjs';

const WINDOW = 1000;
const LOGINS_AT_ONCE = 20;
const KIBIBYTE = letters(1024);
export const PROPERTIES = { APAC_SOURCE: 'RJ_JAL', APAC_MESSAGE_TYPE: 'FILED_FLIGHT_PLAN' };

/** Connects to the route until the region closes. The window is shared among the `senderCount` connections. */
export async function openRoute(region, route, { senderCount = 1, window = WINDOW, ...message } = {}) {
  const connect = async (login) => {
    const client = await LoadClient.connect(login);
    region.onClose(() => client.close());
    return client;
  };
  const senders = [];
  await callMany(senderCount, LOGINS_AT_ONCE, async () => senders.push(await connect(route.sender)));
  const receivers = await Promise.all(route.from.map(({ login = route.receiver }) => connect(login)));
  const links = senders.flatMap((sender) => (route.shares ?? [route]).map((share) => ({ ...share, sender })));
  const perLink = (count) => Math.ceil(count / links.length);

  function send(count, options = {}) {
    const gate = barrier(links.length);
    const each = { body: KIBIBYTE, ...message, ...options, count: perLink(count), window: perLink(window), gate };
    const sendOn = ({ sender, to, properties }) =>
      sender.send(to, { ...each, application_properties: { ...PROPERTIES, ...properties } });
    return Promise.all(links.map(sendOn));
  }

  // A broker may deliver again what was accepted just before a link closed. That belongs to the run before.
  let sinceMs = nowMs();

  async function receive(count) {
    const each = { count: perLink(count) * senderCount, credit: WINDOW, isOrdered: senderCount === 1, sinceMs };
    const receiveAt = ({ address, source }, at) => receivers[at].receive(address, { ...each, source });
    const received = await Promise.all(route.from.map(receiveAt));
    sinceMs = nowMs();
    return received;
  }

  /** The rate is of messages sent, from the first sending to the last arrival. Latencies are the first receiver's. */
  async function carry(count, options = {}) {
    await route.subscribed?.(0);
    const sendWhenHeard = async () => {
      await route.subscribed?.(receivers.length);
      await send(count, options);
    };
    const [received] = await Promise.all([receive(count), sendWhenHeard()]);
    const seconds = Math.max(...received.map((each) => each.seconds));
    return { perSecond: (perLink(count) * links.length) / seconds, latencyMs: received[0].latencyMs };
  }

  return { send, receive, carry, rate: async (count) => (await carry(count)).perSecond };
}

/** Each call's promise resolves at the last call, so that attaching is not timed. */
function barrier(count) {
  const { promise: opened, resolve: open } = Promise.withResolvers();
  return () => {
    if (--count === 0) open();
    return opened;
  };
}
