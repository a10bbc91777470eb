import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { backend, call, FILING, SCHEMES } from '../http/web.js';
import { startRedis } from '../store/redis-servers.js';
import { useRegion } from '../support/region.js';

const BURST = 40;

test('what a caller spends at one Edge of a group counts at the other, and against nobody else', async () => {
  const region = useRegion(SCHEMES);
  const [redis, filing] = [await startRedis(region), await backend(region)];
  const services = { [FILING]: { backends: [filing.url], allow: ['RJ_*'], rateLimit: { perSecond: 1, burst: BURST } } };
  const store = { redis: redis.url, group: 'RJ' };
  const [first, second] = ['RJ_EEMS1', 'RJ_EEMS2'].map((id) =>
    region.edge(id, ['RJ_JAL', 'RJ_ANA'], { services, store }),
  );
  await region.start();
  const statusAt = async (edge, caller) => (await call(edge, caller, FILING)).status;

  const spent = await Promise.all(Array.from({ length: BURST }, () => statusAt(first, 'RJ_JAL')));
  expect(spent).toEqual(Array(BURST).fill(200));
  // Alone, the second Edge would pass all of these.
  const later = [];
  while (later.length < BURST && later.at(-1) !== 429) {
    await sleep(100);
    later.push(await statusAt(second, 'RJ_JAL'));
  }
  expect([later.at(-1), await statusAt(second, 'RJ_ANA')]).toEqual([429, 200]);
});
