import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { slotOf } from '../../libs/journal/index.js';
import { bodyOf, openJournal } from './rig.js';

const idsOf = async (rig) => (await rig.contents()).map(({ id }) => id);

test('a message is stored once for all of its destinations, and stays until the last is removed', async () => {
  let rig = await openJournal();
  const terms = { arrivedAt: 5, expiresAt: 77, priority: 9 };
  const first = rig.add('m', 10_000, ['A', 'B', 'C'], terms);
  await rig.commit();
  expect(rig.bytesOf('bodies:')).toBeLessThan(10_200);
  rig.copies.remove(first);
  rig.copies.remove(first + 2);
  await rig.commit();

  rig = await rig.restart();
  expect(await rig.contents()).toEqual([{ copy: first + 1, id: 'm', to: 'B', attempts: 0, body: bodyOf('m', 10_000) }]);
  expect(rig.copies.batchOf(first + 1).terms(slotOf(first + 1))).toEqual(terms);
  rig.copies.remove(first + 1);
  await rig.commit();
  expect([rig.keys('index:'), rig.keys('bodies:'), rig.copies.storedBytes]).toEqual([[], [], 0]);
});

test('a trickle is written into the tail batch, and so makes few records', async () => {
  const rig = await openJournal();
  const ids = Array.from({ length: 300 }, (_, number) => `m${number}`);
  for (const id of ids) {
    rig.add(id, 20);
    await rig.commit();
  }
  expect(rig.keys('bodies:').length).toBeLessThanOrEqual(4);
  expect(await idsOf(await rig.restart())).toEqual(ids);
});

test('a few old messages do not pin their batches, even across a restart', async () => {
  let rig = await openJournal();
  const copies = Array.from({ length: 2000 }, (_, number) => rig.add(`m${number}`, 5000));
  await rig.commit();
  for (const copy of copies.filter((_, number) => number % 50 !== 0)) rig.copies.remove(copy);
  await rig.commit();
  const before = await rig.contents();
  expect(rig.bytesOf('bodies:')).toBeGreaterThan(9_000_000);

  rig = await rig.restart();
  await rig.clock.run(5000);
  expect(rig.bytesOf('bodies:')).toBeLessThan(210_000);
  expect(rig.copies.storedBytes).toBeLessThan(250_000);
  expect(await (await rig.restart()).contents()).toEqual(before);
});

test('the bodies of a backlog leave memory, and come back on demand', async () => {
  const rig = await openJournal();
  const copies = Array.from({ length: 48 }, (_, number) => rig.add(`m${number}`, 1 << 20));
  await rig.commit();
  expect(copies.filter((copy) => rig.copies.envelope(copy)).length).toBeLessThanOrEqual(16);
  // What a lagging consumer needs next stays, and so does what one that keeps up needs.
  const isCached = (number) => rig.copies.envelope(copies[number]) !== undefined;
  expect([0, 1, 24, 40, 46, 47].map(isCached)).toEqual([true, true, false, false, true, true]);

  await rig.clock.run(2000);
  for (let number = 48; number < 56; number++) rig.add(`m${number}`, 1 << 20);
  await rig.commit();
  expect(rig.copies.envelope(copies[0])).toBeUndefined();
  const { body, damaged } = await rig.envelopeOf(copies[0]);
  expect([damaged, body.subarray(8).equals(bodyOf('m0', 1 << 20))]).toEqual([false, true]);
});

test('a read that fails is not taken for damage', async () => {
  const before = await openJournal();
  const copy = before.add('m');
  await before.commit();
  const rig = await before.restart();
  vi.spyOn(rig.store, 'read').mockRejectedValueOnce(new Error('Redis is away'));
  expect(await rig.envelopeOf(copy)).toBeUndefined();
  await rig.clock.run(1500);
  expect(await idsOf(rig)).toEqual(['m']);
  expect(rig.errors).toMatchObject([{ cause: 'Redis is away' }]);
});

test('what comes during a commit is the next commit', async () => {
  const rig = await openJournal();
  const commit = vi.spyOn(rig.store, 'commit');
  const durable = [];
  for (const id of ['a', 'b', 'c']) {
    rig.add(id);
    rig.committer.afterCommit(() => durable.push([id, rig.clock.elapsed()]));
    await rig.clock.run(1);
  }
  await rig.clock.run(100);
  expect(durable).toEqual(Object.entries({ a: 5, b: 10, c: 10 }));
  expect(commit).toHaveBeenCalledTimes(2);
});

