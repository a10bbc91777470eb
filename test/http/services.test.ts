import { once } from 'node:events';
import { Agent } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createTestAuthority, hashPassword } from '../../libs/security/index.js';
import { until, useRegion } from '../support/region.js';
import { answerTo, backend, call, dial, expectProblem, FILING, open, SCHEMES, talk, untilStatus } from './web.js';

async function edgeWith(region, keys, config = {}) {
  const services = { [FILING]: { allow: '*', ...keys } };
  return region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_JCAB'], { services, ...config }).start();
}

test('load is shared, and a body goes whole to the next backend if one cannot be reached', async () => {
  const region = useRegion(SCHEMES);
  const [first, second] = [await backend(region), await backend(region)];
  const edge = await edgeWith(region, { backends: [`http://127.0.0.1:${region.port()}`, first.url, second.url] });
  for (let count = 0; count < 12; count++) {
    expect((await call(edge, 'RJ_JAL', FILING, { body: `plan ${count}` })).text).toBe(`plan ${count}`);
  }
  expect(first.seen.length + second.seen.length).toBe(12);
  expect(Math.min(first.seen.length, second.seen.length)).toBeGreaterThanOrEqual(4);

  await Promise.all([first.close(), second.close()]);
  await until(async () => /reached/.test((await call(edge, 'RJ_JAL', FILING)).text), 'no backend is left');
  expectProblem(await call(edge, 'RJ_JAL', FILING), 502, 'RJ_EEMS', /no backend/);
  await backend(region, {}, { port: first.port });
  expect((await call(edge, 'RJ_JAL', FILING)).status).toBe(200);
});

test('a backend that keeps failing is passed over', async () => {
  const region = useRegion(SCHEMES);
  const failing = await backend(region, { '/x': (_, response) => response.writeHead(503).end() });
  const edge = await edgeWith(region, { backends: [failing.url, (await backend(region)).url] });
  for (let count = 0; count < 12; count++) await call(edge, 'RJ_JAL', `${FILING}/x`);
  expect(failing.seen).toHaveLength(3);
});

test('a backend gets nothing while it fails its health check', async () => {
  const region = useRegion(SCHEMES);
  let status = 500;
  const only = await backend(region, { '/health': (_, response) => response.writeHead(status).end() });
  const edge = await edgeWith(region, { backends: only.url, healthCheck: { path: '/health', interval: '500ms' } });
  await edge.waitForLog('backend failed its health check');
  const refusal = await call(edge, 'RJ_JAL', `${FILING}/x`);
  expectProblem(refusal, 503, 'RJ_EEMS', /healthy/);
  expect([refusal.headers['retry-after'], only.at('/x')]).toEqual(['1', []]);
  status = 200;
  await untilStatus(200, edge, 'RJ_JAL', FILING);
});

test("an https:// backend must prove itself, and is shown the node's certificate", async () => {
  const region = useRegion(SCHEMES);
  const stranger = await backend(region, {}, { tls: await (await createTestAuthority('other')).issue('BACKEND') });
  const known = await backend(region, {}, { tls: { ...(await region.credentials('BACKEND')), requestCert: true } });
  const edge = await edgeWith(region, { backends: [stranger.url, known.url] });
  expect((await call(edge, 'RJ_JAL', FILING)).status).toBe(200);
  expect([stranger.seen, known.seen[0].socket.getPeerCertificate().subject.CN]).toEqual([[], 'RJ_EEMS']);
});

test('a backend that prefers HTTP/2 is still called with HTTP/1.1', async () => {
  const region = useRegion(SCHEMES);
  const tls = { ...(await region.credentials('BACKEND')), ALPNProtocols: ['h2', 'http/1.1'] };
  const service = await backend(region, {}, { tls });
  const edge = await edgeWith(region, { backends: service.url });
  expect((await call(edge, 'RJ_JAL', FILING, { body: 'plan' })).text).toBe('plan');
  expect(service.seen[0].socket.alpnProtocol).toBe('http/1.1');
});

test('a request with a media type and no body is passed on as empty', async () => {
  const region = useRegion(SCHEMES);
  const service = await backend(region);
  const edge = await edgeWith(region, { backends: service.url });
  const post = (path) =>
    `POST ${path} HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n`;
  expect(await talk(edge, 'RJ_JAL', post(FILING))).toMatch(/^HTTP\/1.1 200/);
  expect(service.seen[0].body).toHaveLength(0);
  expect(await talk(edge, 'RJ_JAL', post('/swim/v1/subscriptions'))).toMatch(/^HTTP\/1.1 400.*not JSON/s);
});

