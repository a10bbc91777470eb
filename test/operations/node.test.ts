import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Agent, request } from 'undici';
import { expect, test } from 'vitest';
import { Caller } from '../http/messaging-caller.js';
import { useRegion } from '../support/region.js';
import { basic, Operator, PASSWORD, runCommand } from './operator.js';

const SERVICE = '/apac/sg/caas/filing/v1';

async function startBackend(region, handle) {
  const port = region.port();
  const server = createServer(handle).listen(port, '127.0.0.1');
  region.onClose(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${port}/`;
}

test('status, queues and metrics show a backlog, a full store and the certificates', async () => {
  const region = useRegion();
  const edge = region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_JCAB'], {
    limits: { storeSize: '1 MiB', messageSize: '512 KiB' },
  });
  const operator = new Operator(edge);
  const jal = await (await edge.start()).connect('RJ_JAL');
  expect(await operator.run('status')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('RJ_EEMS: edge, active'),
  });
  await jal.submit('RJ_JCAB', { priority: 9 });
  const before = Date.now();
  await jal.submit('RJ_JCAB', { priority: 1 });
  const between = Date.now();
  await (await (await edge.connect('RJ_JCAB')).receiver(undefined, { credit: 1 })).next();
  for (const _ of [1, 2, 3]) await jal.submit('RJ_JCAB', { body: 'x'.repeat(400_000) });

  const { queues, total } = await operator.get('queues', { name: ' jcab' });
  expect([total, queues]).toMatchObject([1, [{ name: 'RJ_JCAB.OUT', depth: 4, unsettled: 1, consumers: 1 }]]);
  expect(queues[0].oldestAt).toBeGreaterThanOrEqual(before);
  expect(queues[0].oldestAt).toBeLessThanOrEqual(between);
  expect((await operator.run('queues', '--limit', '1')).stdout).toMatch(
    /^RJ_JCAB.OUT +mailbox +4 +1 +1 +1.1 MiB +\d+ m?s\n\n1 of 3 queues/m,
  );

  const { alerts, certificates, activity } = await operator.get('status');
  const expiresAt = Date.parse(new X509Certificate((await region.credentials('RJ_EEMS')).cert).validTo);
  expect(certificates.map(({ kind }) => kind).sort()).toEqual(['authority', 'own']);
  expect(certificates).toContainEqual({ kind: 'own', subject: 'CN=RJ_EEMS', expiresAt });
  expect(activity).toMatchObject({ traffic: { accepted: 5, queued: 4 }, store: { hasRoom: false } });
  expect(alerts).toMatchObject([{ name: 'store-without-room', severity: 'critical' }]);
  const { code, stdout } = await operator.run('status', '--json');
  expect([code, JSON.parse(stdout).alerts]).toEqual([4, alerts]);

  const metrics = await edge.metrics();
  expect(metrics).toMatchObject({
    'queue_bytes{queue="RJ_JCAB.OUT"}': queues[0].bytes,
    'queue_oldest_age_seconds{queue="DLQ"}': 0,
    'certificate_expiry_timestamp_seconds{kind="own",subject="CN=RJ_EEMS"}': expiresAt / 1000,
    'alerts{name="store-without-room",severity="critical"}': 1,
  });
  expect(metrics['queue_oldest_age_seconds{queue="RJ_JCAB.OUT"}']).toBeGreaterThan(0);
});

test('only an operator is let in, and not from a page of another site', async () => {
  const edge = useRegion().edge('RJ_EEMS');
  const operator = new Operator(edge);
  edge.config.participants = { RJ_JAL: edge.config.operators.RJ_OPS };
  await edge.start();
  const cases = [
    [{ authorization: basic(' rj_ops'), host: 'localhost:1234' }, 200],
    [{ authorization: undefined }, 401],
    [{ authorization: basic('RJ_OPS', 'wrong') }, 401],
    [{ authorization: basic('RJ_JAL') }, 403],
    [{ 'x-requested-with': undefined }, 403],
    [{ host: 'rebound.example' }, 421],
  ];
  for (const [headers, status] of cases) {
    const answer = await operator.call('GET', 'status', { headers });
    expect([answer.status, answer.headers['www-authenticate']], JSON.stringify(headers)).toEqual([status, undefined]);
  }
  for (const path of [
    'region',
    'queues',
    'trace?id=a',
    'dead-letters',
    'services',
    'routes',
    'routes/dry-run',
    'dead-letters/replay',
    'dead-letters/purge',
  ]) {
    const method = path.startsWith('dead-letters/') ? 'POST' : 'GET';
    expect((await operator.call(method, path, { headers: { authorization: undefined } })).status, path).toBe(401);
  }
  const preflight = await operator.call('OPTIONS', 'dead-letters/purge', {
    headers: { origin: 'https://other.example' },
  });
  expect(preflight.headers['access-control-allow-origin']).toBeUndefined();
  expect(edge.findLogs({ audit: true, msg: 'operator refused' })).toHaveLength(3);

  const status = (url, password) =>
    runCommand(['status', '--url', url, '--user', 'RJ_OPS'], { SWIM_EMS_PASSWORD: password });
  expect((await status(edge.config.admin, PASSWORD)).code).toBe(0);
  expect(await status(edge.config.admin, 'wrong')).toEqual({
    code: 3,
    stdout: '',
    stderr: 'the name or the password is wrong\n',
  });
  expect((await status(edge.config.admin, '')).code).toBe(1);
  expect((await status(`http://127.0.0.1:${edge.region.port()}`, PASSWORD)).code).toBe(2);
});

