import type { CheckedNode, NeighbourSettings, Wire, Wiring } from '../../../libs/config/index.js';
import { describeReach, describeSelf } from '../../../libs/federation/index.js';
import { type Advert, type Reach, Router, Topology } from '../../../libs/routing/index.js';

/** The routers that the nodes have when all links are up, and each uses its uplink number `choice`, or its last. */
export class Routers {
  private readonly adverts = new Map<CheckedNode, Advert>();
  private readonly routers = new Map<CheckedNode, Router>();
  private readonly wires = new Map<CheckedNode, Map<string, Wire>>();

  constructor(
    readonly wiring: Wiring,
    private readonly choice: number,
  ) {
    for (const node of wiring.nodes) {
      this.wires.set(node, new Map(wiring.wiresOf(node).map((wire) => [wire.near.id, wire])));
    }
    for (const mesh of wiring.meshes()) {
      const adverts = mesh.map((node) => this.advertOf(node));
      for (const node of mesh) {
        const topology = new Topology(this.advertOf(node), adverts);
        this.routers.set(node, new Router({ ...node.settings, uplinks: this.uplinksOf(node) }, topology));
      }
    }
  }

  of(node: CheckedNode): Router {
    return this.routers.get(node)!;
  }

  wire(from: CheckedNode, to: string): Wire | undefined {
    return this.wires.get(from)?.get(to);
  }

  /** The one in use comes first. */
  private uplinksOf({ settings }: CheckedNode): NeighbourSettings[] {
    const uplinks = settings.neighbours.filter(({ kind }) => kind === 'uplink');
    return [...uplinks.splice(Math.min(this.choice, uplinks.length - 1), 1), ...uplinks];
  }

  private advertOf(node: CheckedNode): Advert {
    const known = this.adverts.get(node);
    if (known) return known;
    const blank = { origin: node.settings.id, sequence: 0, links: [], branches: [] };
    // A blank stands in while the children's are made, since uplinks may run in a circle.
    this.adverts.set(node, blank);
    const up = new Set<string>();
    const reaches = new Map<string, Reach>();
    for (const { to, near, far } of this.wiring.wiresOf(node)) {
      if (near.kind === 'peer' || this.uplinksOf(to)[0] === far) up.add(near.id);
      if (near.kind !== 'child') continue;
      reaches.set(near.id, {
        ...describeReach(to.settings, [far], [], this.advertOf(to).branches),
        version: 1,
        birth: 1,
      });
    }
    const status = { up, activeUplink: undefined, subscribed: [] };
    const advert = { ...blank, ...describeSelf(node.settings, status, reaches, new Topology(blank, []), []) };
    this.adverts.set(node, advert);
    return advert;
  }
}
