import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { COMMAND } from '../cli/command.js';
import { all, clientOf } from '../client/rig.js';
import { configFolder } from '../config/files.js';
import { oneEdge } from '../node/one-edge.js';
import { until } from '../support/until.js';

const ROOT = join(import.meta.dirname, '../..');
const { folder: home } = configFolder();
const read = (...path) => readFileSync(join(...path), 'utf8');
const guide = read(ROOT, 'docs/airlines.md');
const blocksOf = (language) =>
  [...guide.matchAll(/^```(\w+)\n(.*?)^```/gms)].filter(([, each]) => each === language).map(([, , block]) => block);

function start(words, env = {}) {
  const child = spawn(process.execPath, words, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const program = { output: '', closed: once(child, 'close'), stop: () => child.kill('SIGINT') && program.closed };
  child.stdout.on('data', (text) => (program.output += text));
  onTestFinished(program.stop);
  return program;
}

test('the guide shows the example programs as they are', () => {
  const programs = readdirSync(join(ROOT, 'examples')).filter((name) => /\.(ts|py)$/.test(name));
  expect([...blocksOf('ts'), ...blocksOf('python')].sort()).toEqual(
    programs.map((name) => read(ROOT, 'examples', name)).sort(),
  );
});

test('the example programs pass the type check', async () => {
  await promisify(execFile)('npx', ['tsc', '-p', 'examples'], { cwd: ROOT });
}, 60_000);

test("the guide's commands work as written, against the demo", async () => {
  const demo = start([COMMAND, 'demo', '--free-ports', '--dir', join(home, 'swim-demo')]);
  await until(() => demo.output.includes('To subscribe'), 'the demo is up', 90_000);
  // Only the port differs, so that a demo that someone has left running is not in the way.
  const portIn = (...path) => read(...path, 'rj-eems.yaml').match(/amqps:\/\/127\.0\.0\.1(:\d+)/)[1];
  const script = blocksOf('sh').join('\n').replace(portIn(ROOT, 'config/apac'), portIn(home, 'swim-demo'));
  const env = { ...process.env, HOME: home, PATH: `${join(process.execPath, '..')}:/usr/bin:${process.env.PATH}` };
  const { stdout } = await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], { cwd: ROOT, env });

  const countOf = (text) => stdout.split(text).length - 1;
  for (const name of ['RJ_JCAB', 'WS_CAAS']) {
    expect([countOf(`<SubmissionResponse provider="${name}"`), countOf(`${name} replied: <?xml`)]).toEqual([3, 2]);
  }
  expect(countOf('WS_NOBODY did not get it: unknown-recipient')).toBe(2);
  expect(readdirSync(join(home, 'swim-replies')).map((name) => name.slice(0, 7))).toEqual(['RJ_JCAB', 'WS_CAAS']);
  expect(stdout).toMatch(/<Notam>RWY 16R CLSD<\/Notam>\n$/);
}, 180_000);

test('the filing service answers, the subscriber follows, and Ctrl-C ends both cleanly', async () => {
  const edge = await oneEdge().start();
  await edge.region.credentials('RJ_JCAB');
  const { ca, cert, key } = edge.region.certificateFiles('RJ_JCAB');
  const env = { SWIM_EMS_URL: edge.url(), SWIM_EMS_CA: ca, SWIM_EMS_CERT: cert, SWIM_EMS_KEY: key };
  const [service, follower] = ['filing-service', 'follow-notams'].map((name) =>
    start([join(ROOT, `examples/${name}.ts`)], env),
  );
  const jal = await clientOf(edge, 'RJ_JAL');
  const [{ reply }] = await all(await jal.fileFlightPlan({ to: 'RJ_JCAB', body: '<plan/>' }));
  expect(String(reply.body)).toBe('<SubmissionResponse status="ACK"/>');
  expect(await all(await jal.request({ to: 'RJ_JCAB', body: 'hello' }))).toMatchObject([{ reason: 'rejected' }]);

  await until(() => follower.output === 'Subscribed\n', 'the subscription');
  await jal.publish('apac.rj.jal.aeronautical.notam.v1.new', { body: 'CLSD' });
  await until(() => follower.output.endsWith('apac.rj.jal.aeronautical.notam.v1.new: CLSD\n'), 'the NOTAM');
  expect([await service.stop(), await follower.stop()]).toEqual([
    [0, null],
    [0, null],
  ]);
}, 120_000);
