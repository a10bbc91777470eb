import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Router, Topology } from '../../libs/routing/index.js';

const ALL = [['#']];
const TOPIC = ['met', 'metar'];

/**
 * Adverts from a drawing such as "A-B B-3-C C~D": a link, one of cost 3, and one that is down.
 * Gateway A is A_GEMS. It has the Edge A_EEMS, whose participant is A_USER.
 */
function draw(drawing) {
  const adverts = {};
  for (const each of drawing.split(' ')) {
    const [, a, sign, cost = 1, b] = /^([A-Z])([-~])(?:(\d+)-)?([A-Z])$/.exec(each);
    for (const [from, to] of [a + b, b + a]) {
      adverts[from] ??= { origin: `${from}_GEMS`, sequence: 1, links: [], branches: [edgeOf(from)] };
      adverts[from].links.push({ to: `${to}_GEMS`, cost: Number(cost), isUp: sign === '-', export: ALL, import: ALL });
    }
  }
  return adverts;
}

function edgeOf(prefix, changes = {}) {
  const reach = {
    prefixes: [prefix],
    unheard: [],
    opaque: [],
    participants: [`${prefix}_USER`],
    services: [],
    interest: [],
  };
  return {
    id: `${prefix}_EEMS`,
    version: 1,
    isAttached: true,
    isGateway: false,
    hears: [],
    export: ALL,
    import: ALL,
    ...reach,
    ...changes,
  };
}

function routerAt(at, adverts, { routes = {}, ...self } = {}) {
  const standpoint = { id: `${at}_GEMS`, serves: [], participants: new Set(), uplinks: [], neighbours: [], ...self };
  const topology = new Topology(adverts[at], Object.values(adverts));
  return new Router({ ...standpoint, routes: new Map(Object.entries(routes)) }, topology);
}

const journeyOf = (changes = {}) => ({ source: 'A_USER', path: [], turns: 0, isLoop: false, ...changes });
const nameOf = (hop) => hop.id ?? hop.reason ?? hop.kind;
const hop = (router, name, journey?) =>
  nameOf(router.nextHop({ kind: 'mailbox', to: `${name}.OUT`, journey: journeyOf(journey) }));
const topicHop = (router, to, topic = TOPIC) =>
  nameOf(router.nextHop({ kind: 'edge', to, journey: journeyOf({ topic }) }));

describe('next hops', () => {
  test.each([
    ['its own Edge', 'A-B', 'A_USER', 'A_EEMS'],
    ['the least cost, not the fewest links', 'A-3-C A-B B-C', 'C_USER', 'B_GEMS'],
    ['the lower name in a tie', 'A-C A-B C-D B-D', 'D_USER', 'B_GEMS'],
    ['round a link that is down', 'A~B A-C C-B', 'B_USER', 'C_GEMS'],
    ['a wait behind the only link', 'A-B B~C', 'C_USER', 'wait'],
    ['failure for a name that its Edge does not have', 'A-B', 'B_NOBODY', 'unknown-recipient'],
    ['no route to a prefix that nobody serves', 'A-B', 'Z_USER', 'unrouted'],
    ['no route to a mesh that no link leads to', 'A-B C-D', 'C_USER', 'unrouted'],
  ])('%s', (_, drawing, name, expected) => expect(hop(routerAt('A', draw(drawing)), name)).toBe(expected));

  test('the dearer end sets the cost, and a link that only one end lists is none', () => {
    const adverts = draw('A-B A-C C-B');
    adverts.B.links[0].cost = 5;
    expect(hop(routerAt('A', adverts), 'B_USER')).toBe('C_GEMS');
    adverts.B.links.pop();
    expect(hop(routerAt('A', adverts), 'B_USER')).toBe('B_GEMS');
  });

  test('a name waits while an Edge or a Gateway of its prefix has never been heard', () => {
    const { C: _, ...adverts } = draw('A-B B~C');
    adverts.B.branches.push(edgeOf('B', { id: 'B_OTHER', isAttached: false, participants: [], unheard: ['B'] }));
    expect(['B_NOBODY', 'C_USER'].map((name) => hop(routerAt('A', adverts), name))).toEqual(['wait', 'wait']);
  });

  test('a copy avoids its path, and is handed back at most three times', () => {
    const path = ['A_GEMS'];
    expect(hop(routerAt('B', draw('A-B A-C B-9-C')), 'C_USER', { path })).toBe('C_GEMS');
    const router = routerAt('B', draw('A-B A-C B~C'));
    expect([2, 3].map((turns) => hop(router, 'C_USER', { path, turns }))).toEqual(['A_GEMS', 'routing-loop']);
    expect(hop(router, 'B_USER', { isLoop: true })).toBe('routing-loop');
  });

  test('a report that has no turns left waits, since nobody would be told of its failure', () => {
    const router = routerAt('B', draw('A-B A-C B~C'));
    const reportHop = (name, journey) =>
      nameOf(router.nextHop({ kind: 'mailbox', to: `${name}.REPORTS`, journey: journeyOf(journey) }));
    expect(reportHop('C_USER', { path: ['A_GEMS'], turns: 3 })).toBe('wait');
    expect(reportHop('B_USER', { path: ['B_EEMS'], turns: 3 })).toBe('wait');
    expect(reportHop('B_USER', { isLoop: true })).toBe('routing-loop');
  });

  test('a copy that a child sent up before it knew the recipient is handed back down', () => {
    const router = routerAt('A', draw('A-B'));
    expect([0, 3].map((turns) => hop(router, 'A_USER', { path: ['A_EEMS'], turns }))).toEqual([
      'A_EEMS',
      'routing-loop',
    ]);
  });

  test('a static route overrides while its link is up, and the most specific one counts', () => {
    const routes = { B: 'C_GEMS', D: 'B_GEMS', D_USER: 'C_GEMS', Z: 'C_GEMS' };
    const hops = (drawing) =>
      ['B_USER', 'D_USER', 'Z_USER'].map((name) => hop(routerAt('A', draw(drawing), { routes }), name));
    expect(hops('A-B A-C C-B B-D')).toEqual(['C_GEMS', 'C_GEMS', 'C_GEMS']);
    expect(hops('A-B A~C C-B B-D')).toEqual(['B_GEMS', 'B_GEMS', 'wait']);
  });

  test('a link that is held to some prefixes is not used for other sources', () => {
    const adverts = draw('A-B A-C C-B');
    adverts.B.links[0].serves = ['A'];
    expect(['A_USER', 'Z_USER'].map((source) => hop(routerAt('A', adverts), 'B_USER', { source }))).toEqual([
      'B_GEMS',
      'C_GEMS',
    ]);
  });

  test('an Edge keeps its own, sends the rest up, and never sends up what came down', () => {
    const uplinks = ['B_GEMS', 'C_GEMS'].map((id) => ({ id, export: ALL }));
    const own = { A: { origin: 'A_GEMS', sequence: 1, links: [], branches: [] } };
    const router = routerAt('A', own, { serves: ['A'], participants: new Set(['A_USER']), uplinks });
    expect(['A_USER', 'A_OTHER', 'Z_USER'].map((name) => hop(router, name))).toEqual(['local', 'B_GEMS', 'B_GEMS']);
    expect(hop(router, 'A_OTHER', { path: ['C_GEMS'] })).toBe('unknown-recipient');
  });
});

