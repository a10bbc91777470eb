import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Convoy } from '../../libs/http-gateway/convoy.js';

test.each([
  { areMoreComing: false, trips: [[0], [1], [2], [3], [4]] },
  { areMoreComing: true, trips: [[0, 1, 2, 3], [4]] },
])('steps keep their order, and wait at most three turns: %j', async ({ areMoreComing, trips }) => {
  const convoy = new Convoy(() => areMoreComing);
  const [done, seen] = [[], []];
  for (let count = 0; count < 8; count++) {
    if (count < 5) convoy.add(() => done.push(count));
    await turn();
    if (done.length > 0) seen.push(done.splice(0));
  }
  expect(seen).toEqual(trips);
});
