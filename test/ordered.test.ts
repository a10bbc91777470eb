import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SerialMap } from '../libs/ordered/index.js';

test('a serial map agrees with a Map, in whatever order its entries leave', async () => {
  const step = fc.record({ adds: fc.nat(90), gap: fc.nat(2), from: fc.nat(120), removes: fc.nat(120) });
  const property = fc.property(fc.constantFrom(0, 2 ** 32 - 50), fc.array(step, { maxLength: 30 }), (start, steps) => {
    const [map, model] = [new SerialMap(), new Map()];
    let next = start;
    for (const { adds, gap, from, removes } of steps) {
      for (let count = 0; count < adds; count++, next += 1 + gap) {
        const value = count % 7 === 0 ? undefined : `value ${next}`;
        map.add(next, value);
        model.set(next, value);
      }
      const serials = Array.from({ length: removes }, (_, index) => next - from + index);
      const values = serials.map((serial) => model.get(serial));
      expect(serials.map((serial) => map.get(serial))).toEqual(values);
      expect(serials.map((serial) => map.remove(serial))).toEqual(values);
      for (const serial of serials) model.delete(serial);
      expect([map.size, map.oldest, map.entries()]).toEqual([model.size, [...model.values()][0], [...model]]);
    }
  });
  await fc.assert(property, { seed: 20_270_102, numRuns: 200 });
});

test('an entry that stays does not keep the places of those that have passed it', () => {
  const map = new SerialMap();
  map.add(0, 'stays');
  for (let serial = 1; serial < 10_000; serial++) {
    map.add(serial, 'passes');
    map.remove(serial);
  }
  expect(map.entries()).toEqual([[0, 'stays']]);
  expect(map.values.length).toBeLessThan(100);
});