test('the limits are for each caller, and a place is freed when its caller goes', async () => {
  const region = useRegion(SCHEMES);
  const service = await backend(region, { '/never': () => {} });
  const edge = await edgeWith(region, { backends: service.url, concurrency: 1, rateLimit: { perSecond: 1, burst: 3 } });
  const held = (await open(edge, 'RJ_JAL', `${FILING}/never`)).end();
  await until(() => service.seen.length, 'the request arrives');
  expectProblem(await call(edge, 'RJ_JAL', FILING), 429, 'RJ_EEMS', /under way/);
  await untilStatus(429, edge, 'RJ_JCAB', FILING);
  expect(await edge.waitForLog({ caller: 'RJ_JCAB', status: 429 })).toHaveProperty(
    'problem',
    expect.stringContaining('times a second'),
  );
  expect(service.seen.length).toBeGreaterThanOrEqual(4);
  held.destroy();
  await untilStatus(200, edge, 'RJ_JAL', FILING);
});

test('callers that go at once, while many requests are under way, keep no place', async () => {
  const region = useRegion(SCHEMES);
  const service = await backend(region, { '/never': () => {} });
  const edge = await edgeWith(region, { backends: service.url, concurrency: 10 });
  for (let count = 0; count < 10; count++) (await open(edge, 'RJ_JCAB', `${FILING}/never`)).end();
  await until(() => service.seen.length === 10, 'the crowd arrives');
  for (let count = 0; count < 30; count++) {
    const socket = await dial(edge, 'RJ_JAL');
    await buffer(socket.end(`GET ${FILING}/never HTTP/1.1\r\nHost: a\r\n\r\n`));
  }
  const answers = await Promise.all(Array.from({ length: 9 }, () => call(edge, 'RJ_JAL', FILING)));
  expect(answers.map(({ status }) => status)).toEqual(Array(9).fill(200));
});

test('every wait ends: for headers, for a backend, and in a stalled response', async () => {
  const region = useRegion(SCHEMES);
  const flood = (_, response) => response.end(Buffer.alloc(64 << 20));
  const service = await backend(region, { '/never': () => {}, '/stall': (_, res) => res.write('a'), '/flood': flood });
  const edge = await edgeWith(region, { backends: service.url }, { limits: { httpTimeout: '1s' } });
  const unread = once((await open(edge, 'RJ_JAL', `${FILING}/flood`)).end(), 'response');
  const upload =
    'POST /swim/v1/subscriptions HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 9';
  await Promise.all([
    expect(talk(edge, 'RJ_JAL', '')).resolves.toMatch(/^HTTP\/1.1 408/),
    expect(talk(edge, 'RJ_JAL', `GET ${FILING} HTTP/1.1\r\nHost:`)).resolves.toMatch(/^HTTP\/1.1 408/),
    expect(talk(edge, 'RJ_JAL', `${upload}\r\n\r\n{`)).resolves.toMatch(/^HTTP\/1.1 408/),
    expect(call(edge, 'RJ_JAL', `${FILING}/never`, { headers: { 'apac-timeout': 900_000 } })).resolves.toMatchObject({
      status: 504,
    }),
    expect(call(edge, 'RJ_JAL', `${FILING}/stall`)).rejects.toThrow('aborted'),
    edge.waitForLog({ path: '/flood', problem: 'stalled' }),
  ]);
  await expect(buffer((await unread)[0])).rejects.toThrow('aborted');
});

test('a pipelined request is not blamed for the time that it was left unread', async () => {
  const region = useRegion(SCHEMES);
  const drip = async (_, response) => {
    for (let count = 0; count < 14; count++) await sleep(250, response.write('a'));
    response.end('z');
  };
  const service = await backend(region, { '/drip': drip });
  const edge = await edgeWith(region, { backends: service.url }, { limits: { httpTimeout: '1s' } });
  const head = (line) => `${line} HTTP/1.1\r\nHost: a\r\n`;
  const requests = `${head(`GET ${FILING}/drip`)}\r\n${head(`POST ${FILING}`)}Content-Length: 4\r\n\r\nplan${head('GET /')}`;
  const socket = await dial(edge, 'RJ_JAL');
  socket.write(requests);
  const patient = buffer(socket).then(String);
  const unfinished = talk(edge, 'RJ_JAL', requests);
  await until(() => service.seen.length === 4, 'the waiting requests are handled');
  socket.write('Connection: close\r\n\r\n');
  const statusesOf = (text) => text.match(/(?<=HTTP\/1.1 )\d+/g);
  expect(statusesOf(await patient)).toEqual(['200', '200', '404']);
  expect(statusesOf(await unfinished)).toEqual(['200', '200', '408']);
});

