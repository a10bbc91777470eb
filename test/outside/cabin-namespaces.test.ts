import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const SCRIPT = join(import.meta.dirname, 'cabin-namespaces.mjs');

/** As root of a new user namespace, so any user may run it, and it cannot touch the machine's own network. */
function unshared(...command) {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  return promisify(execFile)('unshare', ['-rn', ...command], { env, timeout: 230_000 });
}

test('with each module in its own network namespace and a lossy, slow air-ground link, every value arrives once', async () => {
  await unshared('sh', '-ec', 'ip link add type veth; ip link add type bridge; nft add table inet t').catch((error) => {
    throw new Error(
      `This test needs unshare, nsenter, ip and nft (test/install-programs.sh), and a kernel that lets this user run "unshare -rn": ${error.message}`,
    );
  });
  const { sentCount, tallies, droppedCounts } = JSON.parse((await unshared(process.execPath, SCRIPT)).stdout);
  expect(sentCount).toBe(240);
  expect(tallies).toEqual(
    ['GS_NODE', 'AC_NODE1', 'AC_NODE2', 'AC_NODE3'].map((name) => ({ name, heardCount: 240, strayCount: 0 })),
  );
  expect(droppedCounts[0] + droppedCounts[1]).toBeGreaterThan(0);
}, 240_000);
