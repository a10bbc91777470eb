import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { asLine } from '../../apps/cli/as-text.js';
import { hashPassword } from '../../dist/libs/security/index.js';
import { clientOf, texts } from '../client/rig.js';
import { oneEdge } from '../node/one-edge.js';
import { noise, range } from '../node/traffic.js';
import { until } from '../support/until.js';
import { COMMAND } from './command.js';

const TOPIC = 'apac.rj.jal.met.metar.v1.report';
const jsonLines = (text) => String(text).trim().split('\n').map(JSON.parse);

/** `launch` and `run` take the name to log in with, and the command's words. */
async function start(edge = oneEdge()) {
  const { region } = await edge.start();
  for (const name of ['RJ_JAL', 'RJ_JCAB']) await region.credentials(name);
  const launch = (name, words, { env = {}, stdout = 'pipe' } = {}) => {
    const { ca, cert, key } = region.certificateFiles(name);
    const login = { SWIM_EMS_URL: edge.url(), SWIM_EMS_CA: ca, SWIM_EMS_CERT: cert, SWIM_EMS_KEY: key };
    const options = { cwd: region.folder, env: { ...process.env, ...login, ...env }, stdio: ['pipe', stdout, 'pipe'] };
    const child = spawn(process.execPath, [COMMAND, ...words], options);
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { child, stdout: Buffer.alloc(0), stderr: '' };
    child.stdout?.on('data', (bytes) => (seen.stdout = Buffer.concat([seen.stdout, bytes])));
    child.stderr.on('data', (text) => (seen.stderr += text));
    seen.ended = once(child, 'close').then(([status]) => ({ status, stdout: seen.stdout, stderr: seen.stderr }));
    return seen;
  };
  const run = (name, words, { input = '', ...options } = {}) => {
    const { child, ended } = launch(name, words, options);
    child.stdin.on('error', () => {}).end(input);
    return ended;
  };
  return { edge, launch, run, path: (name) => join(region.folder, name) };
}

test('a file goes through byte for byte, with its headers, and a second run with the same id adds nothing', async () => {
  const { run, path } = await start();
  writeFileSync(path('plan.bin'), noise(1, 300_000));
  writeFileSync(path('second.bin'), noise(2, 100));
  const words = ['send', 'plan.bin', 'second.bin', '--to', ' rj_jcab;', '--id', 'p', '--ff-ice', 'filed_flight_plan'];
  for (const _ of range(2)) {
    const sent = await run('RJ_JAL', [...words, '-H', 'ACID: JAL711', '-H', 'NOTE=a=b', '--ttl', '5M']);
    expect(sent).toEqual({ status: 0, stdout: Buffer.from('p\np-2\n'), stderr: '' });
  }
  expect((await run('RJ_JCAB', ['receive', '--count', '1'])).stdout.equals(noise(1, 300_000))).toBe(true);
  const { status, stdout } = await run('RJ_JCAB', ['receive', '--json', '--count', '2', '--wait', '2']);
  const properties = { ACID: 'JAL711', NOTE: 'a=b', APAC_MESSAGE_TYPE: 'FILED_FLIGHT_PLAN' };
  const second = { message_id: 'p-2', priority: 8, properties, body_base64: noise(2, 100).toString('base64') };
  expect([status, jsonLines(stdout)]).toMatchObject([5, [second]]);
  expect(Math.ceil(jsonLines(stdout)[0].ttl_ms / 60_000)).toBe(5);
});

test('send --wait tells replies, failures and silence apart', async () => {
  const { edge, run } = await start();
  void (await clientOf(edge, 'RJ_JCAB')).serve(({ body }) => (String(body) === 'plan' ? { body: 'ACK' } : undefined));
  const send = (input, ...words) => run('RJ_JAL', ['send', '--to', 'RJ_JCAB', ...words], { input });
  expect(await send('plan', '--wait', '30')).toMatchObject({ status: 0, stdout: Buffer.from('ACK\n') });
  expect(await send('other', '--wait', '2')).toMatchObject({
    status: 5,
    stderr: expect.stringContaining('not answered'),
  });
  const { status, stdout } = await send('plan', '--to', 'RJ_NOBODY', '--wait', '30', '--json');
  expect(status).toBe(4);
  expect(jsonLines(stdout).sort((a, b) => a.status.localeCompare(b.status))).toMatchObject([
    { status: 'accepted', input: 'standard input' },
    { status: 'failed', recipient: 'RJ_NOBODY', reason: 'unknown-recipient' },
    { status: 'replied', recipient: 'RJ_JCAB', reply: { body: 'ACK' } },
  ]);
});

test('replies that are saved at the same time each get a file with their own bytes', async () => {
  const { edge, run, path } = await start();
  void (await clientOf(edge, 'RJ_JCAB')).serve(({ id }) => ({ body: `reply to ${id}` }), { concurrency: 20 });
  const words = ['send', '--to', 'RJ_JCAB', '--lines', '--wait', '30', '--out', 'replies', '--json'];
  const { status, stdout, stderr } = await run('RJ_JAL', words, { input: range(20).join('\n') });
  expect([status, stderr]).toEqual([0, '']);
  const answers = jsonLines(stdout).filter(({ reply }) => reply);
  expect(answers).toHaveLength(20);
  for (const { message_id: id, reply } of answers)
    expect(readFileSync(path(reply.file), 'utf8')).toBe(`reply to ${id}`);
});

