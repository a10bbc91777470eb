import { expect, test } from 'vitest';
import { Atlas } from '../../libs/federation/atlas.js';
import { Documents } from '../../libs/journal/documents.js';
import { Registry } from '../../libs/swim/index.js';
import { settingsOf } from '../simulation/settings.js';
import { VirtualClock } from '../support/virtual-clock.js';

const ALL = [['#']];

function advert(origin, neighbours, branches = []) {
  const links = neighbours.map((to) => ({ to, cost: 1, isUp: true, hasHttp: false, export: ALL, import: ALL }));
  return { origin, sequence: 1, links, branches };
}

function branch(id, participants) {
  const lists = { opaque: [], unheard: [], services: [], interest: [], import: ALL, export: ALL, hears: ALL };
  return { ...lists, id, version: 1, birth: 1, isGateway: false, isAttached: true, prefixes: ['VT'], participants };
}

/** RJ_GEMS with these peers, and a registry of these prefixes, of which VT_EEMS may also serve those in `lent`. */
function settings(peers, prefixes, lent = []) {
  const entry = (prefix) => [prefix, { gateways: [`${prefix}_GEMS`], edges: lent.includes(prefix) ? ['VT_EEMS'] : [] }];
  const config = { id: 'RJ_GEMS', role: 'gateway', peers: Object.fromEntries(peers.map((id) => [id, {}])) };
  return { ...settingsOf(config), registry: new Registry(new Map(['RJ', ...prefixes].map(entry))) };
}

function gateway(first) {
  const documents = new Documents({ now() {} });
  const node = {
    start(given) {
      node.alerts = [];
      node.atlas = new Atlas(given, documents, new VirtualClock(), { error: ({ claim }) => node.alerts.push(claim) });
    },
    redraw: () => node.atlas.redraw({ up: new Set(), activeUplink: undefined, subscribed: [] }),
    hear(...adverts) {
      for (const each of adverts) node.atlas.learnAdvert(first.neighbours[0], each);
      node.redraw();
    },
    reload(given) {
      node.atlas.settings = given;
      node.atlas.reconsider();
      node.redraw();
    },
    knownOf: (id) => node.atlas.adverts().find(({ origin }) => origin === id),
  };
  node.start(first);
  return node;
}

function withCutAdvert() {
  const node = gateway(settings(['WS_GEMS', 'VT_GEMS'], ['WS', 'VT']));
  node.hear(advert('VT_GEMS', ['RJ_GEMS'], [{ ...branch('VT_EEMS', ['VL_LAO']), prefixes: ['VT', 'VL'] }]));
  expect(node.knownOf('VT_GEMS').branches[0].participants).toEqual([]);
  return node;
}

const WIDE = [['WS', 'VT', 'VL'], ['VL']];

test('a cut advert is judged again although the peer that brought it has been removed', () => {
  const node = withCutAdvert();
  node.reload(settings(['VT_GEMS'], ['WS', 'VT']));
  expect(node.atlas.refusedClaims).toContain('VT_EEMS VL_LAO');
  node.reload(settings(['VT_GEMS'], ...WIDE));
  expect(node.knownOf('VT_GEMS').branches[0].participants).toEqual(['VL_LAO']);
});

test('a start with a registry that allows a cut advert restores it, with no alert, whatever came between', () => {
  const node = withCutAdvert();
  node.reload(settings(['WS_GEMS', 'VT_GEMS'], ['WS']));
  node.start(settings(['WS_GEMS', 'VT_GEMS'], ...WIDE));
  expect(node.knownOf('VT_GEMS').branches[0].participants).toEqual(['VL_LAO']);
  expect(node.alerts).toEqual([]);
});

test('a stranger is remembered behind a Gateway that is itself behind a stranger', () => {
  const node = gateway(settings(['WS_GEMS'], ['WS', 'VT']));
  const line = ['RJ', 'WS', 'VV', 'VT', 'VL'].map((prefix) => `${prefix}_GEMS`);
  node.hear(...line.slice(1).map((id, at) => advert(id, [line[at], ...line.slice(at + 2, at + 3)])));
  node.reload(settings(['WS_GEMS'], ['WS', 'VV', 'VT', 'VL']));
  expect([...node.atlas.router.topology.adverts.keys()].sort()).toEqual(line.sort());
});

test('an advert may have more refused claims than a call takes arguments', () => {
  const node = gateway(settings(['VT_GEMS'], ['VT']));
  const names = Array.from({ length: 100 }, (_, index) => `VL_USER${index}`);
  const branches = Array.from({ length: 2000 }, (_, index) => branch(`VT_EEMS${index}`, names));
  node.hear(advert('VT_GEMS', ['RJ_GEMS'], branches));
  expect(node.atlas.refusedClaims.size).toBe(200_000);
});

test('a retired Gateway raises no alert at later reloads and starts', () => {
  const node = withCutAdvert();
  node.alerts = [];
  node.reload(settings(['WS_GEMS'], ['WS']));
  expect(node.alerts).toEqual([]);
  node.start(settings(['WS_GEMS'], ['WS']));
  expect(node.alerts).toEqual([]);
});
