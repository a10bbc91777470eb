import { dirname, resolve } from 'node:path';
import type { ConfigFile } from './config-file.js';
import type { NeighbourSettings, NodeSettings } from './settings.js';

export interface CheckedNode {
  file: ConfigFile;
  settings: NodeSettings;
}

/** A link whose two ends are both among the files. `near` is this node's entry, and `far` the other's. */
export interface Wire {
  to: CheckedNode;
  near: NeighbourSettings;
  far: NeighbourSettings;
}

export const OPPOSITES = { uplink: 'child', child: 'uplink', peer: 'peer' } as const;

/** Which of a set of config files are the two ends of each link. */
export class Wiring {
  /** Under its id, and under its id with its folder. */
  private readonly named = new Map<string, CheckedNode[]>();
  private readonly links = new Map<CheckedNode, Map<string, NeighbourSettings>>();
  private readonly wires = new Map<CheckedNode, Wire[]>();

  constructor(readonly nodes: readonly CheckedNode[]) {
    for (const node of nodes) {
      const { id, neighbours } = node.settings;
      for (const key of [id, `${id} ${folderOf(node)}`]) this.named.getOrInsert(key, []).push(node);
      this.links.set(node, new Map(neighbours.map((link) => [link.id, link])));
    }
  }

  /** Unrelated regions reuse ids, so a file counts only if it is in the same folder, or one end dials the other. */
  otherEnds(node: CheckedNode, link: NeighbourSettings): CheckedNode[] {
    const dials = (from: CheckedNode, { settings }: CheckedNode) =>
      this.linkOf(from, settings.id)?.urls.some((url) => settings.listen.some((at) => reaches(url, at)));
    return (
      this.named.get(`${link.id} ${folderOf(node)}`) ??
      (this.named.get(link.id) ?? []).filter((other) => dials(node, other) || dials(other, node))
    );
  }

  linkOf(node: CheckedNode, id: string): NeighbourSettings | undefined {
    return this.links.get(node)?.get(id);
  }

  wiresOf(node: CheckedNode): Wire[] {
    return this.wires.getOrInsertComputed(node, () =>
      node.settings.neighbours.flatMap((near) =>
        this.otherEnds(node, near).flatMap((to) => {
          const far = this.linkOf(to, node.settings.id);
          return far?.kind === OPPOSITES[near.kind] ? { to, near, far } : [];
        }),
      ),
    );
  }

  /** The node, and all that the chosen wires lead to from there. */
  around(start: CheckedNode, isFollowed: (wire: Wire) => boolean): Set<CheckedNode> {
    const found = new Set([start]);
    for (const node of found) for (const wire of this.wiresOf(node)) if (isFollowed(wire)) found.add(wire.to);
    return found;
  }

  /** The nodes in groups of peers. One with no peers is a group of its own. */
  meshes(): CheckedNode[][] {
    const left = new Set(this.nodes);
    const meshes: CheckedNode[][] = [];
    for (const node of left) {
      meshes.push([...this.around(node, ({ near }) => near.kind === 'peer')].filter((each) => left.delete(each)));
    }
    return meshes;
  }
}

function folderOf({ file }: CheckedNode): string {
  return dirname(resolve(file.name));
}

/** A node that listens on every address may be dialled by any name. */
function reaches(url: URL, listener: URL): boolean {
  return url.host === listener.host || (['0.0.0.0', '[::]'].includes(listener.hostname) && url.port === listener.port);
}
