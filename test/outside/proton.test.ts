import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { hashPassword } from '../../dist/libs/security/index.js';
import { shareFigure1 } from '../node/shared-region.js';

const SCRIPT = join(import.meta.dirname, 'proton-participant.py');
const password = 'pässword';

const { region, rj, ws } = shareFigure1(async ({ rj }) => {
  rj.config.participants.RJ_JCAB.passwordHash = await hashPassword(password);
  for (const name of ['RJ_JAL', 'WS_CAAS', 'RJ_OPS']) await region.credentials(name);
});

async function proton(scenario) {
  const [RJ, WS] = [rj, ws].map(({ ports }) => `amqps://localhost:${ports.amqps}`);
  const words = [SCRIPT, scenario, JSON.stringify({ RJ, WS, pki: join(region.folder, 'pki'), password })];
  return JSON.parse((await promisify(execFile)('/usr/bin/python3', words, { timeout: 50_000 })).stdout);
}

test('Proton files a large plan across four nodes, and gets the reply and the report', async () => {
  expect(await proton('filing')).toEqual({
    isBodyWhole: true,
    changedProperties: [],
    header: [true, 8, true, true, 0],
    stamps: ['RJ_EEMS', 'RJ_GEMS', 'WS_GEMS', 'WS_EEMS'].flatMap((id) => [`${id}_IN`, `${id}_OUT`]),
    reply: ['ACK', 'WS_CAAS', true],
    report: ['delivered', true],
  });
});

test('Proton logs in with a password, sees the condition of each refusal, and goes on', async () => {
  const [invalid, unauthorized] = ['amqp:invalid-field', 'amqp:unauthorized-access'];
  const conditions = [invalid, unauthorized, unauthorized, unauthorized, invalid];
  expect(await proton('refusals')).toEqual({ conditions, after: 'still works' });
});

test('Proton browses, releases, modifies and rejects', async () => {
  const seen = { browsed: 'stubborn', counts: [0, 0, 0, 1], letter: 'stubborn', reasons: ['rejected', 'rejected'] };
  expect(await proton('outcomes')).toEqual(seen);
});

test('Proton resumes a durable subscription with a selector on a remote topic', async () => {
  expect(await proton('weather')).toEqual(['RJTT', 'RJAA']);
});

test('Proton gets a reply from another Edge on a temporary queue', async () => {
  expect(await proton('temporary_queue')).toBe('reply to request');
});
