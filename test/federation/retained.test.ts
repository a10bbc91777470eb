import { describe, expect, test } from 'vitest';
import { both, World } from '../cabin/world.js';

const TOPIC = 'apac.rj.jal.ffice.fixm.v1.plan';
const RETAINED = { message_annotations: { 'x-opt-retain': true } };

/** RJ_EEMS - RJ_GEMS - WS_GEMS - WS_EEMS. `contract` is that of WS_GEMS for its Edge. */
async function startRegion(contract = {}) {
  const world = new World();
  for (const [prefix, name] of Object.entries({ RJ: 'RJ_JAL', WS: 'WS_CAAS' })) {
    world.edge(`${prefix}_EEMS`, [name]);
    world.gateway(`${prefix}_GEMS`);
    world.uplink(`${prefix}_EEMS`, `${prefix}_GEMS`, {}, prefix === 'WS' ? contract : {});
  }
  world.peer('RJ_GEMS', 'WS_GEMS');
  await world.start();
  const [jal, caas] = [world.user('RJ_JAL', 'RJ_EEMS'), world.user('WS_CAAS', 'WS_EEMS')];
  const write = async (id, text) => {
    const result = jal.send(TOPIC, text, { message_id: id, ...RETAINED });
    await world.pass();
    expect(result.outcome).toBe('accepted');
  };
  return { world, jal, caas, write, states: async () => [await jal.state('#'), await caas.state('#')] };
}

test("a Gateway's import keeps its Edge from writing under another prefix", async () => {
  const { world, jal, caas, write } = await startRegion({ import: ['apac.ws.#'] });
  await write('a', 'true');
  const reader = jal.read('#');
  caas.retain(TOPIC, 'false');
  caas.send('apac.ws.caas.ffice.fixm.v1.plan', 'own');
  await world.pass();
  expect(reader.lines()).toEqual([`${TOPIC}=true`, 'apac.ws.caas.ffice.fixm.v1.plan=own']);
  expect(await jal.state('#')).toEqual([`${TOPIC}=true`]);
});

test('a neighbour cannot hold a topic with a version that no other can follow', async () => {
  const { world, caas, write, states } = await startRegion();
  world.nodes.get('WS_EEMS').skewMs = 10 ** 15 - 1 - world.clock.now();
  caas.retain(TOPIC, 'for ever');
  world.nodes.get('WS_EEMS').skewMs = 0;
  await world.pass();
  await write('a', 'later');
  expect((await states())[0]).toEqual([`${TOPIC}=later`]);
});

describe('a retry of a retained publication', () => {
  test.each([
    ['value', 'new', [`${TOPIC}=new`]],
    ['deletion', '', []],
  ])('does not undo a later %s, here or elsewhere, also after a restart', async (_, later, state) => {
    const { world, jal, caas, write, states } = await startRegion();
    await write('a', 'old');
    await write('b', later);
    await world.restart('RJ_EEMS');
    const readers = [jal.read('#'), caas.read('#')];
    await world.pass(8000);
    await write('a', 'old');
    expect(readers.map(({ lines }) => lines())).toEqual([state, state]);
    expect(await states()).toEqual([state, state]);
  });

  test('leaves the value standing if its own commit fails', async () => {
    const { world, jal, write } = await startRegion();
    await write('a', 'kept');
    world.nodes.get('RJ_EEMS').isDiskFailing = true;
    jal.send(TOPIC, 'kept', { message_id: 'a', ...RETAINED });
    await world.pass();
    world.nodes.get('RJ_EEMS').isDiskFailing = false;
    await world.pass();
    expect(await jal.state('#')).toEqual([`${TOPIC}=kept`]);
  });

  test('reaches a node that its first try did not', async () => {
    const { world, write, states } = await startRegion();
    await write('a', 'old');
    world.cut('RJ_GEMS', 'WS_GEMS');
    await write('b', 'new');
    await world.start('RJ_GEMS');
    await write('b', 'new');
    await world.mend('RJ_GEMS', 'WS_GEMS');
    expect(await states()).toEqual([[`${TOPIC}=new`], [`${TOPIC}=new`]]);
  });
});

describe('a node that links with an empty store is given the retained values', () => {
  test.each([
    ['by its child', 'uplink'],
    ['by a module that is its peer', 'peer'],
  ])('%s', async (_, link) => {
    const world = new World();
    world.edge('AC_OVENS', ['AC_OVEN']);
    world.edge('AC_GALLEY', ['AC_PANEL']);
    world[link]('AC_OVENS', 'AC_GALLEY', both('v1/data/#'));
    await world.start();
    for (const topic of ['v1/data/heat', 'v1/private']) world.user('AC_OVEN', 'AC_OVENS').retain(topic, '180');
    await world.pass();
    await world.start('AC_GALLEY');
    expect(await world.user('AC_PANEL', 'AC_GALLEY').state('#')).toEqual(['v1/data/heat=180']);
  });

  test('but not by a child that has them from a peer, for whose participants it may not speak', async () => {
    const world = new World();
    world.edge('AC_GALLEY', ['AC_OVEN']);
    world.edge('AC_SEATS', ['AC_SEAT']);
    world.edge('AC_HUB', ['AC_PANEL']);
    world.peer('AC_GALLEY', 'AC_SEATS', both('v1/#'));
    world.uplink('AC_GALLEY', 'AC_HUB', both('v1/#'));
    await world.start();
    world.user('AC_SEAT', 'AC_SEATS').retain('v1/seat', 'upright');
    await world.pass();
    await world.start('AC_HUB');
    expect(world.history.crossings.map(({ to }) => to)).toEqual(['AC_GALLEY']);
  });

  test('by a peer Gateway, for its Edges too, and not again after a mere restart', async () => {
    const { world, caas, write } = await startRegion();
    await write('a', 'kept');
    await world.start('WS_GEMS', 'WS_EEMS');
    expect(await caas.state('#')).toEqual([`${TOPIC}=kept`]);
    world.history.crossings.length = 0;
    for (const id of ['WS_GEMS', 'RJ_GEMS']) await world.restart(id);
    await world.pass(20_000);
    expect([world.history.crossings, world.history.errors]).toEqual([[], []]);
  });
});
