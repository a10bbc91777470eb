import { once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { call } from '../http/web.js';
import { connect as connectMqtt } from '../mqtt/cabin.js';
import { Region } from '../support/region.js';
import { outcomesOf, SCHEMES } from './callers.js';

const OLD = { maxVersion: 'TLSv1.2' };
const region = new Region(SCHEMES);
const edge = region.edge('RJ_EEMS', ['RJ_JAL'], { operators: { RJ_OPS: {} } });
edge.config.admin = edge.config.admin.replace('http', 'https');
const dialled = [];

beforeAll(async () => {
  const tls = { ...(await region.credentials('RJ_GEMS')), ...OLD, requestCert: true };
  const uplink = createServer(tls, (socket) => {
    dialled.push(socket.getPeerCertificate().subject.CN);
    socket.on('error', () => {}).end();
  });
  const port = region.port();
  await once(uplink.listen(port, '127.0.0.1'), 'listening');
  region.onClose(() => uplink.close());
  edge.config.uplinks = [{ id: 'RJ_GEMS', url: `amqps://127.0.0.1:${port}` }];
  await region.start();
});
afterAll(() => region.close());

const logIn = () => [
  edge.connect('RJ_JAL', OLD),
  connectMqtt(edge, 'RJ_JAL', OLD),
  ...[
    call(edge, 'RJ_JAL', '/swim/v1/topics', OLD),
    call(edge, 'RJ_OPS', '/api/v1/status', { ...OLD, port: edge.ports.admin, headers: { 'x-requested-with': 'test' } }),
  ].map(async (answer) => expect((await answer).status).toBe(200)),
];

async function shakeHands(options) {
  const socket = connect({
    host: '127.0.0.1',
    port: edge.ports.amqps,
    ...(await region.credentials('RJ_JAL')),
    ...options,
  });
  region.onClose(() => socket.destroy());
  await once(socket, 'secureConnect');
  return socket.on('error', () => {});
}

test('TLS 1.2 is refused, in and out, until tls.minVersion allows it', async () => {
  expect(await outcomesOf(logIn())).toEqual(Array(4).fill('refused'));
  await edge.waitForLog({ msg: 'cannot reach', cause: 'protocol version' });
  expect(dialled).toEqual([]);
  edge.config.tls.minVersion = 1.2;
  await edge.reload();
  expect(await outcomesOf(logIn())).toEqual(Array(4).fill('in'));
  await expect.poll(() => dialled[0], { timeout: 30_000 }).toBe('RJ_EEMS');
});

test('a client that has TLS 1.3 still gets it', async () => {
  expect((await shakeHands({})).getProtocol()).toBe('TLSv1.3');
});

test.each([
  ['ECDHE-ECDSA-AES128-GCM-SHA256', 'in'],
  ['ECDHE-ECDSA-CHACHA20-POLY1305', 'in'],
  ['ECDHE-ECDSA-AES128-SHA256', 'refused'],
  ['ECDHE-ECDSA-AES256-SHA', 'refused'],
])('with TLS 1.2, %s is %s', async (ciphers, outcome) => {
  expect(await outcomesOf([shakeHands({ ...OLD, ciphers })])).toEqual([outcome]);
});

test('a TLS 1.2 session is neither resumed nor renegotiated', async () => {
  const socket = await shakeHands({ ...OLD, session: (await shakeHands(OLD)).getSession() });
  expect(socket.isSessionReused()).toBe(false);
  const outcome = await new Promise((resolve) => socket.once('error', resolve).resume().renegotiate({}, resolve));
  expect(outcome?.message).toContain('no renegotiation');
});
