import { afterAll, beforeAll, expect, test } from 'vitest';
import { types } from '../support/amqp-client.js';
import { Region, useRegion } from '../support/region.js';
import { Operator } from './operator.js';

const TOPIC = 'apac.rj.jal.fixm.flights.1-0.departure';
const region = new Region();
const { rj, rjGems, wsGems, ws } = region.figure1();
const vtGems = region.gateway('VT_GEMS');
region.peer(vtGems, rjGems);
region.peer(vtGems, wsGems);
const [tokyo, tokyoGateway, singapore, bangkok] = [rj, rjGems, ws, vtGems].map((node) => new Operator(node));
let jal;
let caas;

beforeAll(async () => {
  await region.start();
  await region.linked();
  await tokyoGateway.waitFor('routes', {}, ({ edges }) =>
    edges.some(({ edge, participants }) => edge === 'WS_EEMS' && participants > 0),
  );
  jal = await rj.connect('RJ_JAL');
  caas = await ws.connect('WS_CAAS');
  (await caas.receiver()).onDelivery = (delivery) => delivery.accept();
}, 60_000);
afterAll(() => region.close());

const storyOf = ({ hops }) =>
  hops.map(({ node, from, events }) => [
    node,
    from,
    ...events.map(({ to, outcome, via }) => `${to} ${outcome} ${via ?? ''}`.trim()),
  ]);

test('the whole journey is shown from either end, with where each copy is now', async () => {
  const before = Date.now();
  await jal.submit('ws_caas, RJ_JCAB', { message_id: 'plan-1', body: 'the secret body' });
  const view = await tokyo.traced(
    'plan-1',
    'WS_CAAS.OUT WS_EEMS delivered',
    'RJ_JCAB.OUT RJ_EEMS queued no consumer is attached',
  );
  await tokyo.waitFor('trace', { id: 'plan-1' }, (trace) => !JSON.stringify(trace).includes('in-flight'));
  const [message] = (await tokyo.get('trace', { id: 'plan-1' })).messages;
  expect(storyOf(message)).toEqual([
    ['RJ_EEMS', undefined, 'WS_CAAS.OUT forwarded RJ_GEMS', 'RJ_JCAB.OUT queued'],
    ['RJ_GEMS', 'RJ_EEMS', 'WS_CAAS.OUT forwarded WS_GEMS'],
    ['WS_GEMS', 'RJ_GEMS', 'WS_CAAS.OUT forwarded WS_EEMS'],
    ['WS_EEMS', 'WS_GEMS', 'WS_CAAS.OUT delivered'],
  ]);
  const times = [before, ...message.hops.map(({ at }) => at), Date.now()];
  expect(times).toEqual(times.toSorted());
  expect(view).toMatchObject({ unreached: [], truncated: [], answered: region.nodes.map(({ id }) => id).sort() });
  expect(JSON.stringify(view)).not.toContain('secret');

  // A recipient's State sees every hop, but only its own copies. A State that it does not concern sees nothing.
  const theirs = await singapore.traced('plan-1', 'WS_CAAS.OUT WS_EEMS delivered');
  expect(theirs.messages[0].hops).toHaveLength(4);
  expect(await bangkok.get('trace', { id: 'plan-1' })).toMatchObject({ messages: [], answered: view.answered });
});

test('a domestic message is shown to no other State, whatever its recipients are called', async () => {
  await jal.submit('RJ_JCAB, RJ_WS_X, RJ_A-WS_X', { message_id: 'domestic' });
  expect((await tokyoGateway.get('trace', { id: 'domestic' })).messages).toHaveLength(1);
  expect((await singapore.get('trace', { id: 'domestic' })).messages).toEqual([]);
});

test("a message that was sent straight to a queue is shown to that queue's State from its first hop", async () => {
  await jal.send('WS_CAAS.OUT', { message_id: 'direct' });
  const { messages } = await singapore.traced('direct', 'WS_CAAS.OUT WS_EEMS delivered');
  expect(messages[0].hops[0].node).toBe('RJ_EEMS');
});