test('a commit that fails is tried until it succeeds, and only then is it called durable', async () => {
  const rig = await openJournal();
  const done = vi.fn();
  rig.store.refuses = () => true;
  rig.add('m');
  rig.documents.set('note', 'n', 1);
  rig.committer.afterCommit(done);
  await rig.clock.run(5000);
  expect([done.mock.calls.length, rig.committer.failure.message, rig.errors.length]).toEqual([
    0,
    'the disk is full',
    1,
  ]);

  rig.store.refuses = () => false;
  await rig.clock.run(1100);
  expect([done.mock.calls.length, rig.committer.failure]).toEqual([1, undefined]);
  const next = await rig.restart();
  expect([await idsOf(next), next.documents.all('note')]).toEqual([['m'], [1]]);
});

test('a full store gets room again from its deletions', async () => {
  const rig = await openJournal();
  const old = rig.add('old', 100_000);
  await rig.commit();
  rig.store.refuses = (changes) => rig.bytesOf('') > 50_000 && changes.some(({ value }) => value);
  rig.add('new');
  await rig.commit();
  rig.copies.remove(old);
  await rig.clock.run(1100);
  expect(await idsOf(await rig.restart())).toEqual(['new']);
});

test('closing writes the removals that nobody was waiting for', async () => {
  const rig = await openJournal();
  const [first] = [rig.add('a'), rig.add('b')];
  await rig.commit();
  rig.copies.remove(first);
  await Promise.all([rig.journal.close(), rig.clock.run(10)]);
  expect(await idsOf(await rig.restart())).toEqual(['b']);
});

const step = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ add: fc.constantFrom(1, 300, 5000, 20_000), count: fc.integer({ min: 1, max: 3 }) }),
  },
  { weight: 5, arbitrary: fc.record({ remove: fc.nat() }) },
  fc.record({ attempt: fc.nat() }),
  { weight: 3, arbitrary: fc.record({ waitMs: fc.constantFrom(0, 3, 30, 2500) }) },
  fc.record({ crash: fc.boolean() }),
);

test('after any history, a crash leaves exactly what some whole commit held', async () => {
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), async (steps) => {
    let rig;
    let model = [];
    let durable = model;
    let running;
    const digest = (rows) => rows.map(({ body, ...row }) => ({ ...row, body: body.toString('latin1') }));
    const use = (next) => {
      rig = next;
      rig.committer.listen({
        started: () => (running = model),
        succeeded: () => ([durable, running] = [running, undefined]),
      });
    };
    use(await openJournal());
    for (const [number, each] of [...steps, { waitMs: 2500 }, { crash: false }].entries()) {
      const row = model[(each.remove ?? each.attempt) % model.length];
      if (each.add) {
        const [id, names] = [`m${number}`, ['A', 'B', 'C'].slice(0, each.count)];
        const first = rig.add(id, each.add, names);
        model = [
          ...model,
          ...names.map((to, at) => ({ copy: first + at, id, to, attempts: 0, body: bodyOf(id, each.add) })),
        ];
        rig.committer.now();
      } else if (row && 'remove' in each) {
        rig.copies.remove(row.copy);
        model = model.filter((other) => other !== row);
      } else if (row) {
        rig.copies.touch(row.copy).setAttempts(slotOf(row.copy), row.attempts + 1);
        model = model.map((other) => (other === row ? { ...row, attempts: row.attempts + 1 } : other));
      } else if ('waitMs' in each) {
        await rig.clock.run(each.waitMs);
        if (each.waitMs > 1000) expect(durable).toBe(model);
      } else if ('crash' in each) {
        model = durable = (each.crash && running) || durable;
        running = undefined;
        use(await rig.restart(each.crash));
        expect(rig.stored()).toEqual(model.map(({ copy }) => copy));
        // Not every time, so that later steps also meet batches whose bodies are only on disk.
        if (number % 2 === 0 || number > steps.length) expect(digest(await rig.contents())).toEqual(digest(model));
      }
    }
    expect(rig.keys('bodies:').length).toBe(rig.keys('index:').length);
    for (const copy of rig.stored()) rig.copies.remove(copy);
    await rig.commit();
    expect([rig.keys('index:'), rig.keys('bodies:'), rig.copies.storedBytes]).toEqual([[], [], 0]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('the bodies that a commit has just stored stay in memory, however many wait for the next', async () => {
  const rig = await openJournal();
  const addSome = (count) => Array.from({ length: count }, () => rig.add('m', 1 << 20));
  addSome(15);
  await rig.commit();
  const stored = addSome(3);
  rig.committer.now();
  await rig.clock.run(1);
  addSome(5);
  await rig.clock.run(6);
  expect(stored.map((copy) => rig.copies.envelope(copy) !== undefined)).toEqual([true, true, true]);
});
