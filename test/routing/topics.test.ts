import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { aggregate, covers, matches, overlaps, TopicTree } from '../../libs/routing/index.js';

const levels = (name) => name.split('.');
const names = (patterns) => patterns.map((pattern) => pattern.join('.'));
const check = (property, numRuns = 2000) => fc.assert(property, { seed: 1, numRuns });
const anyPattern = (maxLength) => fc.array(fc.constantFrom('a', 'b', '*', '#'), { minLength: 1, maxLength });
const anyTopic = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 7 });

function slowMatches(pattern, topic) {
  if (pattern.length === 0) return topic.length === 0;
  const [first, ...rest] = pattern;
  if (first === '#') return slowMatches(rest, topic) || (topic.length > 0 && slowMatches(pattern, topic.slice(1)));
  return topic.length > 0 && (first === '*' || first === topic[0]) && slowMatches(rest, topic.slice(1));
}

/** A counter-example, if there is one, fills the wildcards with a level that `outer` does not name. */
function slowCovers(outer, inner) {
  const longest = outer.filter((level) => level === '*').length + 1;
  const fills = Array.from({ length: longest + 1 }, (_, length) => Array(length).fill('other'));
  let topics = [[]];
  for (const level of inner) {
    const choices = level === '#' ? fills : [[level === '*' ? 'other' : level]];
    topics = topics.flatMap((topic) => choices.map((choice) => [...topic, ...choice]));
  }
  return topics.every((topic) => slowMatches(outer, topic));
}

function allSequences(alphabet, maxLength) {
  if (maxLength === 0) return [[]];
  return [[], ...allSequences(alphabet, maxLength - 1).flatMap((rest) => alphabet.map((first) => [first, ...rest]))];
}

describe('patterns', () => {
  test.each([
    ['a.b', 'a.b', true],
    ['a.b', 'a.B', false],
    ['a.b', 'a.b.c', false],
    ['a.*', 'a', false],
    ['a.*', 'a.b.c', false],
    ['a.*.c', 'a..c', true],
    ['a.#', 'a', true],
    ['#.metar', 'weather.aviation.metar', true],
    ['#.metar', 'weather.metar.old', false],
    ['a.#.b.c', 'a.b.b.c', true],
    ['#.*.#', 'a', true],
  ])('matches(%s, %s) is %s', (pattern, topic, expected) => {
    expect(matches(levels(pattern), levels(topic))).toBe(expected);
  });

  test.each([
    ['apac.#', 'apac.rj.*.#', true],
    ['apac.rj.#', 'apac.*.#', false],
    ['apac.#', '#', false],
    ['a.*', 'a.#', false],
    ['a.*.#', 'a.#', false],
    ['#.*', '*.#', true],
    ['*.#', '#.*', true],
    ['a.*.#.b', 'a.#.c.b', true],
    ['a.#.*.b', 'a.c.#.b', true],
    ['#.a.*.b.#', 'a.a.#.b.b', false],
  ])('covers(%s, %s) is %s', (outer, inner, expected) => {
    expect(covers(levels(outer), levels(inner))).toBe(expected);
  });

  test.each([
    ['a.#', '#.b', true],
    ['a.*', '*.b', true],
    ['a.#', 'b.#', false],
    ['*', '*.*', false],
    ['#.a.#', 'b.c', false],
  ])('overlaps(%s, %s) is %s', (a, b, expected) => {
    expect(overlaps(levels(a), levels(b))).toBe(expected);
  });

  test('matches agrees with trying every split', async () => {
    await check(fc.property(anyPattern(7), anyTopic, (p, topic) => matches(p, topic) === slowMatches(p, topic)));
  });

  test('covers is true exactly when there is no counter-example', async () => {
    await check(fc.property(anyPattern(6), anyPattern(7), (a, b) => covers(a, b) === slowCovers(a, b)));
  });

  test('covers and overlaps agree with the sets of topics, for every pair of short patterns', () => {
    const topics = allSequences(['a', 'b', 'c'], 6);
    const sets = allSequences(['a', 'b', '*', '#'], 4).map((pattern) => ({
      pattern,
      bits: BigInt(`0b${topics.map((topic) => Number(slowMatches(pattern, topic))).join('')}`),
    }));
    const wrong = sets.flatMap((a) =>
      sets
        .filter((b) => {
          const shared = a.bits & b.bits;
          return (
            covers(a.pattern, b.pattern) !== (shared === b.bits) || overlaps(a.pattern, b.pattern) !== (shared !== 0n)
          );
        })
        .map((b) => names([a.pattern, b.pattern])),
    );
    expect(wrong).toEqual([]);
  });

  test('many # do not make the work exponential', () => {
    const pattern = levels(`${'#.a.'.repeat(15)}#.b`);
    const topic = Array(32).fill('a');
    const tree = new TopicTree();
    tree.add(pattern, 1);
    tree.add([...Array(31).fill('#'), 'b'], 2);
    expect([matches(pattern, topic), overlaps(pattern, topic), tree.match(topic)]).toEqual([false, false, []]);
    expect(tree.match([...topic.slice(1), 'b']).sort()).toEqual([1, 2]);
  });
});

