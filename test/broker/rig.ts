import rhea from 'rhea';
import { Writer } from '../../libs/encoding/index.js';
import { writeHead } from '../../libs/message/index.js';
import { History } from '../simulation/history.js';
import { Network } from '../simulation/network.js';
import { SimulatedNode } from '../simulation/node.js';
import { Random } from '../simulation/random.js';
import { VirtualClock } from '../support/virtual-clock.js';

const EDGE = {
  id: 'RJ_EEMS',
  role: 'edge',
  participants: { RJ_JAL: {}, RJ_JCAB: {}, RJ_ANA: {} },
  operators: { RJ_OPS: {} },
};
export const TOPIC = 'apac.rj.jal.ffice.fixm.v1.plan';
export const DURABLE = { subscription: { name: 'plans', isDurable: true, isShared: false } };

/** One Edge on a virtual clock, driven through its broker with no protocol between. */
export async function startEdge(config = {}, records = new Map()) {
  const clock = new VirtualClock();
  const random = new Random(1, 'broker');
  const history = new History(clock);
  const node = new SimulatedNode(
    { clock, random, history, network: new Network(clock, random) },
    { ...EDGE, ...config },
  );
  for (const [key, value] of records) node.store.records.set(key, value);
  await node.start();
  const pass = (ms = 200) => clock.run(ms);

  return {
    node,
    pass,
    async restart(downMs = 0) {
      node.crash();
      await pass(downMs);
      await node.start();
    },
    /** From RJ_JAL, or from `name`. `outcome` is set on what it returns once there is one. */
    send(address, message, name = 'RJ_JAL') {
      const { broker } = node.core;
      const [client, result] = [{ name, kind: 'participant' }, {}];
      const bytes = rhea.message.encode({ body: 'text', ...message });
      broker.submit(client, broker.openInlet(client, address), bytes, (refusal) => {
        result.outcome = refusal?.condition ?? 'accepted';
      });
      return result;
    },
    /** A consumer that settles nothing by itself. Topics are read as RJ_JCAB. `open` makes another kind of consumer. */
    read(address, request = {}, open?) {
      const name = address === 'DLQ' ? 'RJ_OPS' : (/^(\w+)\.(OUT|REPORTS)$/.exec(address)?.[1] ?? 'RJ_JCAB');
      const messages = [];
      const outlet = {
        isReady: true,
        idle() {},
        end() {},
        send(envelope, hop, body, ticket) {
          const message = rhea.message.decode(Buffer.concat([writeHead(new Writer(), envelope, hop), body]));
          return messages.push(Object.assign(message, { settle: (how) => consumer.settle(ticket, how) })) > 0;
        },
      };
      const client = { name, kind: address === 'DLQ' ? 'operator' : 'participant' };
      const consumer = open?.(outlet) ?? node.core.broker.sources.consume(client, { address, ...request }, outlet);
      consumer.wake();
      return { messages, consumer, ids: () => messages.map((message) => message.message_id) };
    },
  };
}

export const reasonsOf = ({ messages }) =>
  messages.map((message) => message.message_annotations['x-opt-dead-letter-reason']);

export const reportsIn = ({ messages }) =>
  messages.map(
    ({ correlation_id: id, application_properties: fields }) => `${id} ${fields.EMS_RECIPIENT} ${fields.EMS_OUTCOME}`,
  );