describe('an Edge with two Gateways', () => {
  test.each([
    ['is where it is attached', 'A-B A-C', { version: 2, isAttached: false }, {}, 'C_GEMS'],
    ['is where it spoke last, if both say attached', 'A-B A-C', {}, { version: 2 }, 'C_GEMS'],
    ['is not at a Gateway that cannot be reached', 'A~B A-C', { version: 2 }, {}, 'C_GEMS'],
    [
      'is waited for where the copy is, if it is at neither',
      'A-B A-C',
      { isAttached: false },
      { isAttached: false },
      'wait',
    ],
  ])('%s', (_, drawing, atB, atC, expected) => {
    const adverts = draw(drawing);
    adverts.B.branches.push(edgeOf('E', atB));
    adverts.C.branches.push(edgeOf('E', atC));
    expect(hop(routerAt('A', adverts), 'E_USER')).toBe(expected);
  });
});

describe('publications', () => {
  const interested = (drawing, names) => {
    const adverts = draw(drawing);
    for (const name of names) adverts[name].branches[0].interest = [['met', '#']];
    return adverts;
  };
  const spread = (adverts, recipients?) =>
    routerAt('A', adverts)
      .spread(journeyOf({ path: ['A_EEMS'], topic: TOPIC }), TOPIC, recipients)
      .map(({ to }) => to)
      .sort();

  test('go to the interested Edges, in reach or not, but for the one that they came from', () => {
    const adverts = interested('A-B B-C C~D', 'ACD');
    expect(spread(adverts)).toEqual(['C_EEMS', 'D_EEMS']);
    expect(spread(adverts, ['B_USER', 'C_USER'])).toEqual(['C_EEMS']);
  });

  test.each([
    ['A', 'export'],
    ['B', 'import'],
  ])("go round %s's %s contract, or nowhere", (end, key) => {
    const [ring, line] = [interested('A-B A-C C-B', 'B'), interested('A-B A-C', 'B')];
    for (const adverts of [ring, line]) adverts[end].links[0][key] = [['aim', '#']];
    expect([spread(ring), spread(line)]).toEqual([['B_EEMS'], []]);
    expect([TOPIC, ['aim']].map((topic) => topicHop(routerAt('A', ring), 'B_EEMS', topic))).toEqual([
      'C_GEMS',
      'B_GEMS',
    ]);
    // The Edge has moved there since the publication was spread.
    expect(topicHop(routerAt('A', line), 'B_EEMS')).toBe('unrouted');
  });
});

test('in any mesh, copies take least-cost paths, and those of one message never share a link after parting', async () => {
  const names = [...'ABCDEFGHIJ'];
  const links = fc.uniqueArray(
    fc.tuple(fc.subarray(names, { minLength: 2, maxLength: 2 }), fc.integer({ min: 1, max: 3 })),
    {
      selector: ([ends]) => ends.join(),
      minLength: 1,
      maxLength: 25,
      size: 'max',
    },
  );
  const property = fc.property(links, (drawn) => {
    const adverts = draw(drawn.map(([[a, b], cost]) => `${a}-${cost}-${b}`).join(' '));
    const costs = new Map(drawn.flatMap(([[a, b], cost]) => [a + b, b + a].map((pair) => [pair, cost])));
    const start = drawn[0][0][0];
    // Bellman-Ford, so that it shares no method with the router.
    const least = { [start]: 0 };
    for (const _ of names) {
      for (const [[a, b], cost] of costs) if (least[a] + cost < (least[b] ?? Infinity)) least[b] = least[a] + cost;
    }
    const wayTo = new Map();
    for (const [target, leastCost] of Object.entries(least)) {
      let [way, cost] = [start, 0];
      while (way.at(-1) !== target) {
        const path = [...way.slice(0, -1)].map((name) => `${name}_GEMS`);
        way += hop(routerAt(way.at(-1), adverts), `${target}_USER`, { path })[0];
        const link = way.slice(-2);
        cost += costs.get(link);
        expect(cost).toBeLessThanOrEqual(leastCost);
        expect(wayTo.get(link) ?? way).toBe(way);
        wayTo.set(link, way);
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
