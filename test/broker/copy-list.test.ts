import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { CopyList } from '../../libs/broker/copy-list.js';

/** Runs long enough to fill, split and empty chunks. A stride leaves gaps, which later runs fill from the middle. */
const run = fc.record({
  kind: fc.constantFrom('add', 'add', 'remove', 'extract'),
  from: fc.nat(2000),
  count: fc.nat(900),
  stride: fc.constantFrom(1, -1, 2, 7),
});

test('a CopyList behaves as a sorted set', async () => {
  const property = fc.property(fc.array(run, { maxLength: 15 }), fc.constantFrom(0, 2 ** 40), (runs, base) => {
    const list = new CopyList();
    const model = new Set();
    const sorted = (copies) => [...copies].sort((a, b) => a - b);
    for (const { kind, from, count, stride } of runs) {
      const copies = new Set(Array.from({ length: count }, (_, at) => base + Math.abs(from + at * stride)));
      const present = [...copies].filter((copy) => model.has(copy));
      if (kind === 'add') for (const copy of copies) model.has(copy) || (model.add(copy) && list.add(copy));
      else for (const copy of present) model.delete(copy);
      if (kind === 'remove') for (const copy of present) list.remove(copy);
      if (kind === 'extract') {
        const extracted = [];
        list.extract((copy) => copies.has(copy), extracted);
        expect(extracted).toEqual(sorted(present));
      }

      const walked = [];
      for (let copy = list.after(-1); copy !== undefined; copy = list.after(copy)) walked.push(copy);
      expect(walked.join()).toBe(sorted(model).join());
      expect(list.after(base + from)).toBe(walked.find((copy) => copy > base + from));
      expect(list.isEmpty).toBe(model.size === 0);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