test('a password logs a participant in, for services and for messaging', async () => {
  const region = useRegion(SCHEMES);
  const service = await backend(region);
  const participants = { RJ_JAL: { passwordHash: await hashPassword('pä:ss') }, RJ_JCAB: {} };
  const edge = await edgeWith(region, { backends: service.url }, { participants });
  for (const path of [FILING, '/swim/v1/topics']) {
    expect((await call(edge, undefined, path, { auth: 'rj_jal:pä:ss' })).status).toBe(200);
    const wrong = await call(edge, undefined, path, { auth: 'RJ_JAL:other' });
    expectProblem(wrong, 401, 'RJ_EEMS', /wrong/);
    expect(wrong.headers['www-authenticate']).toMatch(/^Basic /);
    expectProblem(await call(edge, 'RJ_JCAB', path, { auth: 'RJ_JAL:pä:ss' }), 401, 'RJ_EEMS', /RJ_JCAB's/);
  }
  expect(service.seen.map(({ headers }) => [headers['apac-source'], headers.authorization])).toEqual([
    ['RJ_JAL', undefined],
  ]);
});

test('a reload applies to open connections, and neither it nor a stop cuts a request short', async () => {
  const region = useRegion(SCHEMES);
  const waiting = [];
  const service = await backend(region, { '/slow': (_, response) => waiting.push(response) });
  const edge = await edgeWith(region, { backends: service.url });
  const agent = new Agent({ keepAlive: true });
  expect((await call(edge, 'RJ_JAL', FILING, { agent })).status).toBe(200);
  const slow = answerTo((await open(edge, 'RJ_JCAB', `${FILING}/slow`)).end());
  await until(() => waiting.length, 'the request arrives');

  delete edge.config.participants.RJ_JAL;
  edge.config.services = { [`${FILING}-1`]: edge.config.services[FILING] };
  await edge.reload();
  expectProblem(await call(edge, 'RJ_JAL', `${FILING}-1`, { agent }), 401, 'RJ_EEMS');
  expect((await call(edge, 'RJ_JCAB', `${FILING}-1`)).status).toBe(200);
  expectProblem(await call(edge, 'RJ_JCAB', FILING), 404, 'RJ_EEMS');

  const exit = edge.stop();
  await edge.waitForLog('stopping');
  waiting[0].end('in time');
  expect([(await slow).text, await exit, edge.errors]).toEqual(['in time', 0, '']);
  expect(edge.findLogs({ path: '/slow', status: 200 })).toHaveLength(1);
});

test('a request goes round a Gateway that cannot be reached, and an impostor gets nothing', async () => {
  const region = useRegion(SCHEMES);
  const { rj, rjGems, wsGems, ws } = region.figure1();
  const vtGems = region.gateway('VT_GEMS');
  region.peer(wsGems, vtGems);
  region.peer(rjGems, vtGems);
  const cable = region.cable(rjGems, { scheme: 'https' });
  wsGems.config.peers.RJ_GEMS.httpUrl = `https://127.0.0.1:${cable.port}`;
  // The first address of a standby pair answers with another node's certificate.
  const impostor = await backend(region, {}, { tls: await region.credentials('VT_GEMS') });
  ws.config.uplinks.unshift({ id: 'WS_GEMS', httpUrl: `https://127.0.0.1:${impostor.port}` });
  const service = await backend(region);
  await region.start(rj, rjGems, wsGems, ws, vtGems);
  await region.linked();
  rj.config.services = { [FILING]: { backends: service.url, allow: 'WS_CAAS' } };
  await rj.reload();
  const untilVia = (via) =>
    until(async () => {
      const { text } = await call(ws, 'WS_CAAS', FILING, { body: 'plan' });
      return text === 'plan' && service.seen.at(-1).headers['apac-via'] === `WS_EEMS,WS_GEMS,${via},RJ_EEMS`;
    }, `the way through ${via}`);
  await untilVia('RJ_GEMS');
  cable.cut();
  await untilVia('VT_GEMS,RJ_GEMS');
  expect(impostor.seen).toEqual([]);

  await rj.kill();
  await until(async () => /reached/.test((await call(ws, 'WS_CAAS', FILING)).text), 'the Edge is missed');
  expectProblem(await call(ws, 'WS_CAAS', FILING), 502, 'RJ_GEMS', /RJ_EEMS cannot be reached/);
});

test("a link takes requests only for the services that it names, and not in the name of another Edge's participant", async () => {
  const region = useRegion(SCHEMES);
  const service = { backends: (await backend(region)).url, allow: '*' };
  const gateway = region.gateway('RJ_GEMS');
  const rj = region.edge('RJ_EEMS', ['RJ_JCAB'], { services: { [FILING]: service, [`${FILING}-1`]: service } });
  const other = region.edge('RJ_OTHER', ['RJ_JAL']);
  region.uplink(rj, gateway);
  region.uplink(other, gateway, { parentKeys: { takeFor: FILING } });
  await region.start();
  await untilStatus(200, other, 'RJ_JAL', FILING);
  expectProblem(await call(other, 'RJ_JAL', `${FILING}-1`), 403, 'RJ_GEMS', /may not be reached from RJ_OTHER/);
  const headers = { 'apac-source': 'RJ_JCAB', 'apac-via': 'RJ_OTHER' };
  expectProblem(await call(gateway, 'RJ_OTHER', FILING, { headers }), 403, 'RJ_GEMS', /may not speak for/);
});
