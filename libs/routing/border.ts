import type { Levels } from '../swim/index.js';
import { allows } from './topic-pattern.js';

/** What holds on a link beside its contract for topics. */
export interface Border {
  /** The child's topics appear here under these levels. Its contract is held in that form. */
  mount?: Levels;
  /** With a mount, the part of the export that `hears` has not added. */
  mountedExport?: readonly Levels[];
  /** The topics that a child Gateway gets from other child Gateways, and that a mounted child gets as they are. */
  hears: readonly Levels[];
  /** Set where addressed messages and HTTP requests cross only if named: recipients, `RJ_*`, or service paths. */
  gate?: { out: readonly string[]; in: readonly string[] };
}

/** Whether a list, such as one direction of a gate, names a participant or a service. With no list, all pass. */
export function passes(named: readonly string[] | undefined, name: string): boolean {
  return !named || named.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : each === name));
}

export function mounted(mount: Levels | undefined, patterns: readonly Levels[]): Levels[] {
  return patterns.map((pattern) => (mount ? [...mount, ...pattern] : pattern));
}

/** The name under which a topic crosses. What only `hears` allows keeps its name, or that would widen the contract. */
export function sentAs({ mount, mountedExport = [] }: Border, topic: Levels): Levels {
  return mount && allows(mountedExport, topic) ? unmounted(mount, topic) : topic;
}

/** A topic as the child knows it. */
export function unmounted(mount: Levels, topic: Levels): Levels {
  const isBelow = topic.length > mount.length && mount.every((level, index) => topic[index] === level);
  return isBelow ? topic.slice(mount.length) : topic;
}
