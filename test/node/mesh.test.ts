import { test } from 'vitest';
import { until, useRegion } from '../support/region.js';
import { bodiesBefore, noise, pathOf, probe, range, sendNumbers, sorted, topicOf } from './traffic.js';

/** RJ and WS face each other in a ring, with RK on one side and VT on the other. */
function ring(region, { rkCost = 1 } = {}) {
  const [rjGems, rkGems, vtGems, wsGems] = ['RJ', 'RK', 'VT', 'WS'].map((prefix) => region.gateway(`${prefix}_GEMS`));
  const [rj, ws] = [region.edge('RJ_EEMS', ['RJ_JAL']), region.edge('WS_EEMS', ['WS_CAAS'])];
  const cables = { rk: region.cable(rkGems), beyondRk: region.cable(wsGems), vt: region.cable(vtGems) };
  region.uplink(rj, rjGems);
  region.uplink(ws, wsGems);
  region.peer(rjGems, rkGems, { cable: cables.rk, cost: rkCost });
  region.peer(rkGems, wsGems, { cable: cables.beyondRk });
  region.peer(rjGems, vtGems, { cable: cables.vt });
  region.peer(vtGems, wsGems);
  return { rj, rjGems, rkGems, vtGems, wsGems, ws, cables };
}

async function join(region, rj, ws) {
  await region.start();
  await region.linked();
  const [jal, caas] = [await rj.connect('RJ_JAL'), await ws.connect('WS_CAAS')];
  const inbox = await caas.receiver();
  /** Waits until messages take this way. */
  const goesBy = (id) =>
    until(async () => (await jal.submit('WS_CAAS')) && pathOf(await inbox.take())[2] === id, `messages go by ${id}`);
  return { jal, caas, inbox, goesBy };
}

test.concurrent('a ring gives each subscriber one copy, and routes by name, cost and static route', async (context) => {
  const { expect } = context;
  const region = useRegion({}, context);
  const { rj, rjGems, rkGems, vtGems, wsGems, ws, cables } = ring(region);
  const { jal, caas, goesBy } = await join(region, rj, ws);
  await goesBy('RK_GEMS');
  const topic = topicOf('RJ_JAL');
  const subscriptions = [await jal.receiver('apac.#'), await caas.receiver('apac.#')];
  await probe(jal, topic, ...subscriptions);
  await sendNumbers(100, (message) => jal.send(topic, message));
  await jal.send(topic, { body: 'end' });
  for (const subscription of subscriptions) expect(await bodiesBefore(subscription, 'end')).toEqual(range(100));

  // Interest that has gone round the ring does not keep itself alive.
  await subscriptions[1].close();
  const crosses = async () => {
    const carried = () => cables.rk.bytes.forward + cables.vt.bytes.forward;
    const before = carried();
    await jal.send(topic, { body: noise(1, 100_000) });
    for (const node of [rj, rjGems]) await node.waitForMetric('queue_depth', undefined, 0);
    await subscriptions[0].take();
    for (const node of [rj, rjGems]) await node.waitForMetric('store_bytes', undefined, 0);
    return carried() - before > 100_000;
  };
  await until(async () => !(await crosses()), 'publications stop crossing');

  rjGems.config.peers.RK_GEMS.cost = 5;
  await rjGems.reload();
  await goesBy('VT_GEMS');
  rjGems.config.routes = { ws: 'rk_gems' };
  await rjGems.reload();
  await goesBy('RK_GEMS');
  cables.rk.cut();
  await goesBy('VT_GEMS');
  for (const gateway of [rjGems, rkGems, vtGems, wsGems]) expect(await gateway.metric('dead_letters_total')).toBe(0);
});

