import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findFlows } from '../../apps/cli/flows/find.js';
import { Wiring } from '../../libs/config/index.js';
import { allows, intersect, matches, TopicIndex } from '../../libs/routing/index.js';
import { Random } from '../simulation/random.js';
import { settingsOf } from '../simulation/settings.js';
import { both, World } from './world.js';

const levels = (choices, maxLength) => fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength });
const [pattern, topics] = [levels('ab*#', 4), fc.array(levels('abc', 5), { minLength: 20, maxLength: 40 })];

test('an intersection allows what both patterns do, and the index misses no match', async () => {
  const holds = (a, b, names) => {
    const [shared, index, found] = [intersect([a], [b]), new TopicIndex(), new Set()];
    for (const topic of names) index.set(topic, String(topic));
    index.set(names[0], undefined);
    index.gather(a, found);
    const isIndexed = (topic) =>
      String(topic) === String(names[0]) ? !found.has(String(topic)) : !matches(a, topic) || found.has(String(topic));
    return names.every(
      (topic) => allows(shared, topic) === (matches(a, topic) && matches(b, topic)) && isIndexed(topic),
    );
  };
  await fc.assert(fc.property(pattern, pattern, topics, holds), { seed: 1, numRuns: 2000 });
});

function flowsOf(world, change = (settings) => settings) {
  const nodes = [...world.configs.values()].map((config) => ({
    file: { name: config.id },
    settings: change(settingsOf(config)),
  }));
  return findFlows(new Wiring(nodes));
}

const PATTERNS = ['#', '#', '#', 'a/#', '*/x', '#/y', 'm/#', 'm/*/a/#'];
const TOPICS = ['', 'm/1/', 'm/2/'].flatMap((mount) => ['a/x', 'a/y', 'b/x', 'b/y'].map((name) => mount + name));

/** Two aircraft on a ground mesh, with a system broker and a direct link, under contracts that are drawn at random. */
function randomWorld(seed, heard) {
  const { pick, chance } = new Random(seed, 'flows');
  const some = () => [pick(PATTERNS), pick(PATTERNS)];
  const names = () => (chance(0.3) ? [pick(['*', 'GS_*', 'AC_USER1', 'AC_USER3'])] : undefined);
  const keys = () => ({ export: some(), import: some(), sendTo: names(), takeFor: names() });
  const world = new World();
  for (const id of ['GS_WEST', 'GS_EAST', 'AC_HUB1', 'AC_HUB2']) world.gateway(id);
  for (const n of [0, 1, 2, 3, 4]) world.edge(`${n ? 'AC' : 'GS'}_EDGE${n}`, [`${n ? 'AC' : 'GS'}_USER${n}`]);
  world.peer('GS_WEST', 'GS_EAST', keys(), keys());
  world.peer('AC_EDGE1', 'AC_EDGE4', keys(), keys());
  const uplinks = { GS_EDGE0: 'GS_WEST', AC_EDGE1: 'AC_HUB1', AC_EDGE2: 'AC_HUB2', AC_EDGE3: 'AC_EDGE1' };
  for (const [child, parent] of Object.entries(uplinks)) world.uplink(child, parent, keys(), keys());
  for (const n of [1, 2]) {
    const mount = chance(0.7) ? `m/${n}` : undefined;
    world.uplink(`AC_HUB${n}`, pick(['GS_WEST', 'GS_EAST']), keys(), { ...keys(), mount, hears: [pick(heard(n))] });
  }
  return world;
}

async function compare(world) {
  await world.start();
  const edges = [...world.configs.values()].filter(({ role }) => role === 'edge');
  const users = edges.map(({ id, participants }) => {
    const [name] = Object.keys(participants);
    const user = world.user(name, id);
    return { id, name, user, readers: [user.read('#'), user.read(`${name}.OUT`)] };
  });
  await world.pass();
  for (const { id, user } of users) {
    for (const to of [...TOPICS, ...users.map(({ name }) => `${name}.OUT`)]) user.send(to, `${id} ${to}`);
  }
  await world.pass();
  const delivered = users.flatMap(({ id, readers }) =>
    readers.flatMap(({ messages }) => messages.flatMap(({ text }) => (text.startsWith(id) ? [] : `${text} ${id}`))),
  );
  const listed = flowsOf(world).flatMap(({ way, topics, recipients }) => {
    const sent = topics.map((each) => each.sent.split('/'));
    const addresses = [
      ...TOPICS.filter((topic) => allows(sent, topic.split('/'))),
      ...recipients.map((to) => `${to}.OUT`),
    ];
    return addresses.map((to) => `${way[0].id} ${to} ${way.at(-1).id}`);
  });
  expect(delivered.length).toBeGreaterThan(0);
  return { listed: [...new Set(listed)].sort(), delivered: [...new Set(delivered)].sort() };
}

test.each([1, 2, 3, 4, 5, 6])('flows lists just what running nodes deliver (seed %i)', async (seed) => {
  const { listed, delivered } = await compare(randomWorld(seed, (n) => ['a/#', '*/x', `m/${3 - n}/#`]));
  expect(listed).toEqual(delivered);
});

// A pattern cannot leave out the part of itself that the mount renames.
test.each([2, 3, 5, 7, 8])("it misses nothing where `hears` covers a child's own mount (seed %i)", async (seed) => {
  const { listed, delivered } = await compare(randomWorld(seed, () => PATTERNS));
  expect(delivered.filter((each) => !listed.includes(each))).toEqual([]);
});

test('it follows every uplink, and HTTP where a link has an httpUrl and its gate names the service', () => {
  const [open, shut] = ['/apac/jp/jal/menu/v1', '/apac/jp/jal/crew/v1'];
  const world = new World();
  world.edge('AC_IFE', [], { domain: 'PIESD' });
  world.edge('AC_CREW', [], { domain: 'AISD' });
  world.edge('AC_SPARE', [], { domain: 'PIESD' });
  world.uplink('AC_IFE', 'AC_SPARE', { export: ['v1/#'], import: [], sendTo: [] });
  world.uplink(
    'AC_IFE',
    'AC_CREW',
    { domain: 'AISD', ...both('v1/call'), sendTo: ['*'] },
    { domain: 'PIESD', export: [], takeFor: [open] },
  );
  const flows = flowsOf(world, (settings) => {
    if (settings.id === 'AC_CREW') settings.services = new Map([open, shut].map((path) => [path, {}]));
    if (settings.id === 'AC_IFE') settings.neighbours[1].httpUrls = [new URL('https://127.0.0.1:1')];
    return settings;
  });
  const summary = flows.map(({ way, isTowardMoreTrusted, topics, services }) => [
    way.map(({ id }) => id).join(),
    isTowardMoreTrusted,
    topics.map(({ sent }) => sent),
    services,
  ]);
  expect(summary.sort()).toEqual([
    ['AC_IFE,AC_CREW', true, ['v1/call'], [open]],
    ['AC_IFE,AC_SPARE', false, ['v1/#'], []],
  ]);
});
