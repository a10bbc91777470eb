import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Region, until } from '../support/region.js';
import { answerTo, backend, call, dial, expectProblem, FILING, open, SCHEMES, talk, untilStatus } from './web.js';

const PRIVATE = '/apac/jp/jcab/internal/json-1-0';
const MIB = 1 << 20;
const region = new Region(SCHEMES);
const { rj, rjGems, wsGems, ws } = region.figure1();
let service;
let sentMib = 0;

function* mebibytes(count) {
  const chunk = Buffer.alloc(MIB, 'x');
  for (sentMib = 0; sentMib < count; sentMib++) yield chunk;
}

beforeAll(async () => {
  service = await backend(region, {
    '/busy': (_, response) => response.writeHead(503).end('busy'),
    '/never': () => {},
    '/reset': (incoming) => incoming.socket.destroy(),
    '/half': (_, response) => response.write('half', () => response.destroy()),
    '/events': (_, response) => response.flushHeaders(),
    '/large': (_, response) => pipeline(Readable.from(mebibytes(256)), response).catch(() => {}),
    '/legacy': ({ socket }) => socket.end(Buffer.concat([Buffer.from('HTTP/1.0 200 OK\r\n\r\n'), ...mebibytes(8)])),
    '/odd': ({ socket }) => socket.end('HTTP/1.1 200 OK\r\nTrailer: x\r\nContent-Length: 2\r\n\r\nok'),
    '/named': ({ socket, url }) => {
      socket.write(
        `HTTP/1.1 200 OK\r\nX-Name: 東京\r\nConnection: close\r\nContent-Length: 2\r\n\r\n${url.split('_')[1]}`,
      );
      setTimeout(() => socket.end('ok'.slice(url.split('_')[1].length)), 100);
    },
    '/made': (_, response) =>
      response.writeHead(201, { location: `${service.url}/plans/1?a=b`, 'set-cookie': ['a=1', 'b=2'] }).end(),
  });
  rj.config.services = {
    [FILING]: { backends: service.url, allow: ['RJ_*', 'WS_CAAS'], requestSize: '4 MiB' },
    [PRIVATE]: { backends: service.url },
  };
  await region.start();
  await untilStatus(200, ws, 'WS_CAAS', FILING);
});
afterAll(() => region.close());

const caas = (resource, options = {}) => call(ws, 'WS_CAAS', FILING + resource, options);

describe('what reaches the backend across four nodes', () => {
  test.each([
    '',
    '/',
    '?a=1',
    '/Plans//JAL711;v=1/...',
    '/services/http%3A%2F%2Fa.example%2Fb',
    '/%e6%9d%b1%E4%BA%AC/{a}/100%25',
    `/x?b=2&a=1&a=%20+'"&empty&back=../..&bad=%zz&latin=%E9?`,
  ])('the resource and query %j, unchanged', async (rest) => {
    expect((await caas(rest)).status).toBe(200);
    expect(service.seen.at(-1).url).toBe(`/base${rest}`);
  });

  test('the service path is read in any case', async () => {
    expect((await call(ws, 'WS_CAAS', `${FILING.toUpperCase()}/Case`)).status).toBe(200);
    expect(service.seen.at(-1).url).toBe('/base/Case');
  });

  test.each(['POST', 'PUT', 'PATCH', 'DELETE'])('the bytes of a %s', async (method) => {
    const body = randomBytes(2 * MIB);
    const headers = { 'content-type': 'application/json', expect: '100-continue', 'transfer-encoding': 'chunked' };
    expect((await caas('/echo', { method, body, headers })).body.equals(body)).toBe(true);
    expect(service.seen.at(-1).method).toBe(method);
  });

  test("the caller's identity, whatever it claims, and none of its credentials", async () => {
    const claimed = ['APAC-Source', 'APAC_Source', 'apac.source', 'APAC-Via', 'APAC-Scope', 'Forwarded', 'X-Real-IP'];
    claimed.push('X-Forwarded-For', 'X_Forwarded_Host', 'X-Forwarded-Client-Cert', 'X-Original-URL', 'SSL-Client-S-DN');
    const headers = Object.fromEntries(claimed.map((name) => [name, 'RJ_JCAB']));
    const kept = { accept: 'application/json', 'accept-language': 'en', 'apac-category': 'FIXM' };
    await caas('/who', { headers: { ...headers, ...kept, authorization: 'Bearer secret', connection: 'apac-source' } });
    expect(service.seen.at(-1).headers).toEqual({
      ...kept,
      host: `127.0.0.1:${service.port}`,
      connection: 'keep-alive',
      'apac-source': 'WS_CAAS',
      'apac-via': 'WS_EEMS,WS_GEMS,RJ_GEMS,RJ_EEMS',
      'apac-timeout': expect.stringMatching(/^5\d{4}$/),
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-host': `127.0.0.1:${ws.ports.https}`,
      'x-forwarded-proto': 'https',
      'x-forwarded-prefix': FILING,
    });
  });

  test('each node logs the request, without its query', async () => {
    await caas('/audited?secret=1');
    for (const node of region.nodes) {
      const entry = await node.waitForLog({ path: '/audited' });
      expect(entry).toMatchObject({ node: node.id, caller: 'WS_CAAS', path: `${FILING}/audited`, status: 200 });
    }
  });
});

