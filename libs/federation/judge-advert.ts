import type { NeighbourSettings, NodeSettings } from '../config/index.js';
import { type Advert, grantedPrefixes, limitClaims } from '../routing/index.js';
import { prefixOf } from '../swim/index.js';

/** The peer that an advert came from. */
export type Relay = Pick<NeighbourSettings, 'id' | 'serves'>;

export interface Judgement {
  /** What stands of it, if anything. */
  advert?: Advert;
  /** The refused ones, each as "claimant claim". */
  claims: string[];
}

/** Peers are trusted to relay honestly, within the registry and within `serves` where that is set. */
export function judgeAdvert({ role, registry, neighbours }: NodeSettings, from: Relay, given: Advert): Judgement {
  const { origin } = given;
  if (from.serves && origin !== from.id && !from.serves.includes(prefixOf(origin))) return { claims: [] };
  if (registry && role === 'gateway' && !registry.hasGateway(origin)) return { claims: [`${origin} ${origin}`] };
  const bounds = [from.serves, neighbours.find(({ id }) => id === origin)?.serves];
  const claims: string[] = [];
  const branches = given.branches.flatMap((branch) => {
    if (bounds.some((serves) => serves && !serves.includes(prefixOf(branch.id)))) {
      claims.push(`${origin} ${branch.id}`);
      return [];
    }
    const refused: string[] = [];
    const limited = [...bounds, registry && grantedPrefixes(branch.id, [], registry)].reduce(
      (kept, prefixes) => (prefixes ? limitClaims(kept, { prefixes, registry }, refused) : kept),
      branch,
    );
    claims.push(...refused.map((claim) => `${branch.id} ${claim}`));
    return [limited];
  });
  return { advert: { ...given, branches }, claims };
}