test('an expiry, a duplicate and an unroutable message each have their outcome and reason', async () => {
  await jal.submit('RJ_JCAB', { message_id: 'late', ttl: 50 });
  await tokyo.traced('late', 'RJ_JCAB.OUT RJ_EEMS dead-letter expired');
  await jal.submit('WS_NOBODY', { message_id: 'astray' });
  await tokyo.traced('astray', 'WS_NOBODY.OUT RJ_GEMS dead-letter unknown-recipient');
  await jal.submit('ZZ_NOBODY', { message_id: 'lost' });
  await tokyo.traced('lost', 'ZZ_NOBODY.OUT RJ_GEMS queued nobody is known to serve it');

  for (const _ of [1, 2]) await jal.submit('WS_CAAS', { message_id: 'twice' });
  const { messages } = await tokyo.waitFor('trace', { id: 'twice' }, (view) => view.messages[0].hops.length === 8);
  expect(messages[0].hops.findLast(({ node }) => node === 'WS_EEMS').events).toMatchObject([{ outcome: 'duplicate' }]);
  await tokyo.traced('twice', 'WS_CAAS.OUT WS_EEMS delivered');
});

test('a copy that a consumer has not settled is in flight', async () => {
  const receiver = await (await rj.connect('RJ_JAL')).receiver();
  await jal.submit('RJ_JAL', { message_id: 'held' });
  const delivery = await receiver.next();
  await tokyo.traced('held', 'RJ_JAL.OUT RJ_EEMS in-flight');
  delivery.reject();
  await tokyo.traced('held', 'RJ_JAL.OUT RJ_EEMS dead-letter rejected');
});

const UUID = '0f8fad5b-d9cb-469f-a165-70867728950e';
test.each([
  ['a number', 4711, ' 04711 ', '4711'],
  ['a UUID', Buffer.from(UUID.replaceAll('-', ''), 'hex'), `{${UUID.toUpperCase()}}`, UUID],
  ['a UUID in a string', UUID.replace('0f', '1f'), UUID.replace('0f', '1f').toUpperCase(), UUID.replace('0f', '1f')],
  ['binary', types.wrap_binary(Buffer.from([0, 255, 10])), '0x00FF0A', '00ff0a'],
  ['text beyond ASCII', '便-711', '便-711\r\n', '便-711'],
  ['long', 'x'.repeat(300), 'x'.repeat(300), 'x'.repeat(199)],
])('an id that is %s is found as people type it', async (_kind, message_id, typed, shown) => {
  await jal.submit('RJ_JCAB', { message_id });
  for (const id of [typed, shown])
    expect((await tokyo.get('trace', { id })).messages).toMatchObject([{ messageId: shown }]);
});

test('a GUFI finds each message about the flight, and is not mistaken for an id', async () => {
  for (const message_id of ['filed', 'updated']) {
    await jal.submit('RJ_JCAB', { message_id, application_properties: { GUFI: 'Sq12-東京' } });
  }
  const { messages } = await tokyo.get('trace', { id: 'SQ12-東京' });
  expect(messages.map(({ messageId, gufi }) => [messageId, gufi])).toEqual([
    ['filed', 'sq12-東京'],
    ['updated', 'sq12-東京'],
  ]);
  expect((await tokyo.get('trace', { id: 'q12-東京' })).messages).toEqual([]);
  expect((await tokyo.get('trace', { id: 'sfiled' })).messages).toEqual([]);
});

test('a publication is followed to its subscribers, whom only their own State is shown', async () => {
  await jal.send(TOPIC, { message_id: 'unheard' });
  await tokyo.traced('unheard', `${TOPIC} RJ_GEMS dropped nobody here subscribes`);

  const subscriber = await caas.receiver('apac.rj.#');
  const { links } = await tokyoGateway.waitFor('routes', {}, (view) =>
    view.links.some(({ interest }) => interest.length > 0),
  );
  expect(links.map(({ neighbour, interest }) => [neighbour, ...interest]).sort()).toEqual([
    ['RJ_EEMS'],
    ['VT_GEMS'],
    ['WS_GEMS', 'apac.rj.#'],
  ]);
  expect((await tokyoGateway.get('routes/dry-run', { topic: TOPIC, source: 'rj_jal' })).destinations).toMatchObject([
    { to: 'WS_EEMS', step: { action: 'forward', via: 'WS_GEMS' } },
  ]);

  await jal.send(TOPIC, { message_id: 'heard' });
  await subscriber.take();
  const theirs = await singapore.waitFor(
    'trace',
    { id: 'heard' },
    (view) => view.messages[0].recipients[0].outcome === 'delivered',
  );
  expect(theirs.messages[0].recipients).toMatchObject([
    { to: expect.stringMatching(/^WS_CAAS\.SUB\./), node: 'WS_EEMS' },
  ]);
  const ours = await tokyo.traced('heard', 'subscribers WS_EEMS delivered');
  expect(JSON.stringify(ours)).not.toContain('WS_CAAS');
});

