import { type Levels, prefixOf } from '../swim/index.js';
import type { Advert, Branch } from './advert.js';
import { firstHops } from './paths.js';
import { TopicTree } from './topic-tree.js';

/** An Edge, at the Gateway where it is now or was last. */
export interface Attachment {
  gateway: string;
  branch: Branch;
  /** No other Gateway lists it. */
  isOnlyHome: boolean;
}

/** Who is where, as a set of adverts tells it. It never changes: new adverts make a new one. */
export class Topology {
  /** Of the Gateways that configured links lead to, whether those are up or not. */
  readonly adverts: ReadonlyMap<string, Advert>;
  readonly edges = new Map<string, Attachment>();
  /** A configured peer has never been reached, and it may have an Edge of any prefix. */
  hasUnheardPeer = false;
  private readonly holders = new Map<string, string>();
  private readonly prefixes = new Map<string, 'heard' | 'unheard'>();
  private readonly trees: { interest?: TopicTree<Attachment>; export?: TopicTree<Attachment> } = {};

  constructor(
    readonly own: Advert,
    learned: Iterable<Advert>,
  ) {
    const all = new Map([...learned, own].map((advert) => [advert.origin, advert]));
    const known = firstHops(all, own.origin, { isHopeful: true });
    this.adverts = new Map([...all].filter(([origin]) => known.has(origin)));
    this.placeEdges(firstHops(all, own.origin, {}));

    for (const [id, { branch }] of [...this.edges].sort(([a], [b]) => (a < b ? 1 : -1))) {
      for (const name of [...branch.participants, ...branch.services, ...branch.opaque]) this.holders.set(name, id);
      for (const prefix of branch.prefixes) this.prefixes.getOrInsert(prefix, 'heard');
      for (const prefix of branch.unheard) this.prefixes.set(prefix, 'unheard');
    }
    // A peer that has never been reached may well have Edges of its own prefix.
    for (const { to, serves } of this.adverts.values().flatMap(({ links }) => links)) {
      if (all.has(to)) continue;
      for (const prefix of serves ?? [prefixOf(to)]) this.prefixes.set(prefix, 'unheard');
      if (!serves) this.hasUnheardPeer = true;
    }
  }

  /** The Edge of a participant or a service. Of two that claim it at the same moment, the lower name has it. */
  holderOf(name: string): string | undefined {
    return this.holders.get(name);
  }

  /** Where a message for a participant goes: to its Edge, or else to another vendor's broker that serves its prefix. */
  edgeOf(participant: string): string | undefined {
    return this.holders.get(participant) ?? this.holders.get(prefixOf(participant));
  }

  /** Whether every configured Edge of the prefix has advertised. Undefined if nobody serves it. */
  stateOf(prefix: string): 'heard' | 'unheard' | undefined {
    return this.prefixes.get(prefix);
  }

  interestedIn(topic: Levels): Attachment[] {
    return this.treeOf('interest').match(topic);
  }

  /** The Edges whose Gateway would give them the topic. */
  offered(topic: Levels): Attachment[] {
    return this.treeOf('export').match(topic);
  }

  private treeOf(key: 'interest' | 'export'): TopicTree<Attachment> {
    if (!this.trees[key]) {
      this.trees[key] = new TopicTree();
      for (const edge of this.edges.values()) for (const each of edge.branch[key]) this.trees[key].add(each, edge);
    }
    return this.trees[key];
  }

  /** A Gateway that died still says that its Edges are attached, so only one that can be reached is believed. */
  private placeEdges(reachable: ReadonlyMap<string, string>): void {
    const isLive = ({ gateway, branch }: Attachment) => Number(branch.isAttached && reachable.has(gateway));
    for (const { origin, branches } of this.adverts.values()) {
      for (const branch of branches) {
        const rival = this.edges.get(branch.id);
        const here = { gateway: origin, branch, isOnlyHome: !rival };
        if (!rival) {
          this.edges.set(branch.id, here);
          continue;
        }
        rival.isOnlyHome = false;
        const lead = isLive(here) - isLive(rival) || branch.version - rival.branch.version;
        if (lead > 0 || (lead === 0 && origin < rival.gateway)) this.edges.set(branch.id, here);
      }
    }
  }
}