test('lines from a pipe reach a durable subscriber in order and once, though the Edge is killed meanwhile', async () => {
  const { edge, launch } = await start();
  const subscriber = launch('RJ_JCAB', ['subscribe', 'apac.rj.#', '--name', 'all', '--durable']);
  await until(() => subscriber.stderr.includes('Subscribed'), 'the subscription');
  const publisher = launch('RJ_JAL', ['publish', TOPIC, '--lines', '--timeout', '1m']);
  const lines = range(3000).map((number) => `METAR 東京 ${number}`);
  publisher.child.stdin.write(`${lines.slice(0, 2000).join('\r\n')}\n\n`);
  await until(() => subscriber.stdout.length > 0, 'the first lines');
  await edge.kill();
  publisher.child.stdin.end(lines.slice(2000).join('\n'));
  await until(() => /Sent \d+ messages/.test(publisher.stderr), 'progress is shown');
  await edge.start();
  expect(await publisher.ended).toMatchObject({ status: 0, stderr: expect.stringContaining('Sent 3000 messages') });
  await until(() => subscriber.stdout.includes('東京 2999'), 'the last line');
  subscriber.child.kill('SIGINT');
  const { status, stdout, stderr } = await subscriber.ended;
  expect([status, String(stdout)]).toEqual([0, `${lines.join('\n')}\n`]);
  expect(stderr).toMatch(/Lost amqps:.*Connected to amqps:/s);
});

test('what cannot be written out stays in the queue', async () => {
  const { edge, launch, run, path } = await start();
  await (await clientOf(edge, 'RJ_JAL')).send({ to: 'RJ_JCAB', body: 'precious' });
  const cannotWrite = { status: 1, stderr: expect.stringMatching(/^Cannot write to .*\n$/) };
  const unread = launch('RJ_JCAB', ['receive']);
  unread.child.stdout.destroy();
  expect(await unread.ended).toMatchObject(cannotWrite);
  writeFileSync(path('file'), '');
  const readOnly = openSync(path('file'), 'r');
  onTestFinished(() => closeSync(readOnly));
  expect(await run('RJ_JCAB', ['receive'], { stdout: readOnly })).toMatchObject(cannotWrite);
  expect(await run('RJ_JCAB', ['receive', '--out', 'file'])).toMatchObject(cannotWrite);
  expect(await (await (await clientOf(edge, 'RJ_JCAB')).receive()).take()).toMatchObject({
    body: Buffer.from('precious'),
    deliveryCount: 0,
  });
});

test("a sender's ids and headers stay text, in file names and in what is printed", async () => {
  const { edge, run, path } = await start();
  const jal = await clientOf(edge, 'RJ_JAL');
  const ids = ['../../up', '..\\..\\up', '/root', 'a\0\n\x1b[2J', 'x'.repeat(5000), 'same', 'same'];
  const headers = { NOTE: '\x1b]0;title\x07\x9b2J\u202e' };
  for (const [at, id] of ids.entries()) await jal.send({ to: 'RJ_JCAB', id, body: `${at}`, headers });
  const { stdout } = await run('RJ_JCAB', ['receive', '--json', '--out', 'in/box', '--count', `${ids.length}`]);
  expect(String(stdout)).toMatch(/^[ -~\n]+$/);
  const views = jsonLines(stdout);
  expect(views).toMatchObject(ids.map((id) => ({ message_id: id, properties: headers })));
  expect(views.map(({ file }) => readFileSync(path(file), 'utf8'))).toEqual(range(ids.length).map(String));
  expect(readdirSync(path('in/box'))).toEqual(ids.map(() => expect.stringMatching(/^RJ_JAL-[\w-]+\.bin$/)));
  expect(asLine('a\n\r\x1b[2J東京')).toBe('a\\n\\u000d\\u001b[2J東京');
});

test('a password comes from a file or the environment, and each kind of failure has its exit code', async () => {
  const edge = oneEdge();
  edge.config.participants.RJ_JAL.passwordHash = await hashPassword('pässword');
  const { run, path } = await start(edge);
  writeFileSync(path('secret'), '\uFEFFpässword\r\n');
  const noCertificate = { SWIM_EMS_CERT: '', SWIM_EMS_KEY: '', SWIM_EMS_USER: 'rj_jal' };
  const send = ['send', '--to', 'RJ_JCAB'];
  const cases = [
    [0, /^$/, [...send, '--password-file', 'secret'], noCertificate],
    [0, /^$/, send, { ...noCertificate, SWIM_EMS_PASSWORD: 'pässword' }],
    [3, /refused the login/, send, { ...noCertificate, SWIM_EMS_PASSWORD: 'wrong' }],
    [3, /may not publish/, ['publish', 'private.topic']],
    [2, /ECONNREFUSED/, [...send, '--timeout', '1', '--url', `amqps://localhost:${edge.region.port()}`]],
    [1, /--url or SWIM_EMS_URL/, send, { SWIM_EMS_URL: '' }],
    [1, /Cannot read none.xml: there is no such file/, [...send, 'secret', 'none.xml']],
    [1, /NAME=VALUE/, [...send, '-H', 'ACID']],
    [1, /PREFIX_ORGANISATION/, ['send', '--to', 'JCAB']],
  ];
  for (const [status, problem, words, env] of cases) {
    const stderr = expect.stringMatching(problem);
    expect(await run('RJ_JAL', words, { env, input: 'sent' })).toMatchObject({ status, stderr });
  }
  expect(await texts(await (await clientOf(edge, 'RJ_JCAB')).receive(), 2)).toEqual(['sent', 'sent']);
  await edge.waitForMetric('queue_depth', 'RJ_JCAB.OUT', 0);
});