test('the map has every node with its links and counters, and the traffic of the own State only', async () => {
  await jal.submit('WS_CAAS', { message_id: 'counted' });
  await tokyo.traced('counted', 'WS_CAAS.OUT WS_EEMS delivered');
  const { nodes, unreached } = await singapore.get('region');
  expect(unreached).toEqual([]);
  expect(nodes.map(({ node, traffic }) => [node, traffic !== undefined])).toEqual([
    ['RJ_EEMS', false],
    ['RJ_GEMS', false],
    ['VT_GEMS', false],
    ['WS_EEMS', true],
    ['WS_GEMS', true],
  ]);
  expect(nodes.flatMap(({ links }) => links.map(({ state }) => state))).toEqual(Array(10).fill('up'));
  expect(nodes[3].links[0].received).toBe(await ws.metric('link_received_total', 'WS_GEMS'));
  expect(nodes[3].links[0].received).toBe(nodes[3].traffic.accepted);
  expect(await rj.metric('link_sent_total', 'RJ_GEMS')).toBeGreaterThan(0);
});

test('the trace names a node that cannot be reached, and outlasts a restart', async () => {
  const own = useRegion();
  const [edge, gateway] = [own.edge('RJ_EEMS', ['RJ_JAL']), own.gateway('RJ_GEMS')];
  own.uplink(edge, gateway);
  const operator = new Operator(edge);
  await edge.start();
  await (await edge.connect('RJ_JAL')).submit('WS_CAAS', { message_id: 'stuck' });
  await edge.stop();
  await edge.start();
  const view = await operator.traced('stuck', 'WS_CAAS.OUT RJ_EEMS queued the link to RJ_GEMS is down');
  expect(view.unreached).toEqual(['RJ_GEMS']);
  const { code, stdout } = await operator.run('trace', 'stuck');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^\d{4}-.*Z +0 ms +RJ_EEMS +submitted by RJ_JAL$/m);
  expect(stdout).toContain('WS_CAAS.OUT  RJ_EEMS  queued for RJ_GEMS (the link to RJ_GEMS is down)');
  expect(stdout).toContain('Not reached: RJ_GEMS');
});

test('the trace keeps to its size, and a search gives the newest arrivals', async () => {
  const edge = useRegion().edge('RJ_EEMS', ['RJ_JAL'], { limits: { traceSize: '160 KiB' } });
  const operator = new Operator(edge);
  const client = await (await edge.start()).connect('RJ_JAL');
  const send = (_, index) =>
    client.submit('RJ_JAL', { message_id: `m-${index}`, application_properties: { GUFI: 'busy' } });
  await Promise.all(Array.from({ length: 4000 }, send));
  await (await client.receiver()).bodies(4000);
  await edge.waitForMetric('delivered_total', undefined, 4000);
  await operator.waitFor('trace', { id: 'm-0' }, ({ messages }) => messages.length === 0);
  const { messages, truncated } = await operator.get('trace', { id: 'busy' });
  expect(truncated).toEqual(['RJ_EEMS']);
  expect(messages.map(({ messageId, recipients }) => `${messageId} ${recipients[0].outcome}`)).toEqual(
    Array.from({ length: 200 }, (_, index) => `m-${3800 + index} delivered`),
  );
});

test('the dry run explains each recipient, and sends nothing', async () => {
  const stepsAt = async (operator, to) =>
    (await operator.get('routes/dry-run', { to })).destinations.map(
      ({ step }) => `${step.action} ${step.via ?? step.reason.split(':')[0]}`,
    );
  expect(await stepsAt(tokyo, 'rj_jcab; WS_CAAS')).toEqual(['deliver it is a participant here', 'forward RJ_GEMS']);
  expect(await stepsAt(tokyoGateway, 'RJ_JCAB WS_CAAS WS_NOBODY ZZ_A')).toEqual([
    'forward RJ_EEMS',
    'forward WS_GEMS',
    'fail unknown-recipient',
    'fail no-route',
  ]);
  const { code, stdout } = await tokyoGateway.run('routes', '--to', 'WS_CAAS', 'WS_NOBODY');
  expect([code, stdout]).toEqual([4, expect.stringContaining('RJ_GEMS  forward to WS_GEMS  WS_EEMS is at WS_GEMS')]);
  expect((await tokyoGateway.run('routes')).stdout).toMatch(/^WS_EEMS +WS_GEMS +WS +1 +forward to WS_GEMS$/m);
  await expect(tokyo.get('routes/dry-run', { source: 'RJ_JCAB', topic: TOPIC })).rejects.toThrow(
    'RJ_JCAB may not publish',
  );
});
