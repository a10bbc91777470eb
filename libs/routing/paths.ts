import { prefixOf } from '../swim/index.js';
import type { Advert, LinkState } from './advert.js';
import type { Journey } from './destination.js';
import { allows } from './topic-pattern.js';

/** Whether a neighbour that is held to some prefixes may hand over a message from this source. */
export function speaksFor(neighbour: string, prefixes: readonly string[] | undefined, source: string): boolean {
  return !prefixes || source === neighbour || prefixes.includes(prefixOf(source));
}

export interface PathRules {
  /** Only links that would carry this message. */
  journey?: Journey;
  avoid?: readonly string[];
  /** Neighbours that may be passed, but not as the first hop. */
  notFirst?: readonly string[];
  /** Links that are down count too. */
  isHopeful?: boolean;
  /** Only links that pass HTTP requests. */
  isHttp?: boolean;
}

/**
 * The first hop of the least-cost path to each Gateway that can be reached; `start` maps to itself.
 * Ties go to the first hop with the lowest name, so paths that have parted never share a link again.
 */
export function firstHops(adverts: ReadonlyMap<string, Advert>, start: string, rules: PathRules): Map<string, string> {
  const settled = new Map<string, string>();
  const frontier = new Map([[start, { cost: 0, hop: start }]]);
  while (frontier.size > 0) {
    const [node, { cost, hop }] = [...frontier].reduce((best, each) => (each[1].cost < best[1].cost ? each : best));
    frontier.delete(node);
    settled.set(node, hop);
    for (const link of adverts.get(node)?.links ?? []) {
      if (settled.has(link.to) || rules.avoid?.includes(link.to)) continue;
      if (node === start && rules.notFirst?.includes(link.to)) continue;
      const linkCost = costOf(adverts, node, link, rules);
      if (linkCost === undefined) continue;
      const found = { cost: cost + linkCost, hop: node === start ? link.to : hop };
      const known = frontier.get(link.to);
      if (!known || found.cost < known.cost || (found.cost === known.cost && found.hop < known.hop)) {
        frontier.set(link.to, found);
      }
    }
  }
  return settled;
}

/** Undefined if the link cannot be used. Both ends must list it and agree; the dearer end sets the cost. */
export function costOf(
  adverts: ReadonlyMap<string, Advert>,
  from: string,
  link: LinkState,
  { journey, isHopeful, isHttp }: PathRules,
): number | undefined {
  const back = adverts.get(link.to)?.links.find(({ to }) => to === from);
  if (!back || !(link.isUp || isHopeful) || (isHttp && !link.hasHttp)) return undefined;
  if (journey && !speaksFor(from, back.serves, journey.source)) return undefined;
  if (journey?.topic && !(allows(link.export, journey.topic) && allows(back.import, journey.topic))) return undefined;
  return Math.max(link.cost, back.cost);
}
