import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openJournal } from './rig.js';

const MINUTE_MS = 60_000;
const keys = (count) => Array.from({ length: count }, (_, number) => `k${number}`);
const countNew = ({ marks }, source, each) => each.filter((key) => marks.add(source, key)).length;

test('a mark is for one key of one source, and lasts an hour from when it was first made', async () => {
  let rig = await openJournal();
  expect([rig.marks.add('RJ_JAL', 'k'), rig.marks.add('RJ_JAL', 'k'), rig.marks.add('RJ_ANA', 'k')]).toEqual([
    true,
    false,
    true,
  ]);
  await rig.commit();
  await rig.clock.run(59 * MINUTE_MS);
  rig = await rig.restart();
  expect(rig.marks.add('RJ_JAL', 'k')).toBe(false);
  await rig.clock.run(2 * MINUTE_MS);
  expect(rig.keys('marks:')).toEqual([]);
  expect(rig.marks.add('RJ_JAL', 'k')).toBe(true);
});

test('at the budget, the source with the most marks loses its oldest', async () => {
  const rig = await openJournal({ maxMarks: 2000 });
  countNew(rig, 'RJ_QUIET', keys(300));
  countNew(rig, 'RJ_FLOOD', keys(10_000));
  await rig.commit();
  expect(rig.marks.evictedCount).toBe(8400);
  expect(rig.keys('marks:')).toHaveLength(10);

  const next = await rig.restart();
  expect(countNew(next, 'RJ_QUIET', keys(300))).toBe(0);
  expect(countNew(next, 'RJ_FLOOD', keys(10_000).slice(-1600))).toBe(0);
  // This takes a page, and after a restart it is still the oldest that goes.
  expect(countNew(next, 'RJ_FLOOD', ['k0'])).toBe(1);
  expect(countNew(next, 'RJ_FLOOD', keys(10_000).slice(-1400))).toBe(0);
});

test('a failed commit takes back its marks and those made meanwhile, and no others', async () => {
  const rig = await openJournal();
  rig.marks.add('RJ_JAL', 'stored');
  await rig.commit();
  rig.store.refuses = () => true;
  rig.marks.add('RJ_JAL', 'running');
  rig.committer.now();
  await rig.clock.run(1);
  rig.marks.add('RJ_JAL', 'waiting');
  await rig.clock.run(10);
  rig.store.refuses = () => false;
  await rig.clock.run(1100);
  for (const { marks } of [await rig.restart(), rig]) {
    expect(['stored', 'running', 'waiting'].map((key) => marks.add('RJ_JAL', key))).toEqual([false, true, true]);
  }
});

test('forgetting everything holds after a restart', async () => {
  const rig = await openJournal();
  countNew(rig, 'RJ_JAL', keys(500));
  await rig.commit();
  rig.marks.forgetAll();
  await rig.commit();
  expect(countNew(await rig.restart(), 'RJ_JAL', keys(500))).toBe(500);
});

const run = {
  source: fc.constantFrom('RJ_JAL', 'WS_CAAS'),
  from: fc.nat(1500),
  count: fc.integer({ min: 1, max: 400 }),
};
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ kind: fc.constant('add'), ...run }) },
  fc.record({ kind: fc.constant('forget'), ...run }),
  fc.record({ kind: fc.constantFrom('commit', 'fail', 'crash', 'wait') }),
);

test('marks behave as a map from key to time, through forgetting, expiry, failed commits and crashes', async () => {
  const property = fc.property(fc.array(step, { maxLength: 30, size: 'max' }), async (steps) => {
    let rig = await openJournal();
    let [model, durable] = [new Map(), new Map()];
    const uncommitted = new Set();
    for (const { kind, source, from, count = 0 } of steps) {
      const now = rig.clock.now();
      const wrong = [];
      for (let key = from; key < from + count; key++) {
        const name = `${source} ${key}`;
        const isNew = !(now - model.get(name) <= 60 * MINUTE_MS);
        if (kind === 'forget') {
          rig.marks.forget(source, `${key}`);
          model.delete(name);
        } else if (rig.marks.add(source, `${key}`) !== isNew) wrong.push(name);
        else if (isNew) uncommitted.add(name) && model.set(name, now);
      }
      expect(wrong).toEqual([]);
      if (count > 0) continue;
      if (kind === 'crash') [rig, model] = [await rig.restart(), new Map(durable)];
      else {
        rig.store.refuses = () => kind === 'fail';
        await rig.commit();
        if (rig.committer.failure) for (const name of uncommitted) model.delete(name);
        rig.store.refuses = () => false;
        if (kind === 'wait') rig.clock.epoch += 25 * MINUTE_MS;
        await rig.clock.run(2100);
        durable = new Map(model);
      }
      uncommitted.clear();
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
