import { type Levels, ownerOf, prefixOf } from '../swim/index.js';
import { type Border, passes } from './border.js';
import { isReport, type Journey, type Travelling } from './destination.js';
import { costOf, firstHops, type PathRules } from './paths.js';
import { allows } from './topic-pattern.js';
import type { Attachment, Topology } from './topology.js';

/** How often a copy may be handed back to a node on its path. */
const MAX_TURNS = 3;

export type NextHop =
  | { kind: 'local' }
  | { kind: 'neighbour'; id: string }
  /** Its Edge, or an Edge of its prefix, is known but out of reach. It waits as long as its ttl allows. */
  | { kind: 'wait'; name: string }
  /** Nobody is known to serve it. It waits a minute. */
  | { kind: 'unrouted' }
  | { kind: 'fail'; reason: 'unknown-recipient' | 'routing-loop' | 'no-route' };

export type ServiceHop = { kind: 'neighbour'; id: string } | { kind: 'unknown' } | { kind: 'unreachable' };

export interface ServiceCall {
  /** The caller. */
  source: string;
  /** The nodes that the request has passed. */
  path: readonly string[];
  /** The neighbours that this node has tried for it. */
  failed: readonly string[];
}

/** The node that routes. */
export interface Standpoint {
  id: string;
  serves: readonly string[];
  participants: { has(name: string): boolean };
  /** The active one first, then in order of preference. */
  uplinks: readonly { id: string; export: readonly Levels[] }[];
  neighbours: readonly { id: string; httpUrls: readonly URL[]; gate?: Border['gate']; foreign?: unknown }[];
  /** From a participant, an Edge or a prefix to a peer. */
  routes: ReadonlyMap<string, string>;
}

/** Decides where a copy goes next, from one state of the region. */
export class Router {
  private neighbours: Map<string, Standpoint['neighbours'][number]> | undefined;
  private readonly paths = new WeakMap<Journey, Map<string, ReadonlyMap<string, string>>>();

  constructor(
    private readonly self: Standpoint,
    readonly topology: Topology,
  ) {}

  nextHop(destination: Travelling): NextHop {
    const hop = this.ungatedHop(destination);
    if (hop.kind !== 'neighbour' || destination.kind !== 'mailbox') return hop;
    return passes(this.neighbour(hop.id)?.gate?.out, ownerOf(destination.to))
      ? hop
      : { kind: 'fail', reason: 'no-route' };
  }

  /** Whether this is the last node of ours on a copy's way, and so the one to suppress its duplicates. */
  isLastNode(destination: Travelling): boolean {
    const hop = this.nextHop(destination);
    if (hop.kind === 'neighbour') return Boolean(this.neighbour(hop.id)?.foreign);
    if (hop.kind === 'wait') return Boolean(this.neighbour(hop.name)?.foreign);
    return hop.kind === 'local';
  }

  private neighbour(id: string): Standpoint['neighbours'][number] | undefined {
    this.neighbours ??= new Map(this.self.neighbours.map((each) => [each.id, each]));
    return this.neighbours.get(id);
  }

  /** The first that applies: here, an attached child, a static route, the mesh, the uplink. */
  private ungatedHop(destination: Travelling): NextHop {
    const { kind, to, journey } = destination;
    if (journey.isLoop) return { kind: 'fail', reason: 'routing-loop' };
    if (journey.isBarred) return { kind: 'fail', reason: 'no-route' };
    if (kind === 'uplink') return this.upward(journey) ?? { kind: 'unrouted' };
    const name = kind === 'mailbox' ? ownerOf(to) : to;
    if (kind === 'mailbox' && this.self.participants.has(name)) return { kind: 'local' };

    const edgeId = kind === 'mailbox' ? this.topology.edgeOf(name) : name;
    const edge = edgeId === undefined ? undefined : this.topology.edges.get(edgeId);
    if (edge?.gateway === this.self.id && edge.branch.isAttached) return this.downward(edge, destination);
    const fixed = this.staticRoute([name, edgeId ?? name, prefixOf(name)], journey);
    if (fixed?.kind === 'neighbour') return fixed;
    if (edge) return this.across(edge, destination);
    if (fixed) return fixed;
    if (kind === 'edge') return { kind: 'unrouted' };
    return this.upward(journey) ?? this.withNoEdge(prefixOf(name));
  }

  /** A name is unknown only once all who might have it have advertised without it. */
  private withNoEdge(prefix: string): NextHop {
    const state = this.topology.stateOf(prefix);
    if (state === 'unheard') return { kind: 'wait', name: prefix };
    if (this.topology.hasUnheardPeer) return { kind: 'unrouted' };
    if (state === 'heard' || this.self.serves.includes(prefix)) return { kind: 'fail', reason: 'unknown-recipient' };
    return { kind: 'unrouted' };
  }

  /** Where a publication goes from here, beside local subscriptions. With recipients, only their Edges count. */
  spread(journey: Journey, topic: Levels, recipients: readonly string[] | undefined, isRetained = false): Travelling[] {
    const holders = recipients?.map((name) => this.topology.edgeOf(name));
    const isFromGateway = this.topology.edges.get(journey.path.at(-1) ?? '')?.branch.isGateway;
    // A retained value goes wherever the contracts allow, so that a later read finds it.
    const destinations: Travelling[] = (isRetained ? this.topology.offered(topic) : this.topology.interestedIn(topic))
      .filter(({ branch }) => !journey.path.includes(branch.id) && (!holders || holders.includes(branch.id)))
      .filter(
        ({ branch }) =>
          branch.id !== this.self.id && !(isFromGateway && branch.isGateway && !allows(branch.hears, topic)),
      )
      .filter((edge) => takes(edge, topic) && this.hopsFor({ journey, isHopeful: true }).has(edge.gateway))
      .map(({ branch }) => ({ kind: 'edge', to: branch.id, journey }));
    const isAllHere = recipients?.every((name) => this.self.participants.has(name) || this.topology.holderOf(name));
    const upward = isAllHere ? undefined : this.upward(journey);
    if (upward) destinations.push({ kind: 'uplink', to: upward.id, journey });
    return destinations;
  }

