import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { shareEdge } from '../clients/shared-edge.js';

const SCRIPT = join(import.meta.dirname, 'clients-proton.py');
const { edge } = shareEdge();

async function proton(scenario, name) {
  await edge.region.credentials(name);
  const words = [SCRIPT, scenario, `amqps://localhost:${edge.ports.amqps}`, name, join(edge.region.folder, 'pki')];
  return JSON.parse((await promisify(execFile)('/usr/bin/python3', words, { timeout: 50_000 })).stdout);
}

test.each([
  ['transactions', 'RJ_P0'],
  ['transactions_settled_early', 'RJ_P1'],
])('Proton aborts, fails to commit a refused message, and commits: %s', async (scenario, name) => {
  expect(await proton(scenario, name)).toEqual([
    [[], 'aborted', ['request']],
    [[], 'amqp:transaction:rollback', ['request']],
    [[], 'committed', ['reply to request']],
  ]);
});

test('Proton filters by a UUID and by a prefix', async () => {
  expect(await proton('filters', 'RJ_P2')).toEqual([['both', 'id'], ['both', 'icao'], ['both']]);
});