test('over https a certificate logs in, and a reload brings in new operators and a new certificate', async () => {
  const region = useRegion();
  const edge = region.edge('RJ_EEMS', ['RJ_JAL'], { operators: { RJ_OPS: {} } });
  edge.config.admin = edge.config.admin.replace('http', 'https');
  await edge.start();
  const statusAs = async (name) => {
    await region.credentials(name);
    const { cert, key } = region.certificateFiles(name);
    return (await runCommand(['status', '-c', edge.configFile, '--cert', cert, '--key', key])).code;
  };
  expect([await statusAs('RJ_OPS'), await statusAs('RJ_JAL')]).toEqual([0, 3]);

  const { cert, ca } = await region.credentials('RJ_EEMS', { again: true });
  edge.config.operators = { RJ_NIGHT: {} };
  await edge.reload();
  expect([await statusAs('RJ_OPS'), await statusAs('RJ_NIGHT')]).toEqual([3, 0]);
  const shown = [];
  const dispatcher = new Agent({
    connect: { ca, checkServerIdentity: (_host, peer) => void shown.push(peer.fingerprint256) },
  });
  region.onClose(() => dispatcher.destroy());
  await (await request(`${edge.config.admin}/healthz`, { dispatcher })).body.dump();
  expect(shown).toEqual([new X509Certificate(cert).fingerprint256]);
});

test('backends that differ only in their paths share a series, which is 0 if either fails', async () => {
  const region = useRegion({ schemes: ['amqps', 'https'] });
  const url = await startBackend(region, ({ url: path }, response) =>
    response.writeHead(path.startsWith('/sick') ? 500 : 200).end(),
  );
  const at = (...paths) => ({ backends: paths.map((path) => url + path), healthCheck: { path: '/health' } });
  const other = '/apac/sg/caas/filing/v2';
  const edge = region.edge('WS_EEMS', [], { services: { [SERVICE]: at('sick', 'a'), [other]: at('a', 'b') } });
  const operator = new Operator(edge);
  await edge.start();
  await operator.waitFor('services', {}, ({ services }) => `${services.map(({ state }) => state)}` === 'degraded,up');
  expect([await edge.metric('backend_healthy', SERVICE), await edge.metric('backend_healthy', other)]).toEqual([0, 1]);
});

test('services show their health, and W3C trace context passes every way unchanged', async () => {
  const context = {
    traceparent: '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01',
    tracestate: 'rojo=00f067aa0ba902b7, congo=t61rcWkgMzE',
  };
  const region = useRegion({ schemes: ['amqps', 'https'] });
  const echo = await startBackend(region, ({ headers }, response) =>
    response.writeHead(200, context).end(JSON.stringify(headers)),
  );
  const sick = await startBackend(region, (_request, response) => response.writeHead(500).end());
  const services = { [SERVICE]: { backends: [echo, sick], allow: ['*'], healthCheck: { path: '/health' } } };
  const [rj, gateway, ws] = [
    region.edge('RJ_EEMS', ['RJ_JAL']),
    region.gateway('RJ_GEMS'),
    region.edge('WS_EEMS', ['WS_CAAS'], { services }),
  ];
  for (const edge of [rj, ws]) region.uplink(edge, gateway);
  const [above, singapore] = [new Operator(gateway), new Operator(ws)];
  await region.start();
  await region.linked();

  const own = await singapore.waitFor('services', {}, (view) => view.services[0].state === 'degraded');
  expect(own.services[0].backends).toEqual([
    { url: echo, isHealthy: true },
    { url: sick, isHealthy: false },
  ]);
  expect(await ws.metric('backend_healthy', SERVICE)).toBe(1);
  expect((await above.get('services')).services).toEqual([
    { path: SERVICE, node: 'WS_EEMS', state: 'reachable', backends: [] },
  ]);

  const [jal, caas] = [await Caller.of(rj, 'RJ_JAL'), await Caller.of(ws, 'WS_CAAS')];
  const proxied = await request(`${rj.url('https')}${SERVICE}/plans`, { dispatcher: jal.dispatcher, headers: context });
  expect([await proxied.body.json(), proxied.headers]).toMatchObject([context, context]);

  const amqp = await rj.connect('RJ_JAL');
  await amqp.submit('WS_CAAS', { application_properties: context });
  expect((await caas.next()).properties).toMatchObject(context);
  await caas.submit('RJ_JAL', 'reply', { headers: context });
  expect((await (await amqp.receiver()).take()).properties).toMatchObject(context);
  const receiver = await (await ws.connect('WS_CAAS')).receiver();
  await amqp.submit('WS_CAAS', { application_properties: context });
  expect((await receiver.take()).properties).toMatchObject(context);
});
