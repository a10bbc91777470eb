import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readRegion } from '../../apps/cli/check.js';
import { hashPassword } from '../../libs/security/index.js';
import { configFolder } from '../config/files.js';
import { both, World } from './world.js';

const { folder, write } = configFolder();
const HASH = await hashPassword('simulated');

/** The problems, less the folder and the line numbers. */
function check(world) {
  const names = [...world.configs.values()].map((config) => {
    for (const link of Object.values({ ...config.edges, ...config.peers })) link.passwordHash = HASH;
    return write(`${config.id}.yaml`, stringify({ dataDir: 'data', ...config }));
  });
  try {
    readRegion(names, () => {});
    return [];
  } catch (error) {
    return error.message
      .replaceAll(`${folder}/`, '')
      .replace(/\.yaml:\d+:/g, ':')
      .split('\n');
  }
}

function fleet(...groundKeys) {
  const world = new World();
  world.gateway('GS_GEMS');
  for (const [at, keys] of groundKeys.entries()) {
    world.gateway(`AC_HUB${at}`);
    world.uplink(`AC_HUB${at}`, 'GS_GEMS', both('#'), keys);
  }
  return world;
}

describe('two child Gateways', () => {
  test('need a mount where what they send overlaps outside apac', () => {
    expect(check(fleet({ import: ['v1/*/airline/#'] }, { import: ['v1/data/#'] }))).toEqual([
      'GS_GEMS: edges.AC_HUB0: it and AC_HUB1 both send v1/data/airline/#; give each a mount, such as fleet/ac_hub0',
      'GS_GEMS: edges.AC_HUB1: it and AC_HUB0 both send v1/data/airline/#; give each a mount, such as fleet/ac_hub1',
    ]);
    expect(check(fleet({ mount: 'fleet/a' }, {}))).toEqual([expect.stringMatching(/AC_HUB1: .* send fleet\/a\/#/)]);
  });

  test.each([
    [{ import: ['apac.#', 'v1/a/#'] }, { import: ['apac.#', 'v1/b/#'] }],
    [{ import: ['apac.#'] }, {}],
    [{ mount: 'fleet/a' }, { mount: ' fleet.ab.# ' }],
  ])('do not with %j and %j', (first, second) => {
    expect(check(fleet(first, second))).toEqual([]);
  });
});

test.each([
  ['fleet/a', 'fleet.a', 'edges.AC_HUB1.mount: fleet/a is also the mount of AC_HUB0'],
  ['fleet/a/b', 'fleet/a/', 'edges.AC_HUB0.mount: fleet/a/b lies inside fleet/a, the mount of AC_HUB1'],
  ['fleet/a', 'APAC/rj', 'edges.AC_HUB1.mount: cannot be under apac, whose topics have a fixed shape'],
  ['fleet/a', '/fleet/b', 'edges.AC_HUB1.mount: has an empty level; write it like fleet/ja801a'],
])('the mounts %s and %s are refused in one file', (first, second, problem) => {
  const world = fleet({ mount: first }, { mount: second });
  for (const id of ['AC_HUB0', 'AC_HUB1']) world.configs.delete(id);
  expect(check(world)).toEqual([`GS_GEMS: ${problem}`]);
});

test('a mount and an export have at most 32 levels together', () => {
  const problemsAt = (levels) => {
    const world = fleet({ mount: 'fleet/a', export: [`${'x/'.repeat(levels - 3)}#`] });
    world.configs.delete('AC_HUB0');
    return check(world);
  };
  expect(problemsAt(32)).toEqual([]);
  expect(problemsAt(33)).toEqual([
    'GS_GEMS: edges.AC_HUB0.mount: with a pattern of the export after it, has more than 32 levels',
  ]);
});

test('peers may mount one aircraft alike, but not two', () => {
  const world = fleet({ mount: 'fleet/a' });
  for (const id of ['GS_OTHER', 'AC_LATER']) world.gateway(id);
  world.peer('GS_GEMS', 'GS_OTHER');
  world.uplink('AC_HUB0', 'GS_OTHER', both('#'), { mount: 'fleet/a' });
  expect(check(world)).toEqual([]);
  delete world.configs.get('GS_OTHER').edges.AC_HUB0;
  world.configs.get('AC_HUB0').uplinks.pop();
  world.uplink('AC_LATER', 'GS_OTHER', both('#'), { mount: 'fleet/a' });
  expect(check(world)).toEqual([
    'GS_OTHER: edges.AC_LATER.mount: fleet/a is also the mount of AC_HUB0 in GS_GEMS.yaml',
  ]);
});

test('aircraft may have the same participants, until the ground can address one', () => {
  const world = fleet({ mount: 'fleet/a' }, { mount: 'fleet/b' });
  for (const at of [0, 1]) {
    world.edge(`AC_GALLEY${at}`, ['AC_OVEN']);
    world.uplink(`AC_GALLEY${at}`, `AC_HUB${at}`);
  }
  expect(check(world)).toEqual([]);
  world.configs.get('GS_GEMS').edges.AC_HUB1.sendTo = ['AC_OVEN'];
  expect(check(world)).toEqual([
    'AC_GALLEY0: participants.AC_OVEN: is also a participant of AC_GALLEY1, in AC_GALLEY1.yaml',
  ]);
});

describe('domains', () => {
  function link(childKeys, parentKeys) {
    const world = new World();
    world.gateway('AC_HUB', { domain: 'AISD' });
    world.edge('AC_IFE', [], { domain: 'PIESD' });
    world.uplink('AC_IFE', 'AC_HUB', childKeys, parentKeys);
    return check(world);
  }

  test('the two ends of a link must agree', () => {
    expect(link({ domain: 'AISD', ...both() }, { domain: 'PIESD' })).toEqual([]);
    expect(link({ domain: 'ACD', ...both() }, {})).toEqual([
      'AC_HUB: edges.AC_IFE: AC_IFE is in the security domain "PIESD", but its link is set for AISD; see domain in AC_IFE.yaml',
      'AC_IFE: uplinks[0]: AC_HUB is in the security domain "AISD", but its link is set for ACD; see domain in AC_HUB.yaml',
    ]);
  });

  test('a link between two needs a contract for each direction, at each end', () => {
    expect(link({ domain: 'AISD', export: [] }, { domain: 'PIESD' })).toEqual([
      expect.stringMatching(/^AC_HUB: edges.AC_IFE.domain: .* needs its export written out/),
      expect.stringMatching(/^AC_IFE: uplinks\[0\].domain: .* needs its import written out/),
    ]);
  });
});
