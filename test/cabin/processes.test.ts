import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { COMMAND, swimEms } from '../cli/command.js';
import { configFolder } from '../config/files.js';

const { folder } = configFolder();

test('the demonstrator holds, and flows prints what its configs allow', () => {
  const dir = join(folder, 'cabin');
  const demo = swimEms(['demo', 'cabin', '--once', '--free-ports', '--dir', dir]);
  expect(demo).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('All 50 readings arrive') });
  const files = readdirSync(dir).flatMap((name) => (name.endsWith('.yaml') ? join(dir, name) : []));
  expect(swimEms(['flows', ...files]).stdout.split('\n\n')).toEqual([
    `AC_GALLEY (AISD) > AC_HUB (AISD) > GS_GEMS > GS_EEMS
  topic       v1/data/airline/#  as fleet/ja801a/v1/data/airline/#
  topic       v1/response/#  as fleet/ja801a/v1/response/#`,
    `AC_GALLEY (AISD) > AC_HUB (AISD) > AC_SEATS (PIESD)
  topic       v1/data/airline/menu`,
    `GS_EEMS > GS_GEMS > AC_HUB (AISD) > AC_GALLEY (AISD)  [TOWARD A MORE TRUSTED DOMAIN]
  topic       fleet/ja801a/v1/command/#  as v1/command/#
  topic       fleet/ja801a/v1/data/airline/menu  as v1/data/airline/menu`,
    `GS_EEMS > GS_GEMS > AC_HUB (AISD) > AC_SEATS (PIESD)  [TOWARD A MORE TRUSTED DOMAIN]
  topic       fleet/ja801a/v1/data/airline/menu  as v1/data/airline/menu`,
    `AC_SEATS (PIESD) > AC_HUB (AISD) > AC_GALLEY (AISD)  [TOWARD A MORE TRUSTED DOMAIN]
  topic       v1/data/passenger/*/order\n`,
  ]);
  const aboard = JSON.parse(swimEms(['flows', '--json', ...files.filter((name) => !name.includes('/ground-'))]).stdout);
  expect(aboard.flows.map(({ isTowardMoreTrusted }) => isTowardMoreTrusted)).toEqual([false, true]);
  expect(aboard.unfollowed).toEqual([{ from: 'AC_HUB', to: 'GS_GEMS' }]);
}, 120_000);

test("the testbed's counters show each value arriving once, and the password that it prints opens each console", async () => {
  const demo = spawn(process.execPath, [COMMAND, 'demo', 'testbed', '--modules', '3', '--free-ports'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void demo.kill('SIGKILL'));
  let output = '';
  demo.stdout.on('data', (text) => (output += text));
  await vi.waitFor(() => expect(output).toContain('At 20: 180 of 180 heard, 0 out of turn'), 55_000);
  expect(output.match(/AC_NODE\d heard 60 of 60 values in order, and 0 repeated/g)).toHaveLength(3);

  const [, password] = /with the password (\w+)/.exec(output);
  const consoles = [...output.matchAll(/^ +(http\S+) +\w+, as (\w+)$/gm)];
  expect(consoles).toHaveLength(4);
  for (const [, url, operator] of consoles) {
    const headers = { authorization: `Basic ${btoa(`${operator}:${password}`)}`, 'x-requested-with': 'test' };
    expect((await fetch(`${url}api/v1/status`, { headers })).status).toBe(200);
  }
  demo.kill('SIGINT');
  expect(await once(demo, 'exit')).toEqual([0, null]);
}, 120_000);

test.each([
  [['testbed', '--modules', '0'], '--modules must be a whole number from 1 to 199.\n'],
  [['galley'], 'There is no example region "galley". Choose apac, cabin or testbed.\n'],
])('demo %s is refused in one line', (words, stderr) => {
  expect(swimEms(['demo', ...words, '--once', '--free-ports'])).toMatchObject({ status: 1, stderr });
});

test('the ground tells 40 aircraft with the same topics apart, and none hears of another', async () => {
  const bench = join(import.meta.dirname, '../bench/fleet.mjs');
  const { stdout } = await promisify(execFile)(process.execPath, [
    bench,
    '--aircraft=40',
    '--values=3',
    '--idle-seconds=0.1',
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    toGround: { sent: 120, missing: 0, repeatedOrMisnamed: 0 },
    toAircraft: { sent: 40, heard: 40, ofAnotherAircraft: 0 },
  });
}, 120_000);
