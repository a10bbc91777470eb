import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { holdPort } from '../../apps/demo/ports.js';
import { connect as connectClient } from '../../libs/client/index.js';
import { COMMAND, swimEms } from '../cli/command.js';
import { configFolder } from '../config/files.js';

const { folder, write } = configFolder();

async function startDemo(words, untilText) {
  const demo = spawn(process.execPath, [COMMAND, 'demo', '--free-ports', ...words], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void demo.kill('SIGKILL'));
  let output = '';
  demo.stdout.on('data', (text) => {
    output += text;
  });
  await vi.waitFor(() => expect(output).toContain(untilText), 50_000);
  return { demo, output };
}

async function expectNodesGone(output) {
  const ports = [...output.matchAll(/EMS {2}amqps:\/\/127\.0\.0\.1:(\d+)/g)].map(([, port]) => Number(port));
  expect(ports).toHaveLength(5);
  for (const port of ports) {
    await vi.waitFor(async () => {
      const socket = connect(port, '127.0.0.1');
      await expect(once(socket, 'connect').finally(() => socket.destroy())).rejects.toThrow('ECONNREFUSED');
    }, 5000);
  }
}

test("the scenarios hold with the user's payload, twice in one folder, whose configs pass check", async () => {
  const dir = join(folder, 'twice');
  const payload = write('plan.bin', Buffer.alloc(50_000, 'é\0'));
  for (let run = 0; run < 2; run++) {
    const { status, stdout, stderr } = swimEms(['demo', '--once', '--free-ports', '--dir', dir, '--payload', payload]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toContain('50000 bytes');
    expect(stdout).toContain('JCAB discovery service 2.0.0, of Japan Civil Aviation Bureau');
    expect(stdout).toMatch(/RJ_GEMS \(\d+ ms\) -\d+ ms-> VT_GEMS \(\d+ ms\) -\d+ ms-> WS_GEMS/);
    await expectNodesGone(stdout);
  }
  const configs = readdirSync(dir).filter((name) => name.endsWith('.yaml'));
  expect(swimEms(['check', ...configs.map((name) => join(dir, name))])).toMatchObject({ status: 0, stderr: '' });
}, 120_000);

test('it stays up, its instructions work, and Ctrl-C leaves nothing behind', async () => {
  const { demo, output } = await startDemo([], 'To subscribe');
  const shown = (label) => output.match(new RegExp(`^ {3}${label} +(.+)$`, 'm'))[1];
  const [cert, key, ca] = ['certificate', 'key', 'CA'].map((label) => readFileSync(shown(label), 'utf8'));
  const jal = await connectClient({ url: shown('url'), tls: { cert, key, ca } });
  const id = await jal.send({ body: 'a plan', to: 'WS_CAAS' });
  expect(await (await jal.receive()).take(10_000)).toMatchObject({ correlationId: id });
  await jal.close();

  demo.kill('SIGINT');
  expect(await once(demo, 'exit')).toEqual([0, null]);
  await expectNodesGone(output);
  expect(existsSync(shown('CA'))).toBe(false);
});

test('the nodes end even when the demo is killed outright', async () => {
  const { demo, output } = await startDemo(['--dir', join(folder, 'killed')], 'All links are up');
  demo.kill('SIGKILL');
  await expectNodesGone(output);
});

test('a missing payload and a folder with other files are refused in one line', () => {
  const refusal = (...words) => swimEms(['demo', '--once', '--free-ports', ...words]);
  const missing = join(folder, 'none.xml');
  expect(refusal('--payload', missing)).toMatchObject({
    status: 1,
    stderr: `Cannot read the payload ${missing}: there is no such file.\n`,
  });
  write('mine/notes.txt', '');
  expect(refusal('--dir', join(folder, 'mine'))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('not empty'),
  });
});

test('a busy port is named, with the way out', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  await expect(holdPort(server.address().port)).rejects.toThrow(/Port \d+ is in use.*--free-ports/);
});
