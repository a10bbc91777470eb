import { isWildcard, type Levels } from '../swim/index.js';

export function matches(pattern: Levels, topic: Levels): boolean {
  // A topic is a pattern that matches only itself.
  return covers(pattern, topic);
}

/** Whether any pattern of a contract or a grant matches the topic. */
export function allows(patterns: readonly Levels[], topic: Levels): boolean {
  return patterns.some((pattern) => matches(pattern, topic));
}

/**
 * Whether `outer` matches every topic that `inner` matches.
 *
 * A gap is a run of wildcards with a `#` in it. In any order it means "at least as many levels as there are `*`".
 * What lies between two gaps is placed as early in `inner` as it fits, which leaves the most room for the rest.
 * So only the latest gap is ever widened, and nothing is exponential.
 */
export function covers(outer: Levels, inner: Levels): boolean {
  let outerAt = 0;
  let innerAt = 0;
  let outerRetry = -1;
  let innerRetry = 0;
  while (outerAt < outer.length || innerAt < inner.length) {
    const gapEnd = endOfGap(outer, outerAt);
    if (gapEnd > outerAt) {
      for (; outerAt < gapEnd; outerAt++) {
        if (outer[outerAt] === '#') continue;
        while (inner[innerAt] === '#') innerAt++; // It may be empty, so it cannot stand for a `*`.
        if (innerAt++ === inner.length) return false;
      }
      if (outerAt === outer.length) return true;
      outerRetry = outerAt;
      innerRetry = innerAt;
    } else if (coversLevel(outer[outerAt], inner[innerAt])) {
      outerAt++;
      innerAt++;
    } else if (outerRetry >= 0 && innerAt < inner.length) {
      outerAt = outerRetry;
      innerAt = ++innerRetry;
    } else {
      return false;
    }
  }
  return true;
}

/** Whether some topic matches both patterns. */
export function overlaps(a: Levels, b: Levels): boolean {
  // reached[inB]: some topic matches both the first `inA` levels of a and the first `inB` levels of b.
  let reached = [true];
  for (let inA = 0; inA < a.length; inA++) {
    const next: boolean[] = [];
    for (let inB = 0; inB <= b.length; inB++) {
      if (!reached[inB]) continue;
      if (a[inA] === '#' || b[inB] === '#') {
        // The `#` either ends here or takes in the other pattern's level.
        next[inB] = true;
        reached[inB + 1] = true;
      } else if (coversLevel(a[inA], b[inB]) || coversLevel(b[inB], a[inA])) {
        next[inB + 1] = true;
      }
    }
    reached = next;
  }
  const used = reached.lastIndexOf(true, b.length);
  return used >= 0 && b.slice(used).every((level) => level === '#');
}

/** Where the gap that begins at `start` ends, or `start` if none begins there. */
function endOfGap(pattern: Levels, start: number): number {
  let end = start;
  let isGap = false;
  for (; end < pattern.length && isWildcard(pattern[end]!); end++) isGap ||= pattern[end] === '#';
  return isGap ? end : start;
}

function coversLevel(outer: string | undefined, inner: string | undefined): boolean {
  return inner !== undefined && inner !== '#' && (outer === '*' || outer === inner);
}
