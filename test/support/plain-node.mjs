// The harness for scripts that run outside vitest.
import './plain-node-hooks.mjs';

export const { Region, until } = await import('./region.ts');
export const { flightPlan, noise } = await import('../node/traffic.ts');

/** Runs `work` with a region, and closes that afterwards. */
export async function withRegion(work, options = {}) {
  const region = new Region(options);
  try {
    return await work(region);
  } finally {
    await region.close();
  }
}
