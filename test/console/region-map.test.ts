import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MapGeometry } from '../../dist/apps/console/map-geometry.js';
import { RegionMemory } from '../../dist/apps/console/region-graph.js';
import { layOut } from '../../dist/apps/console/region-layout.js';
import { range } from '../node/traffic.js';

const end = (neighbour, kind, fields = {}) => ({
  ...{ neighbour, kind, state: 'up', isForeign: false, sent: 0, received: 0, waiting: 0 },
  ...fields,
});
const report = (node, links, now = 0) => ({ node, role: 'gateway', serves: [], now, links });
const viewOf = (nodes, node = nodes[0].node) => ({ node, nodes, unreached: [] });
const graphOf = (nodes, before = undefined) => new RegionMemory().graphOf(viewOf(nodes), before && viewOf(before));

/** A ring of Gateways, each with that many children. */
function ring(childCounts) {
  const gateway = (index) => `G${(index + childCounts.length) % childCounts.length}_GEMS`;
  return childCounts.flatMap((count, index) => {
    const children = range(count).map((child) => `G${index}_E${child}`);
    const peers = [...new Set([gateway(index - 1), gateway(index + 1)])].filter((id) => id !== gateway(index));
    return [
      report(gateway(index), [...peers.map((id) => end(id, 'peer')), ...children.map((id) => end(id, 'child'))]),
      ...children.map((id) => report(id, [end(gateway(index), 'uplink')])),
    ];
  });
}

describe('links', () => {
  test('have a rate each way, by the clock of the node that counted', () => {
    const at = (now, sent, received) => [report('RJ_EEMS', [end('RJ_GEMS', 'uplink', { sent, received })], now)];
    expect(graphOf(at(5000, 140, 12), at(1000, 100, 10)).links[0].rates).toEqual([10, 0.5]);
    expect(graphOf(at(5000, 3, 1), at(1000, 100, 10)).links[0].rates).toEqual([undefined, undefined]);
  });

  test.each([
    ['up', 'up', 'up'],
    ['up', 'down', 'down'],
    ['standby', 'down', 'standby'],
  ])('that the child calls %s and the parent %s are %s', (child, parent, state) => {
    const { links } = graphOf([
      report('RJ_EEMS', [end('RJ_GEMS', 'uplink', { state: child, waiting: 2 })]),
      report('RJ_GEMS', [end('RJ_EEMS', 'child', { state: parent, waiting: 3 })]),
    ]);
    expect(links).toMatchObject([{ ends: ['RJ_EEMS', 'RJ_GEMS'], state, waiting: 5 }]);
  });

  test('to another vendor’s broker do not make it a silent node', () => {
    const { nodes } = graphOf([report('RJ_GEMS', [end('VV_GEMS', 'peer', { isForeign: true })])]);
    expect(nodes.get('VV_GEMS').state).toBe('foreign');
  });
});

describe('the layout', () => {
  test('stays as it is behind a cut, and drops a node that no link names any more', () => {
    const memory = new RegionMemory();
    const whole = ring([1, 1]);
    const before = layOut(memory.graphOf(viewOf(whole)));
    const cut = memory.graphOf(viewOf(whole.slice(0, 2)));
    expect(layOut(cut)).toEqual(before);
    expect(cut.nodes.get('G1_E0').state).toBe('silent');
    expect(cut.links.find(({ ends }) => ends[0] === 'G1_E0').state).toBe('unknown');
    expect([...memory.graphOf(viewOf(ring([1]))).nodes.keys()]).toEqual(['G0_E0', 'G0_GEMS']);
  });

  test('folds 500 children into one box, but for the console’s own node', () => {
    const { nodes, folds } = layOut(new RegionMemory().graphOf(viewOf(ring([500, 1]), 'G0_E77')));
    expect([...nodes.keys()].sort()).toEqual(['G0_E77', 'G0_GEMS', 'G1_E0', 'G1_GEMS']);
    expect(folds.get('G0_GEMS').children.size).toBe(499);
  });

  test('places uplinks that run in a circle', () => {
    const circle = [report('RJ_A', [end('RJ_B', 'uplink')]), report('RJ_B', [end('RJ_A', 'uplink')])];
    expect(layOut(graphOf(circle)).nodes.size).toBe(2);
  });

  test('of up to 40 Gateways has every node, no overlap, and no regard for the order of answers', async () => {
    const childCounts = fc.array(fc.constantFrom(0, 1, 1, 1, 2, 3, 6, 50), {
      minLength: 1,
      maxLength: 40,
      size: 'max',
    });
    const holds = (counts) => {
      const reports = ring(counts);
      const layout = layOut(graphOf(reports));
      expect(layOut(new RegionMemory().graphOf(viewOf(reports.toReversed(), 'G0_GEMS')))).toEqual(layout);
      const folded = [...layout.folds.values()].flatMap(({ children }) => [...children]);
      expect([...layout.nodes.keys(), ...folded].sort()).toEqual(reports.map(({ node }) => node).sort());
      expect(layout.rows).toBeLessThanOrEqual(20);

      const geometry = new MapGeometry(layout);
      const centres = [...layout.nodes.values(), ...layout.folds.values()].map((place) => geometry.centreOf(place));
      const overlap = (a, b) => Math.abs(a.x - b.x) < geometry.boxWidth && Math.abs(a.y - b.y) < geometry.boxHeight;
      expect(centres.filter((a) => centres.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    };
    await fc.assert(fc.property(childCounts, holds), { seed: 1, numRuns: 60 });
  });
});
