import { TopicTree } from '../routing/index.js';
import type { Levels } from '../swim/index.js';
import type { Access, CabinObject } from './requests.js';

export interface Placed {
  owner: string;
  object: CabinObject;
  levels: Levels;
  resources: Map<string, Access>;
}

/** Objects by path. They may nest, as an actuator does in its seat, but not inside one another's resources. */
export class ObjectTree {
  private readonly tree = new TopicTree<Placed>();
  /** By each path that is an object's own or above it. */
  private readonly within = new Map<string, Set<Placed>>();
  private readonly byPath = new Map<string, Placed>();

  add(owner: string, object: CabinObject): void {
    const levels = object.path.split('/');
    const placed = { owner, object, levels, resources: new Map(object.resources.map((each) => [each.id, each])) };
    this.byPath.set(object.path, placed);
    this.tree.add([...levels, '#'], placed);
    for (const path of pathsTo(levels)) this.within.getOrInsert(path, new Set()).add(placed);
  }

  remove({ path }: CabinObject): void {
    const placed = this.byPath.get(path)!;
    this.byPath.delete(path);
    this.tree.remove([...placed.levels, '#'], placed);
    for (const above of pathsTo(placed.levels)) {
      const below = this.within.get(above)!;
      below.delete(placed);
      if (below.size === 0) this.within.delete(above);
    }
  }

  /** The innermost object that the path lies in. */
  holding(path: Levels): Placed | undefined {
    let innermost: Placed | undefined;
    for (const each of this.tree.match(path))
      if (each.levels.length > (innermost?.levels.length ?? 0)) innermost = each;
    return innermost;
  }

  /** Those at the object's path, those with a resource that it would lie in, and those inside its resources. */
  rivalsOf({ path, resources }: CabinObject): Placed[] {
    const levels = path.split('/');
    const around = this.tree
      .match(levels)
      .filter((each) => each.levels.length === levels.length || each.resources.has(levels[each.levels.length]!));
    return [...around, ...resources.flatMap(({ id }) => [...(this.within.get(`${path}/${id}`) ?? [])])];
  }
}

function pathsTo(levels: Levels): string[] {
  return levels.map((_, index) => levels.slice(0, index + 1).join('/'));
}