test.concurrent('a backlog is routed again when its link fails, and handed back from a dead end', async (context) => {
  const region = useRegion({}, context);
  const { rj, rkGems, ws, cables } = ring(region);
  const { jal, inbox, goesBy } = await join(region, rj, ws);
  for (const [name, cable] of [
    ['first', cables.rk],
    ['second', cables.beyondRk],
  ]) {
    await goesBy('RK_GEMS');
    cable.swallow('forward');
    const before = await rkGems.metric('accepted_total');
    await sendNumbers(200, ({ body }) => jal.submit('WS_CAAS', { message_id: `${name}-${body}`, body }));
    const hasAll = (count) => count >= before + 200;
    if (cable === cables.beyondRk) await rkGems.waitForMetric('accepted_total', undefined, hasAll);
    cable.cut();
    context.expect(sorted(await inbox.bodies(200))).toEqual(range(200));
    cable.mend();
  }
  await jal.submit('WS_CAAS', { body: 'end' });
  context.expect(await bodiesBefore(inbox, 'end')).toEqual([]);
});

test.concurrent('contracts decide which topics cross each link, and standing interest draws them', async (context) => {
  const { expect } = context;
  const region = useRegion({}, context);
  const grants = { publish: ['#'], subscribe: ['#'] };
  const rj = region.edge('RJ_EEMS', { RJ_JAL: grants });
  const [rjGems, wsGems] = [region.gateway('RJ_GEMS'), region.gateway('WS_GEMS')];
  const ws = region.edge('WS_EEMS', { WS_CAAS: grants }, { interest: ['standing.#'] });
  const all = ['open.#', 'standing.#', 'edge.#', 'gateway.#', 'peer.#', 'far.#'];
  const but = (level) => all.filter((pattern) => pattern !== `${level}.#`);
  region.uplink(rj, rjGems, { export: but('edge'), parentKeys: { import: all } });
  region.peer(rjGems, wsGems, { export: but('gateway'), listenerKeys: { import: but('peer') } });
  region.uplink(ws, wsGems, { import: but('far'), parentKeys: { export: all } });
  const { jal, caas } = await join(region, rj, ws);

  await until(async () => (await jal.send('standing.x', {})) && ws.metric('accepted_total'), 'standing interest draws');
  const [near, far] = [await jal.receiver('#'), await caas.receiver('#')];
  await probe(jal, 'open.x', near, far);
  const topics = ['edge.x', 'gateway.x', 'peer.x', 'far.x', 'private.x', topicOf('RJ_JAL'), 'open.x'];
  for (const topic of topics) await jal.send(topic, { body: topic });
  await jal.send('open.x', { body: 'end' });
  expect(await bodiesBefore(near, 'end')).toEqual(topics);
  expect(await bodiesBefore(far, 'end')).toEqual(['open.x']);
  for (const node of region.nodes) await node.waitForMetric('store_bytes', undefined, 0);
});

test.concurrent('an Edge below an Edge, and its sibling, reach each other, with either end dialling', async (context) => {
  const region = useRegion({}, context);
  const gateway = region.gateway('RJ_GEMS');
  const [top, low, sibling] = [
    ['RJ_TOP', 'RJ_A'],
    ['RJ_LOW', 'RJ_B'],
    ['RJ_SIDE', 'RJ_C'],
  ].map(([id, name]) => region.edge(id, [name]));
  region.uplink(top, gateway, { parentKeys: { url: top.url() } });
  region.uplink(low, top);
  region.uplink(sibling, gateway, { url: undefined, parentKeys: { url: sibling.url() } });
  await region.start();
  const clients = [await top.connect('RJ_A'), await low.connect('RJ_B'), await sibling.connect('RJ_C')];
  const names = clients.map(({ name }) => name);
  for (const client of clients) await client.submit(names, { body: client.name });
  const subscriptions = await Promise.all(clients.map((client) => client.receiver('apac.#')));
  for (const client of clients) {
    context.expect((await (await client.receiver()).bodies(3)).sort()).toEqual(names);
    await probe(client, topicOf(client.name), ...subscriptions);
  }
});
