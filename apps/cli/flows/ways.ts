import type { CheckedNode, Wire } from '../../../libs/config/index.js';
import {
  allows,
  type Journey,
  maySpeakFor,
  mounted,
  passes,
  sentAs,
  type Travelling,
} from '../../../libs/routing/index.js';
import { type Levels, outboxOf } from '../../../libs/swim/index.js';
import type { Routers } from './routers.js';

/** The nodes that something has passed, ending with the one where it is. */
export type Way = readonly CheckedNode[];

/**
 * Each node that a publication reaches if all are interested, with the name that it has there. `named` are the Edges
 * that a copy from a peer is for; without them, the node chooses.
 */
export function* topicWays(
  routers: Routers,
  source: string,
  way: Way,
  topic: Levels,
  named?: readonly string[],
): Generator<{ way: Way; topic: Levels }> {
  const node = way.at(-1)!;
  const router = routers.of(node);
  const journey = { ...journeyOf(source, way), topic };
  const destinations =
    named?.filter((to) => to !== node.settings.id).map((to): Travelling => ({ kind: 'edge', to, journey })) ??
    router.spread(journey, topic, undefined, true);
  const byHop = new Map<string, string[]>();
  for (const destination of destinations) {
    const hop = router.nextHop(destination);
    if (hop.kind === 'neighbour') byHop.getOrInsert(hop.id, []).push(destination.to);
  }
  for (const [id, edges] of byHop) {
    const wire = cross(routers, source, way, id);
    if (!wire) continue;
    const { to, near, far } = wire;
    const there = mounted(far.mount, [sentAs(near, topic)])[0]!;
    if (!allows(far.import, there)) continue;
    yield { way: [...way, to], topic: there };
    yield* topicWays(routers, source, [...way, to], there, near.kind === 'peer' ? edges : undefined);
  }
}

/** The way to a participant or to the path of a service, if there is one. */
export function wayTo(routers: Routers, source: string, way: Way, name: string): Way | undefined {
  const node = way.at(-1)!;
  const { participants, services } = node.settings;
  if (participants.has(name) || services.has(name)) return way;
  const journey = journeyOf(source, way);
  const hop = name.startsWith('/')
    ? routers.of(node).serviceHop(name, { ...journey, failed: [] })
    : routers.of(node).nextHop({ kind: 'mailbox', to: outboxOf(name), journey });
  const wire = hop.kind === 'neighbour' ? cross(routers, source, way, hop.id) : undefined;
  return wire && passes(wire.far.gate?.in, name) ? wayTo(routers, source, [...way, wire.to], name) : undefined;
}

function cross(routers: Routers, source: string, way: Way, id: string): Wire | undefined {
  const wire = routers.wire(way.at(-1)!, id);
  if (!wire || way.some(({ settings }) => settings.id === id)) return undefined;
  return maySpeakFor(wire.to.settings, wire.far, source) ? wire : undefined;
}

function journeyOf(source: string, way: Way): Journey {
  return { source, path: way.slice(0, -1).map(({ settings }) => settings.id), turns: 0, isLoop: false };
}
