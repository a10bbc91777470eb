import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'vitest';

const COUNT = Number(process.env.FUZZ_COUNT ?? 10_000);
const SEED = process.env.SEED ?? '1';
const HEAP_MIB = 128;
/** Buffers lie outside the heap, so the whole process has a cap too. */
const MAX_PROCESS_BYTES = 384 << 20;
/** From the first fifth of the run to its end. At the full size, a leak of 6 bytes an input is over it. */
const MAX_GROWTH_BYTES = 4 << 20;
/** A thousand inputs take under a second of processor time; the rest is for a busy machine. */
const HANG_MS = 300_000;

test.concurrent.for(['amqp', 'messages', 'selectors', 'mqtt'])(
  `%s: ${COUNT} inputs cause no crash, hang or growth (SEED=${SEED})`,
  { timeout: 0 },
  async (target, { expect, onTestFinished }) => {
    const script = join(import.meta.dirname, 'run.mjs');
    const child = spawn(process.execPath, [
      '--expose-gc',
      `--max-old-space-size=${HEAP_MIB}`,
      script,
      target,
      `${COUNT}`,
      SEED,
    ]);
    let [figures, errors] = [{ done: 0 }, ''];
    const stop = (why) => {
      errors += why;
      child.kill('SIGKILL');
    };
    const watchdog = setTimeout(() => stop('it hangs'), HANG_MS);
    onTestFinished(() => clearTimeout(watchdog));
    child.stderr.on('data', (text) => (errors += text));
    createInterface(child.stdout).on('line', (line) => {
      watchdog.refresh();
      figures = JSON.parse(line);
      if (figures.peakBytes > MAX_PROCESS_BYTES) stop('it is over the memory cap');
    });
    await once(child, 'close');
    if (process.env.FUZZ_COUNT) console.log(target, JSON.stringify(figures));
    expect([errors, figures.done]).toEqual(['', COUNT]);
    expect(figures.growthBytes).toBeLessThan(MAX_GROWTH_BYTES);
    expect(figures.peakBytes).toBeLessThan(MAX_PROCESS_BYTES);
    // Inputs that were all refused, or all taken, would show little.
    expect(Math.min(figures.taken, figures.refused, figures.stored ?? COUNT)).toBeGreaterThan(COUNT / 50);
  },
);
