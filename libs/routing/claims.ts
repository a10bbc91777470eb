import { isIdentifier, prefixOf, type Registry } from '../swim/index.js';
import type { Reach } from './advert.js';
import { speaksFor } from './paths.js';
import type { Topology } from './topology.js';

/** Of each kind in one reach, since each becomes a line in the log. */
const MAX_REPORTED_CLAIMS = 100;

/** The prefixes that a child may claim and speak for: that of its id, and what the config or the registry adds. */
export function grantedPrefixes(id: string, serves: readonly string[] = [], registry?: Registry): string[] {
  return [...new Set([prefixOf(id), ...serves, ...(registry?.grants(id) ?? [])])];
}

interface Speaker {
  id: string;
  kind: string;
  serves?: readonly string[];
}

/** Undefined is all: an uplink or a peer with no `serves` is trusted to relay honestly. */
export function prefixesSpokenFor({ id, kind, serves }: Speaker, registry?: Registry): readonly string[] | undefined {
  return kind === 'child' ? grantedPrefixes(id, serves, registry) : serves;
}

/** Whether the config lets a neighbour use this name. */
export function maySpeakFor({ registry }: { registry?: Registry }, from: Speaker, source: string): boolean {
  return speaksFor(from.id, prefixesSpokenFor(from, registry), source);
}

/** Whether it may hand over a message or a request in this name now. A child may not for another Edge's participant. */
export function mayHandOver(
  settings: { registry?: Registry },
  topology: Topology,
  from: Speaker,
  source: string,
): boolean {
  const holder = from.kind === 'child' ? topology.holderOf(source) : undefined;
  return isIdentifier(source) && maySpeakFor(settings, from, source) && (holder ?? from.id) === from.id;
}

interface ClaimRules {
  prefixes: readonly string[];
  registry: Registry | undefined;
  /** Whether another node holds this participant or service. */
  isTaken?(name: string): boolean;
}

/** A reach with only the claims that stand. `refused` gains the others. */
export function limitClaims<T extends Reach>(
  reach: T,
  { prefixes, registry, isTaken }: ClaimRules,
  refused: string[],
): T {
  const keep = (claims: string[], isAllowed: (claim: string) => boolean) => {
    refused.push(...claims.filter((claim) => !isAllowed(claim)).slice(0, MAX_REPORTED_CLAIMS));
    return claims.filter(isAllowed);
  };
  return {
    ...reach,
    prefixes: keep(reach.prefixes, (prefix) => prefixes.includes(prefix)),
    opaque: reach.opaque.filter((prefix) => prefixes.includes(prefix)),
    unheard: reach.unheard.filter((prefix) => prefixes.includes(prefix)),
    participants: keep(reach.participants, (name) => prefixes.includes(prefixOf(name)) && !isTaken?.(name)),
    services: keep(reach.services, (path) => !registry?.serviceProblem(path, prefixes) && !isTaken?.(path)),
  };
}
