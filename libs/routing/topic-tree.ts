import type { Levels } from '../swim/index.js';

/** The patterns that begin with the same levels. */
class TreeBranch<T> {
  /** By the next level, wildcards included. */
  children: Map<string, TreeBranch<T>> | undefined;
  /** The values of the pattern that ends here. Never empty. */
  values: Set<T> | undefined;
  /** The last step of a match that reached this branch. It spares each step a set of its own. */
  reachedInStep = 0;

  /** @param repeats Whether the level is `#`, which can take in any further level. */
  constructor(readonly repeats: boolean) {}
}

/** A set of pairs of pattern and value, searched by topic. */
export class TopicTree<T> {
  private readonly root = new TreeBranch<T>(false);
  private step = 0;

  /** Adding a pair that is already there changes nothing. */
  add(pattern: Levels, value: T): void {
    let branch = this.root;
    for (const level of pattern) {
      branch.children ??= new Map();
      branch = branch.children.getOrInsertComputed(level, () => new TreeBranch(level === '#'));
    }
    branch.values ??= new Set();
    branch.values.add(value);
  }

  remove(pattern: Levels, value: T): void {
    const parents: TreeBranch<T>[] = [];
    let branch = this.root;
    for (const level of pattern) {
      const child = branch.children?.get(level);
      if (!child) return;
      parents.push(branch);
      branch = child;
    }
    if (!branch.values?.delete(value)) return;
    if (branch.values.size === 0) branch.values = undefined;

    while (parents.length > 0 && !branch.values && !branch.children) {
      branch = parents.pop()!;
      branch.children!.delete(pattern[parents.length]!);
      if (branch.children!.size === 0) branch.children = undefined;
    }
  }

  /**
   * The values of the patterns that match, each once, in an array that is the caller's to keep.
   * All branches that fit the topic so far advance together, so none is visited twice for one level.
   */
  match(topic: Levels): T[] {
    const reached: TreeBranch<T>[] = [];
    let start = 0;
    this.step++;
    this.reach(this.root, reached);
    for (const level of topic) {
      const end = reached.length;
      if (start === end) break;
      this.step++;
      for (; start < end; start++) {
        const branch = reached[start]!;
        if (branch.repeats) this.reach(branch, reached);
        this.reach(branch.children?.get(level), reached);
        this.reach(branch.children?.get('*'), reached);
      }
    }
    return distinctValues(reached, start);
  }

  /** Each pattern that has a value, once. */
  patterns(): Levels[] {
    const found: Levels[] = [];
    const visit = (branch: TreeBranch<T>, pattern: Levels): void => {
      if (branch.values) found.push(pattern);
      for (const [level, child] of branch.children ?? []) visit(child, [...pattern, level]);
    };
    visit(this.root, []);
    return found;
  }

  private reach(first: TreeBranch<T> | undefined, reached: TreeBranch<T>[]): void {
    // A `#` may be empty, so it is reached along with its parent.
    for (let branch = first; branch && branch.reachedInStep !== this.step; branch = branch.children?.get('#')) {
      branch.reachedInStep = this.step;
      reached.push(branch);
    }
  }
}

function distinctValues<T>(branches: readonly TreeBranch<T>[], start: number): T[] {
  let first: Set<T> | undefined;
  let union: Set<T> | undefined;
  for (let at = start; at < branches.length; at++) {
    const { values } = branches[at]!;
    if (!values) continue;
    first ??= values;
    if (values === first) continue;
    union ??= new Set(first);
    for (const value of values) union.add(value);
  }
  return first ? [...(union ?? first)] : [];
}
