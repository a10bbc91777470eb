import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { swimEms } from '../cli/command.js';
import { startRedis } from '../store/redis-servers.js';
import { useRegion } from '../support/region.js';

test('the demo runs its Gateways as pairs, and loses a member under traffic', { timeout: 90_000 }, async () => {
  const redis = await startRedis(useRegion());
  const { status, stdout, stderr } = swimEms(['demo', '--once', '--free-ports', '--redis', redis.url]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toContain('The standby took over');
});

test('the example pair passes check', () => {
  vi.stubEnv('RJ_EEMS_PASSWORD', 'a long enough secret');
  vi.stubEnv('RJ_EEMS_HASH', swimEms(['passwd'], 'a long enough secret').stdout.trim());
  const folder = join(import.meta.dirname, '../../config/pair/');
  const files = readdirSync(folder).filter((name) => name.endsWith('.yaml'));
  const { stdout, stderr } = swimEms(['check', ...files.map((name) => folder + name)]);
  expect([stdout.match(/: ok/g).length, stderr]).toEqual([3, '']);
});
