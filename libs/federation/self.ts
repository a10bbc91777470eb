import type { NeighbourSettings, NodeSettings } from '../config/index.js';
import {
  type Advert,
  aggregate,
  type Branch,
  grantedPrefixes,
  limitClaims,
  mounted,
  overlaps,
  passes,
  type Reach,
  type Topology,
  widen,
} from '../routing/index.js';
import type { Levels } from '../swim/index.js';

/** For each Edge, which is room for some 30,000 patterns, and for all in one advert. */
const MAX_INTEREST_CHARACTERS = { each: 2 ** 21, all: 2 ** 24 };
const EVERYTHING: Levels[] = [['#']];
/** The parts of a reach that are empty until its node has advertised. */
const NOTHING = {
  version: 0,
  birth: 0,
  isGateway: false,
  opaque: [],
  unheard: [],
  participants: [],
  services: [],
  interest: [],
};

/** What changes while a node runs. */
export interface Status {
  /** The peers that can be sent to, and the children that have this node as their active uplink. */
  up: ReadonlySet<string>;
  activeUplink: string | undefined;
  subscribed: readonly Levels[];
}

/** This node's links and children, as it tells the mesh. `refused` gains each claim of a child that does not stand. */
export function describeSelf(
  settings: NodeSettings,
  { up, subscribed }: Status,
  reaches: ReadonlyMap<string, Reach>,
  topology: Topology,
  refused: string[],
): Pick<Advert, 'links' | 'branches'> {
  const { id: ownId, role, registry, participants, services } = settings;
  const maxCharacters = Math.min(
    MAX_INTEREST_CHARACTERS.each,
    MAX_INTEREST_CHARACTERS.all / settings.neighbours.length,
  );
  const branchOf = (child: NeighbourSettings): Branch => {
    const { id, mount, hears, gate } = child;
    const prefixes = grantedPrefixes(id, child.serves, registry);
    const given = (!child.foreign && reaches.get(id)) || presumedReach(child, prefixes);
    const claims: string[] = [];
    const isTaken = (name: string) =>
      participants.has(name) || services.has(name) || (topology.holderOf(name) ?? id) !== id;
    const reach = limitClaims(throughGates(given, [gate?.out]), { prefixes, registry, isTaken }, claims);
    if (up.has(id)) refused.push(...claims.map((claim) => `${id} ${claim}`));
    // The child's patterns under the names that this node uses.
    const here = (patterns: Levels[]) => (mount ? [...mounted(mount, patterns), ...within(hears, patterns)] : patterns);
    const standing = role === 'gateway' ? settings.interest : [];
    const interest = standing.length > 0 ? aggregate([...here(reach.interest), ...standing]) : here(reach.interest);
    // Under a mount a pattern may have more levels than an advert allows. The child enforces its own import exactly.
    const contract = { import: widen(here(reach.import), Infinity), export: child.export, hears };
    return {
      ...reach,
      ...contract,
      id,
      isAttached: up.has(id),
      interest: within(child.export, widen(interest, maxCharacters)),
    };
  };
  const ofKind = (kind: NeighbourSettings['kind']) => settings.neighbours.filter((each) => each.kind === kind);
  const peers = ofKind('peer');
  const branches = ofKind('child').map(branchOf);
  // An Edge that is linked straight to another is its own branch.
  if (role === 'edge' && peers.length > 0) {
    const own = { ...NOTHING, ...describeReach(settings, peers, subscribed, []) };
    branches.push({ ...own, id: ownId, isAttached: true, export: EVERYTHING, hears: [] });
  }
  const links = peers.map((peer) => {
    const { id, cost, serves, httpUrls } = peer;
    return {
      to: id,
      cost,
      isUp: up.has(id),
      hasHttp: httpUrls.length > 0,
      export: peer.export,
      import: peer.import,
      serves,
    };
  });
  return { links, branches };
}

/** For a child that has not advertised. Another vendor's broker never does, so its config says it all. */
function presumedReach({ foreign, serves, export: exported }: NeighbourSettings, prefixes: string[]): Reach {
  const reach = { ...NOTHING, prefixes, import: EVERYTHING };
  if (foreign) return { ...reach, opaque: serves ?? prefixes, interest: exported };
  // Until a child has said that it is an Edge, it gets no more of another Gateway's topics than a Gateway would.
  return { ...reach, isGateway: true, unheard: prefixes };
}

/** This node and all below it, as far as these links let anything in. */
export function describeReach(
  settings: NodeSettings,
  links: readonly NeighbourSettings[],
  subscribed: readonly Levels[],
  branches: readonly Branch[],
): Omit<Reach, 'version' | 'birth'> {
  const below = branches.filter(({ id }) => id !== settings.id);
  const gather = (own: Iterable<string>, key: 'prefixes' | 'opaque' | 'unheard' | 'participants' | 'services') => [
    ...new Set([...own, ...below.flatMap((branch) => branch[key])]),
  ];
  const imported = links.flatMap((link) => link.import);
  const interest = [...subscribed, ...settings.interest, ...below.flatMap((branch) => branch.interest)];
  const reach = {
    isGateway: settings.role === 'gateway',
    prefixes: gather(settings.serves, 'prefixes'),
    opaque: gather([], 'opaque'),
    unheard: gather([], 'unheard'),
    participants: gather(settings.participants.keys(), 'participants'),
    services: gather(settings.services.keys(), 'services'),
    interest: widen(aggregate(within(imported, interest)), MAX_INTEREST_CHARACTERS.each),
    import: imported,
  };
  return throughGates(
    reach,
    links.map(({ gate }) => gate?.in),
  );
}

/** What cannot be reached through any of the gates is not spoken of, so aircraft of one type may share their names. */
function throughGates<T extends Omit<Reach, 'version' | 'birth'>>(
  reach: T,
  gates: (readonly string[] | undefined)[],
): T {
  if (gates.includes(undefined)) return reach;
  const named = gates.flatMap((gate) => gate ?? []);
  const open = (names: string[]) => names.filter((name) => passes(named, name));
  const shut = named.length === 0 && { prefixes: [], opaque: [], unheard: [] };
  return { ...reach, ...shut, participants: open(reach.participants), services: open(reach.services) };
}

/** Interest that a contract rules out is nobody else's business. */
function within(contract: readonly Levels[], interest: readonly Levels[]): Levels[] {
  return interest.filter((pattern) => contract.some((allowed) => overlaps(allowed, pattern)));
}
