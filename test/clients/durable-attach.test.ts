import { expect, test } from 'vitest';
import { Connection } from '../../libs/amqp/index.js';
import { startEdge, TOPIC } from '../broker/rig.js';
import { useRegion } from '../support/region.js';

const COMMIT_MS = 2000;

/** A client of an Edge whose commits are slow. `subscribe` gives credit at once. */
async function start() {
  const edge = await startEdge();
  const { node, pass } = edge;
  const { clock, network } = node.world;
  const options = {
    containerId: 'client',
    sasl: { role: 'client', user: 'RJ_JCAB', password: 'simulated' },
    idleTimeoutMs: 60_000,
    maxFrameBytes: 32_768,
    maxMessageBytes: 1 << 20,
    maxLinks: 8,
  };
  let connection;
  network.dial('RJ_JCAB', node.id, (transport) => {
    connection = new Connection(transport, clock, options, { opened() {}, closed() {} });
    return connection;
  });
  await pass(2000);
  node.store.latencyMs = () => COMMIT_MS;
  const subscribe = () => {
    const arrived = [];
    const source = { address: TOPIC, durable: 2, expiryPolicy: 'never' };
    const link = connection.openReceiver(
      { name: 'plans', source },
      { message: (bytes) => arrived.push(bytes), closed() {} },
    );
    link.setCredit(10);
    return { link, arrived };
  };
  const storedCount = () => [...node.store.records.keys()].filter((key) => key.includes(':subscription:')).length;
  return { ...edge, connection, subscribe, storedCount };
}

test('the attach of a new durable subscription is answered once it is stored, and earlier credit counts', async () => {
  const { subscribe, storedCount, send, pass } = await start();
  const { link, arrived } = subscribe();
  await pass(COMMIT_MS / 2);
  send(TOPIC, {});
  expect([link.state, storedCount()]).toEqual(['attaching', 0]);
  await pass(3 * COMMIT_MS);
  expect([link.state, storedCount(), arrived.length]).toEqual(['attached', 1, 1]);
});

test('a stored one is resumed while the store cannot write', async () => {
  const { node, subscribe, send, pass } = await start();
  subscribe();
  await pass(3 * COMMIT_MS);
  node.isDiskFailing = true;
  send(TOPIC, {});
  await pass(2 * COMMIT_MS);
  const { link } = subscribe();
  await pass(COMMIT_MS / 2);
  expect(link.state).toBe('attached');
});

test.each([
  ['link is closed', 0, ({ link }) => link.close()],
  ['connection ends', 1, ({ connection }) => connection.close()],
])('if its %s before the answer, %i stays and has no consumer', async (_, count, leave) => {
  const { node, connection, subscribe, storedCount, pass } = await start();
  const { link } = subscribe();
  await pass(COMMIT_MS / 2);
  leave({ link, connection });
  await pass(3 * COMMIT_MS);
  const takers = [...node.core.broker.subscriptions.all()].flatMap(({ queue }) => queue.takers);
  expect([storedCount(), takers, node.world.history.errors]).toEqual([count, [], []]);
});

test('credit that rhea sends together with the attach counts', async () => {
  const jal = await (await useRegion().edge('RJ_EEMS', ['RJ_JAL']).start()).connect('RJ_JAL');
  const plans = await jal.receiver({ address: TOPIC, durable: 2, expiry_policy: 'never' }, { credit: 10 });
  await jal.send(TOPIC, { body: 'plan' });
  expect(await plans.bodies(1)).toEqual(['plan']);
});
