// Usage: node --expose-gc run.mjs TARGET COUNT SEED. It prints a line of JSON for every 1000 inputs.
import { writeSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import '../support/plain-node-hooks.mjs';

const { Random } = await import('../simulation/random.ts');

const [target, total, seed] = process.argv.slice(2);
const outcomes = {};
const count = (outcome) => (outcomes[outcome] = (outcomes[outcome] ?? 0) + 1);
const step = await (await import(`./${target}.mjs`))[target](new Random(seed, target), count);

function liveBytes() {
  // Buffers are freed only after the collection that finds them dead.
  for (let pass = 0; pass < 2; pass++) gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

let warmBytes;
for (let done = 1; done <= total; done++) {
  await step();
  // Node frees a failed zlib stream only in a later tick.
  if (done % 100 === 0) await setImmediate();
  if (done === Math.ceil(total / 5)) warmBytes = liveBytes();
  const isLast = done === Number(total);
  if (done % 1000 > 0 && !isLast) continue;
  const { maxRSS, userCPUTime } = process.resourceUsage();
  const figures = { done, ...outcomes, peakBytes: 1024 * maxRSS, cpuSeconds: Math.round(userCPUTime / 1e6) };
  writeSync(1, `${JSON.stringify({ ...figures, growthBytes: isLast ? liveBytes() - warmBytes : undefined })}\n`);
}