describe('aggregate', () => {
  test.each([
    [[], []],
    [['a.b', 'a.b'], ['a.b']],
    [['*.#', '#.*'], ['#.*']],
    [['a.#.#.b', 'a.#.b.#'], ['a.#.b.#']],
    [
      ['c.d', 'a.b', 'a.#', 'a.*'],
      ['a.#', 'c.d'],
    ],
  ])('%j becomes %j', (patterns, expected) => {
    expect(names(aggregate(patterns.map(levels)))).toEqual(expected);
  });

  test('keeps levels that hold dots apart', () => {
    expect(aggregate([['a.b'], ['a', 'b']])).toHaveLength(2);
  });

  test('loses nothing, adds nothing, keeps nothing needless, and ignores the order of its input', async () => {
    const property = fc.property(fc.array(anyPattern(5), { maxLength: 10 }), (patterns) => {
      const kept = aggregate(patterns);
      expect(patterns).toEqual(expect.arrayContaining(kept));
      for (const pattern of patterns) expect(kept.some((outer) => slowCovers(outer, pattern))).toBe(true);
      for (const pattern of kept) expect(kept.filter((outer) => slowCovers(outer, pattern))).toEqual([pattern]);
      expect(aggregate(patterns.toReversed())).toEqual(kept);
    });
    await check(property, 500);
  });

  test('takes 50,000 patterns', () => {
    const shapes = (n) => [`a.${n}.#`, `a.${n}.x`, `#.z${n}`, `b.*.z${n}`, `c.*.${n}`];
    const patterns = Array.from({ length: 10_000 }, (_, n) => shapes(n).map(levels)).flat();
    expect(aggregate(patterns)).toHaveLength(30_000);
  });
});

describe('TopicTree', () => {
  test('behaves as a list of pairs under any adds and removes', async () => {
    const change = fc.tuple(fc.boolean(), anyPattern(4), fc.nat(2));
    const property = fc.property(fc.array(change, { size: 'medium' }), anyTopic, (changes, topic) => {
      const tree = new TopicTree();
      const model = new Map();
      for (const [adding, pattern, value] of changes) {
        tree[adding ? 'add' : 'remove'](pattern, value);
        model[adding ? 'set' : 'delete'](`${pattern} ${value}`, { pattern, value });
      }
      const pairs = [...model.values()];
      const matching = pairs.filter(({ pattern }) => slowMatches(pattern, topic)).map(({ value }) => value);
      expect(tree.match(topic).sort()).toEqual([...new Set(matching)].sort());
      expect(names(tree.patterns()).sort()).toEqual([...new Set(names(pairs.map(({ pattern }) => pattern)))].sort());
      for (const { pattern, value } of pairs) expect(tree.match(pattern)).toContain(value);
    });
    await check(property, 500);
  });

  test('keeps nothing of removed patterns', () => {
    const patterns = ['a', 'a.b.c', 'a.#.c', '*.b'].map(levels);
    const tree = new TopicTree();
    for (const pattern of patterns) tree.add(pattern, 1);
    for (const pattern of patterns) tree.remove(pattern, 1);
    expect(tree).toEqual(new TopicTree());
  });

  test('does the same work beside 10,000 subscriptions that do not match as beside four', () => {
    const stepsBeside = (count) => {
      const tree = new TopicTree();
      tree.add(levels('a.b.c'), 'wanted');
      for (let n = 0; n < count; n++) tree.add(levels([`a.b.${n}`, `#.${n}`, `a.*.${n}.#`, `${n}.#`][n % 4]), n);
      const reach = vi.spyOn(tree, 'reach');
      expect(tree.match(levels('a.b.c'))).toEqual(['wanted']);
      return reach.mock.calls.length;
    };
    expect(stepsBeside(10_000)).toBe(stepsBeside(4));
  });
});
