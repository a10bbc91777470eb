import type { Levels } from '../swim/index.js';
import { covers } from './topic-pattern.js';
import { TopicTree } from './topic-tree.js';

/** The patterns that no other covers, each once. The result does not depend on the order of the input. */
export function aggregate(patterns: Iterable<Levels>): Levels[] {
  const kept: Levels[] = [];
  const tree = new TopicTree<Levels>();
  for (const pattern of widestFirst(patterns)) {
    // Whatever covers a pattern also matches it when it is read as a topic, so the tree finds every candidate.
    if (tree.match(pattern).some((candidate) => covers(candidate, pattern))) continue;
    tree.add(pattern, pattern);
    kept.push(pattern);
  }
  return kept;
}

/** A total order, in which a pattern comes before every narrower pattern that it covers. */
function widestFirst(patterns: Iterable<Levels>): Levels[] {
  return Array.from(patterns, measure)
    .sort(
      (a, b) =>
        a.shortestTopic - b.shortestTopic ||
        a.literals - b.literals ||
        b.gaps - a.gaps ||
        compareSpelling(a.pattern, b.pattern),
    )
    .map(({ pattern }) => pattern);
}

function measure(pattern: Levels) {
  let shortestTopic = 0;
  let literals = 0;
  let gaps = 0;
  let inGap = false;
  for (const level of pattern) {
    if (level === '#') {
      if (!inGap) gaps++;
      inGap = true;
      continue;
    }
    shortestTopic++;
    if (level === '*') continue;
    literals++;
    inGap = false;
  }
  return { pattern, shortestTopic, literals, gaps };
}

function compareSpelling(a: Levels, b: Levels): number {
  if (a.length !== b.length) return a.length - b.length;
  const at = a.findIndex((level, index) => level !== b[index]);
  if (at < 0) return 0;
  return a[at]! < b[at]! ? -1 : 1;
}