  /** Where an HTTP request for another Edge's service goes next (§2.6.4). It cannot wait, so it takes what is up now. */
  serviceHop(service: string, { source, path, failed }: ServiceCall): ServiceHop {
    const { self, topology } = this;
    const avoid = [...path, ...failed];
    const firstUsable = (...ids: (string | undefined)[]): ServiceHop => {
      const id = ids.find((each = '') => {
        const neighbour = this.neighbour(each);
        return neighbour?.httpUrls.length && !avoid.includes(each) && passes(neighbour.gate?.out, service);
      });
      return id ? { kind: 'neighbour', id } : { kind: 'unreachable' };
    };
    const edge = topology.edges.get(topology.holderOf(service) ?? '');
    if (!edge) {
      const uplinks = self.uplinks.map(({ id }) => id);
      return uplinks.length === 0 || uplinks.some((id) => path.includes(id))
        ? { kind: 'unknown' }
        : firstUsable(...uplinks);
    }
    const { gateway, branch } = edge;
    if (gateway === self.id) return firstUsable(branch.id);
    const journey = { source, path, turns: 0, isLoop: false };
    const fixed = this.staticRoute([branch.id, ...branch.prefixes], journey);
    const computed = firstHops(topology.adverts, self.id, { journey, avoid: path, notFirst: failed, isHttp: true }).get(
      gateway,
    );
    return firstUsable(fixed?.kind === 'neighbour' ? fixed.id : undefined, computed);
  }

  private upward({ path, topic }: Journey): { kind: 'neighbour'; id: string } | undefined {
    const { uplinks } = this.self;
    if (uplinks.some(({ id }) => path.includes(id))) return undefined;
    const uplink = uplinks.find((each) => !topic || allows(each.export, topic));
    return uplink && { kind: 'neighbour', id: uplink.id };
  }

  private downward(edge: Attachment, destination: Travelling): NextHop {
    const { id } = edge.branch;
    const { path, topic } = destination.journey;
    // A child sends up what is for a node below it that it has not heard from yet. That is handed back.
    if (path.includes(id)) return topic ? { kind: 'fail', reason: 'routing-loop' } : handBack(id, destination);
    return !topic || takes(edge, topic) ? { kind: 'neighbour', id } : { kind: 'wait', name: id };
  }

  private across({ gateway, branch, isOnlyHome }: Attachment, destination: Travelling): NextHop {
    const { journey } = destination;
    const wait = { kind: 'wait', name: branch.id } as const;
    if (gateway === this.self.id) return wait;
    const onward = this.hopsFor({ journey, avoid: journey.path }).get(gateway);
    // An absent Edge with a second Gateway may come back at either, so its copies stay where they are.
    if (onward) return branch.isAttached || isOnlyHome ? { kind: 'neighbour', id: onward } : wait;
    const back = branch.isAttached ? this.hopsFor({ journey }).get(gateway) : undefined;
    if (!back) {
      // Its Edge has moved to a Gateway that no link may carry it to, so waiting for a link is in vain.
      const isBarred = branch.isAttached && !this.hopsFor({ journey, isHopeful: true }).has(gateway);
      return isBarred ? { kind: 'unrouted' } : wait;
    }
    return handBack(back, destination);
  }

  /** A static route holds while its link is up and allows the message. Otherwise a computed route may stand in. */
  private staticRoute(names: readonly string[], journey: Journey): NextHop | undefined {
    const id = names.map((name) => this.self.routes.get(name)).find(Boolean);
    const link = this.topology.own.links.find(({ to }) => to === id);
    // A copy that was handed back has already met the end of its static route.
    if (!link || journey.turns > 0 || journey.path.includes(link.to)) return undefined;
    const isUsable = costOf(this.topology.adverts, this.self.id, link, { journey }) !== undefined;
    return isUsable ? { kind: 'neighbour', id: link.to } : { kind: 'wait', name: link.to };
  }

  /** Remembered for each journey, whose destinations share them. `avoid` is the journey's path or nothing. */
  private hopsFor(rules: PathRules & { journey: Journey }): ReadonlyMap<string, string> {
    const known = this.paths.get(rules.journey) ?? new Map();
    const key = `${Boolean(rules.avoid)} ${rules.isHopeful}`;
    if (!known.has(key)) known.set(key, firstHops(this.topology.adverts, this.self.id, rules));
    this.paths.set(rules.journey, known);
    return known.get(key);
  }
}

function handBack(id: string, destination: Travelling): NextHop {
  if (destination.journey.turns < MAX_TURNS) return { kind: 'neighbour', id };
  // Nobody is told when a report fails, so one that has used up its turns waits for a way on.
  return isReport(destination)
    ? { kind: 'wait', name: ownerOf(destination.to) }
    : { kind: 'fail', reason: 'routing-loop' };
}

function takes({ branch }: Attachment, topic: Levels): boolean {
  return allows(branch.export, topic) && allows(branch.import, topic);
}
