import { Condition, formatTopic, type Levels, Refusal } from '../swim/index.js';
import { aggregate } from './aggregate.js';
import { covers, overlaps } from './topic-pattern.js';

/** Two patterns with many `#` each can interleave in very many ways. */
const MAX_PATTERNS = 256;

/** Patterns for exactly the topics that both lists allow. */
export function intersect(some: readonly Levels[], others: readonly Levels[]): Levels[] {
  return aggregate(some.flatMap((a) => others.flatMap((b) => (overlaps(a, b) ? intersectPair(a, b) : []))));
}

function intersectPair(a: Levels, b: Levels): Levels[] {
  if (covers(a, b)) return [b];
  if (covers(b, a)) return [a];
  const known = new Map<string, Levels[]>();
  const from = (inA: number, inB: number): Levels[] => {
    const found = known.getOrInsertComputed(`${inA} ${inB}`, () => aggregate(step(inA, inB)));
    if (found.length > MAX_PATTERNS) {
      throw new Refusal(Condition.resourceLimit, `${formatTopic(a)} and ${formatTopic(b)} overlap in too many ways`);
    }
    return found;
  };
  const step = (inA: number, inB: number): Levels[] => {
    const [x, y] = [a[inA], b[inB]];
    const before = (level: string, rests: Levels[]) =>
      rests.map((rest) => (level === '#' && rest[0] === '#' ? rest : [level, ...rest]));
    if (x === '#' && y === '#') return before('#', [...from(inA + 1, inB), ...from(inA, inB + 1)]);
    // A `#` either ends here or takes in the other pattern's level.
    if (x === '#') return [...from(inA + 1, inB), ...(y === undefined ? [] : before(y, from(inA, inB + 1)))];
    if (y === '#') return [...from(inA, inB + 1), ...(x === undefined ? [] : before(x, from(inA + 1, inB)))];
    if (x === undefined || y === undefined) return x === y ? [[]] : [];
    return x === y || x === '*' || y === '*' ? before(x === '*' ? y : x, from(inA + 1, inB + 1)) : [];
  };
  return from(0, 0);
}
