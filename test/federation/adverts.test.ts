import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { World } from '../cabin/world.js';
import { useRegion } from '../support/region.js';

/** Three Gateways in a row, with an Edge at each end. */
function chain() {
  const world = new World();
  for (const prefix of ['RJ', 'WS', 'VT']) world.gateway(`${prefix}_GEMS`);
  world.peer('RJ_GEMS', 'WS_GEMS');
  world.peer('WS_GEMS', 'VT_GEMS');
  for (const prefix of ['RJ', 'VT']) {
    world.edge(`${prefix}_EEMS`, [`${prefix}_USER`]);
    world.uplink(`${prefix}_EEMS`, `${prefix}_GEMS`);
  }
  return world;
}

async function heardFromAfar(world, name) {
  const reader = world.user(name, 'RJ_EEMS').read(`${name}.OUT`);
  world.user('VT_USER', 'VT_EEMS').send(`${name}.OUT`, 'hello');
  await world.pass();
  return reader.lines();
}

test('a replaced Gateway outranks the advert of its predecessor, whose clock was ahead, however late that comes', async () => {
  const world = chain();
  await world.start();
  world.nodes.get('RJ_GEMS').skewMs = 86_400_000;
  await world.start('RJ_EEMS');

  // Only VT_GEMS remembers the old advert.
  world.cut('WS_GEMS', 'VT_GEMS');
  world.configs.get('RJ_EEMS').participants.RJ_NEW = {};
  await world.start('RJ_GEMS', 'WS_GEMS', 'RJ_EEMS');
  await world.mend('WS_GEMS', 'VT_GEMS');
  expect(await heardFromAfar(world, 'RJ_NEW')).toEqual(['hello']);
});

test("a child's pattern that its mount makes too long does not spoil its parent's advert", async () => {
  const world = chain();
  world.edge('RJ_AIRCRAFT', ['RJ_OVEN']);
  const longest = Array(32).fill('a').join('/');
  world.uplink('RJ_AIRCRAFT', 'RJ_GEMS', { import: [longest] }, { mount: 'fleet/1', export: ['v1/#'] });
  await world.start();
  expect(await heardFromAfar(world, 'RJ_USER')).toEqual(['hello']);
});

test('a Gateway that the registry lacks stays an alert for as long as a link leads to it', async () => {
  const region = useRegion();
  const registry = join(region.folder, 'registry.yaml');
  const prefixes = { RJ: { country: 'JP', gateways: ['RJ_GEMS'] }, WS: { country: 'SG', gateways: ['WS_GEMS'] } };
  writeFileSync(registry, JSON.stringify({ prefixes }));
  const [rj, ws, stranger] = [
    region.gateway('RJ_GEMS', { registry }),
    ...['WS', 'VT'].map((prefix) => region.gateway(`${prefix}_GEMS`)),
  ];
  region.peer(rj, ws);
  region.peer(stranger, ws);
  await region.start();
  await rj.waitForLog({ msg: 'claim refused', claimant: 'VT_GEMS' });

  await stranger.kill();
  await rj.reload();
  expect(await rj.metric('refused_claims')).toBe(1);
  delete ws.config.peers.VT_GEMS;
  await ws.reload();
  await rj.waitForMetric('refused_claims', undefined, 0);
});

const WS = { country: 'SG', gateways: ['WS_GEMS'] };
const VT = { country: 'TH', gateways: ['VT_GEMS'] };

test.each([
  { lacking: 'its Gateway', before: { WS }, claims: 1 },
  { lacking: 'its Gateway and the one before', before: { WS }, through: 'VV_GEMS', claims: 2 },
  { lacking: 'its second prefix', before: { WS, VT }, claims: 2 },
  { lacking: 'its second prefix, after a restart', before: { WS, VT }, restarts: true, claims: 2 },
])('a participant is reached as soon as a reload brings a registry that has $lacking', async (given) => {
  const { before, through, restarts, claims } = given;
  const region = useRegion();
  const registry = join(region.folder, 'registry.yaml');
  const register = (prefixes) => {
    const RJ = { country: 'JP', gateways: ['RJ_GEMS'], edges: ['RJ_EEMS'], providers: { JAL: {} } };
    writeFileSync(registry, JSON.stringify({ prefixes: { RJ, ...prefixes } }));
  };
  register(before);
  const [rjGems, vtGems] = [region.gateway('RJ_GEMS', { registry }), region.gateway('VT_GEMS')];
  const [rj, vt] = [region.edge('RJ_EEMS', ['RJ_JAL']), region.edge('VT_EEMS', ['VL_LAO'], { serves: ['VT', 'VL'] })];
  region.uplink(rj, rjGems);
  region.uplink(vt, vtGems);
  vtGems.config.edges.VT_EEMS.serves = ['VT', 'VL'];
  const between = region.gateway('WS_GEMS');
  const line = [rjGems, between, ...(through ? [region.gateway(through)] : []), vtGems];
  for (let at = 1; at < line.length; at++) region.peer(line[at - 1], line[at]);
  await region.start();
  await region.linked();
  await rjGems.waitForMetric('refused_claims', undefined, claims);
  if (restarts) {
    await rjGems.stop();
    await rjGems.start();
    await region.linked();
    await rjGems.waitForMetric('refused_claims', undefined, claims);
  }

  const served = { gateways: ['VT_GEMS'], edges: ['VT_EEMS'] };
  register({
    WS,
    VV: { country: 'VN', gateways: ['VV_GEMS'] },
    VT: { country: 'TH', ...served },
    VL: { country: 'LA', ...served },
  });
  await rjGems.reload();
  await rjGems.waitForMetric('refused_claims', undefined, 0);
  await (await rj.connect('RJ_JAL')).submit('VL_LAO', { body: 'hello' });
  expect(await (await (await vt.connect('VL_LAO')).receiver()).bodies(1)).toEqual(['hello']);
});