describe('refusals', () => {
  test.each([
    '/..',
    '/../../internal/json-1-0',
    '/./x',
    '/%2e%2E/x',
    '/.%2e%2fx',
    '/a%2f..%2f..%2fx',
    '/%252e%252e/x',
    '/%25%32%65%25%32%65/x',
    '/%25252525252e',
    '/..;a=1/x',
    '/..%20/x',
    '/..\\x',
    '/..%5Cx',
    '/%255c',
    '/a%00',
    '/%c0%ae%c0%ae/x',
    '/%EF%BC%8E%EF%BC%8E/x',
    '/%zz',
  ])('the resource %s never leaves the first node', async (resource) => {
    const before = service.seen.length;
    expectProblem(await caas(resource), 400, 'WS_EEMS');
    expect(service.seen).toHaveLength(before);
  });

  test('each names its node and its cause', async () => {
    expectProblem(await call(ws, undefined, FILING), 401, 'WS_EEMS', /no login/);
    expectProblem(await call(ws, 'RJ_JAL', FILING), 401, 'WS_EEMS', /certificate/);
    expectProblem(await call(rj, 'RJ_OPS', FILING), 403, 'RJ_EEMS', /operator/);
    expectProblem(await call(ws, 'WS_CAAS', PRIVATE), 403, 'RJ_EEMS', /WS_CAAS may not call/);
    expectProblem(await call(rj, 'RJ_JCAB', PRIVATE), 403, 'RJ_EEMS');
    expectProblem(await caas('x'), 404, 'WS_GEMS', /nobody offers/);
    expectProblem(await caas('%2fx'), 404, 'WS_EEMS');
    expectProblem(await caas('', { method: 'TRACE' }), 501, 'WS_EEMS');
    expectProblem(await caas('', { headers: { 'apac-timeout': '5s' } }), 400, 'WS_EEMS', /APAC-Timeout/);
    expectProblem(await caas('', { headers: { long: 'x'.repeat(17_000) } }), 431, 'WS_EEMS');
    expect(await talk(ws, 'WS_CAAS', 'not http\r\n\r\n')).toMatch(/^HTTP\/1.1 400 .*problem\+json/s);
  });

  test('a neighbour speaks only for those that it may, and a loop is seen', async () => {
    const relay = (node, from, source, via) =>
      call(node, from, `${FILING}/relayed`, { headers: { 'apac-source': source, 'apac-via': via } });
    expectProblem(await relay(wsGems, 'WS_EEMS', 'RJ_JAL', 'WS_EEMS'), 403, 'WS_GEMS', /may not speak for/);
    expectProblem(await relay(rj, 'RJ_GEMS', 'RJ_JAL', 'RJ_GEMS'), 403, 'RJ_EEMS', /may not speak for/);
    expectProblem(await relay(rjGems, 'WS_GEMS', 'WS_CAAS', 'WS_EEMS'), 400, 'RJ_GEMS', /APAC-Via/);
    expectProblem(await relay(rjGems, 'WS_GEMS', 'WS_CAAS', 'RJ_GEMS,WS_GEMS'), 508, 'RJ_GEMS', /loop/);
    expectProblem(await call(rj, 'RJ_GEMS', '/swim/v1/topics'), 403, 'RJ_EEMS');
    expect(service.at('/relayed')).toEqual([]);
  });

  test.each([
    ['declared, by the first node', 17, {}, 'WS_EEMS'],
    ['declared, by its service', 5, {}, 'RJ_EEMS'],
    ['chunked', 5, { 'transfer-encoding': 'chunked' }, 'RJ_EEMS'],
  ])('a body over the limit: %s', async (_, size, headers, node) => {
    expectProblem(await caas('/over', { body: Buffer.alloc(size * MIB), headers }), 413, node, /over the limit/);
    expect(service.at('/over').filter(({ complete }) => complete)).toEqual([]);
  });

  test('a connection outlives a refused body', async () => {
    const upload = `POST ${FILING} HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n`;
    const next = `GET ${FILING} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n`;
    const text = await talk(rj, 'RJ_JAL', `${upload}500000\r\n${'x'.repeat(5 * MIB)}\r\n0\r\n\r\n${next}`);
    expect(text.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 413', 'HTTP/1.1 200']);
  });
});

describe('what comes back', () => {
  test('a link to the backend becomes a link to the service', async () => {
    const { status, headers } = await caas('/made');
    expect([status, headers.location, headers['set-cookie']]).toEqual([201, `${FILING}/plans/1?a=b`, ['a=1', 'b=2']]);
  });

  test('what reached a backend is never sent again', async () => {
    expect(await caas('/busy')).toMatchObject({ status: 503, text: 'busy' });
    expectProblem(await caas('/reset'), 502, 'RJ_EEMS');
    expect([service.at('/busy').length, service.at('/reset').length]).toEqual([1, 1]);
  });

  test('half a body does not pass for a whole one', () => expect(caas('/half')).rejects.toThrow(/aborted|hang up/));

  test.each(['', 'o', 'ok'])("a header's bytes stay as they are when %j of the body comes with it", async (start) => {
    const { headers, text } = await caas(`/named?_${start}`);
    expect([Buffer.from(headers['x-name'], 'latin1').toString(), text]).toEqual(['東京', 'ok']);
  });

  test('HEAD, and the ways of old servers', async () => {
    expect(await caas('/x', { method: 'HEAD' })).toMatchObject({ status: 200, text: '' });
    expect((await caas('/legacy')).body.length).toBe(8 * MIB);
    expect((await caas('/odd')).text).toBe('ok');
  });

  test('an HTTP/1.0 caller keeps its connection if it asks to', async () => {
    const ask = (path, more) => `GET ${path} HTTP/1.0\r\nHost: a\r\n${more}\r\n`;
    const text = await talk(ws, 'WS_CAAS', ask(`${FILING}/odd`, 'Connection: keep-alive\r\n') + ask(FILING, ''));
    expect(text.match(/^Connection: \S+/gm)).toEqual(['Connection: keep-alive', 'Connection: close']);
  });

  test('one deadline holds for the whole way, and the last node reports it', async () => {
    expectProblem(await caas('/never?late', { headers: { 'apac-timeout': '2000' } }), 504, 'RJ_EEMS', /in time/);
    const [incoming] = service.at('?late');
    expect(Number(incoming.headers['apac-timeout'])).toBeLessThan(1400);
    await until(() => incoming.socket.destroyed, 'the request is cancelled');
  });

  test('a body that stops coming is refused at the deadline', async () => {
    const outgoing = await open(ws, 'WS_CAAS', FILING, { method: 'POST', headers: { 'apac-timeout': '2000' } });
    outgoing.write('the start');
    expectProblem(await answerTo(outgoing), 408, 'RJ_EEMS');
  });

  test.each(['/never', '/events'])('a caller that goes away from %s cancels the request', async (resource) => {
    const outgoing = (await open(ws, 'WS_CAAS', `${FILING}${resource}?gone`)).end();
    if (resource === '/events') await once(outgoing, 'response');
    const incoming = await until(() => service.at(`${resource}?gone`)[0], 'the request arrives');
    outgoing.destroy();
    await until(() => incoming.socket.destroyed, 'the request is cancelled');
  });

  test('a pipelined request waits for the one before it, and ends with its connection', async () => {
    const socket = await dial(rj, 'RJ_JAL');
    socket.write(
      ['/never?first', '/x?second'].map((path) => `GET ${FILING}${path} HTTP/1.1\r\nHost: a\r\n\r\n`).join(''),
    );
    const first = await until(() => service.at('?first')[0], 'the first arrives');
    socket.destroy();
    await until(() => first.socket.destroyed, 'the first is cancelled');
    await call(rj, 'RJ_JAL', FILING);
    expect(service.at('?second')).toEqual([]);
  });

  test('128 requests may be pipelined behind another, and no more', async () => {
    const ask = (path, more = '') => `GET ${FILING}${path} HTTP/1.1\r\nHost: a\r\n${more}\r\n`;
    const text = await talk(rj, 'RJ_JAL', ask('/x').repeat(128) + ask('/x', 'Connection: close\r\n'));
    expect(text.match(/HTTP\/1.1 200/g)).toHaveLength(129);
    expect(await talk(rj, 'RJ_JAL', ask('/never') + ask('/x').repeat(129)).catch(() => '')).toBe('');
    await rj.waitForLog({ msg: 'HTTPS connection dropped', cause: 'more than 128 requests are pipelined' });
  });

  const post = (path, headers, body) => `POST ${FILING}${path} HTTP/1.1\r\n${headers}\r\n\r\n${body}`;

  test.each([
    ['plain', 'Host: a'],
    ['expecting', 'Host: a\r\nExpect: x'],
    ['hostless', 'A: a'],
    ['wordy', `Host: a${'\r\nA: a'.repeat(1100)}`],
  ])('the bodies of %s pipelined requests are not gathered while they wait', async (kind, headers) => {
    const crumbs = post('/x', `${headers}\r\nTransfer-Encoding: chunked`, `${'1\r\nx\r\n'.repeat(16_000)}0\r\n\r\n`);
    const bytesBefore = rj.memoryBytes();
    const socket = await dial(rj, 'RJ_JAL');
    socket.write(post(`/never?${kind}`, 'Host: a', '') + crumbs.repeat(100));
    await until(() => service.at(`?${kind}`)[0], 'the first arrives');
    for (let count = 0; count < 200; count++) await call(rj, 'RJ_JAL', FILING);
    expect(rj.memoryBytes() - bytesBefore).toBeLessThan(100 * MIB);
    socket.destroy();
  });

  test.each([FILING, '/swim/v1/topics'])('%s refuses an unknown expectation, and a missing Host', async (path) => {
    expectProblem(await call(rj, 'RJ_JAL', path, { headers: { expect: 'x' } }), 417, 'RJ_EEMS', /100-continue/);
    expectProblem(await call(rj, 'RJ_JAL', path, { setHost: false }), 400, 'RJ_EEMS', /Host/);
  });

  test('pipelined bodies arrive whole', async () => {
    const bodies = [10, 40_000, 100, 300_000, 17_000, 5].map((size, index) => String(index).repeat(size));
    const posts = bodies.map((body) => post('/x?whole', `Host: a\r\nContent-Length: ${body.length}`, body));
    const text = await talk(rj, 'RJ_JAL', posts.join('') + post('/x', 'Host: a\r\nConnection: close', ''));
    expect(text.match(/HTTP\/1.1 200/g)).toHaveLength(7);
    expect(service.at('?whole').map(({ body }) => String(body))).toEqual(bodies);
  });

  test('a caller that does not read holds the backend back, until it reads again', async () => {
    const [response] = await once((await open(ws, 'WS_CAAS', `${FILING}/large`)).end(), 'response');
    let [last, stillCount] = [-1, 0];
    await until(() => {
      [last, stillCount] = [sentMib, sentMib === last ? stillCount + 1 : 0];
      return stillCount > 15;
    }, 'the backend is held back');
    expect(sentMib).toBeLessThan(200);
    response.resume();
    await until(() => sentMib > last + 8, 'the backend goes on');
    response.destroy();
  });
});
