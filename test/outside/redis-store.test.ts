import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { readGatewaySettings } from '../../apps/gateway-ems/config.js';
import { ConfigFile } from '../../libs/config/index.js';
import { createTestAuthority } from '../../libs/security/index.js';
import { Member, RedisRateLedger, RedisServer } from '../../libs/store/index.js';
import { checkContract, contentOf, put } from '../store/contract.js';
import { PROGRAMS, startCluster, startRedis, startReplicated, startSentinel } from '../store/redis-servers.js';
import { until, useRegion } from '../support/region.js';

const NEVER = new AbortController().signal;

/** One process's view of RJ_GEMS in Redis. */
async function memberOf(region, keys) {
  const node = region.gateway('RJ_GEMS', { store: { group: 'RJ', ...keys } });
  const complaints = [];
  const log = { info() {}, error: (fields, text) => complaints.push(`${text} ${fields.cause}`) };
  const server = new RedisServer(readGatewaySettings(new ConfigFile(await node.writeConfig())), log);
  const member = new Member(server, node.id);
  region.onClose(() => server.close());
  const open = async () => {
    await server.reach(NEVER);
    const store = await member.acquire(NEVER, () => {});
    region.onClose(() => store.lease.end('the test is over'));
    return store;
  };
  const complained = (text) =>
    until(
      () => complaints.some((each) => each.includes(text)),
      () => `${text}: ${complaints}`,
    );
  return { server, member, open, complained };
}

/** Starts a commit, and tells whether it has ended. */
function watched(commit) {
  const watch = { hasEnded: false, commit: commit.finally(() => (watch.hasEnded = true)) };
  return watch;
}

describe.each(Object.entries(PROGRAMS))('%s', (_, program) => {
  test('keeps the contract', async (context) => {
    const region = useRegion({}, context);
    await checkContract((await memberOf(region, { redis: (await startRedis(region, { program })).url })).open);
  });

  test('when full, refuses writes whole and still deletes', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region, { program });
    const { open } = await memberOf(region, { redis: redis.url });
    const first = await open();
    await first.commit([put('large', 'x'.repeat(20e6)), put('small', 'x')]);
    await redis.call('CONFIG', 'SET', 'maxmemory', '15mb');
    await first.close();
    const store = await open();
    await expect(store.commit([{ key: 'small' }, put('new', 'x')])).rejects.toThrow('maxmemory');
    expect((await contentOf(store)).map(([key]) => key)).toEqual(['large', 'small']);
    await store.commit([{ key: 'large' }]);
    await until(
      () =>
        store.commit([put('new', 'x')]).then(
          () => true,
          () => false,
        ),
      'there is room',
    );
  });
});

describe.concurrent('set-ups', () => {
  test('Sentinel keeps the contract, and a commit outlasts a failover', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const { keys, primary } = await startSentinel(region);
    const { open } = await memberOf(region, keys);
    await checkContract(open);
    const store = await open();
    await store.commit([put('x:1', 'before')]);
    await (await primary()).kill();
    await store.commit([put('x:2', 'during')]);
    expect((await contentOf(store, 'x:')).flat()).toEqual(['x:1', 'before', 'x:2', 'during']);
  });

  test('a Cluster keeps the contract, and the store follows its slot', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const { keys, servers } = await startCluster(region, { program: PROGRAMS['Valkey 9'] });
    const { open } = await memberOf(region, keys);
    await checkContract(open);
    const store = await open();
    const [from, to] = servers;
    const [slot, fromId, toId] = await Promise.all([
      from.call('CLUSTER', 'KEYSLOT', '{RJ}'),
      from.call('CLUSTER', 'MYID'),
      to.call('CLUSTER', 'MYID'),
    ]);
    await to.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', fromId);
    await from.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', toId);
    await from.call('MIGRATE', '127.0.0.1', to.port, '', 0, 20_000, 'KEYS', ...(await from.call('KEYS', '*')));
    const commit = store.commit([put('a:2', 'moved')]);
    for (const server of [to, from]) await server.call('CLUSTER', 'SETSLOT', slot, 'NODE', toId);
    await commit;
    expect((await contentOf(store, 'a:')).flat()).toEqual(['a:1', 'new', 'a:2', 'moved']);
  });

  test('TLS and the ACL user of the manual, on the server and its Sentinel', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    await region.credentials('RJ_REDIS');
    const { cert, key, ca } = region.certificateFiles('RJ_REDIS');
    const [port, sentinelPort] = [region.port(), region.port()];
    const tls = [`tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${ca}`, 'tls-replication yes'];
    const acl = readFileSync(new URL('../../docs/pairs.md', import.meta.url), 'utf8').match(/^user ems .*/gm);
    await startRedis(region, { lines: [...tls, `tls-port ${port}`, acl[0]] });
    const monitor = `sentinel monitor ems 127.0.0.1 ${port} 1`;
    await startRedis(region, { isSentinel: true, lines: [...tls, `tls-port ${sentinelPort}`, monitor, acl[1]] });

    const login = { user: 'ems', password: 'PASSWORD' };
    const keys = { ...login, redis: `rediss://127.0.0.1:${sentinelPort}`, sentinel: { ...login, primary: 'ems' } };
    const { open, server } = await memberOf(region, keys);
    await checkContract(open);
    await new RedisRateLedger(server, 'edge').exchange(new Map([['a', 1]]));
    const wrong = await memberOf(region, { ...login, password: 'wrong', redis: `rediss://127.0.0.1:${port}` });
    await expect(wrong.open()).rejects.toThrow('Redis refuses the login');

    await (await createTestAuthority()).writeFiles(join(region.folder, 'other'), []);
    const wary = await memberOf(region, {
      ...login,
      redis: `rediss://127.0.0.1:${port}`,
      ca: join(region.folder, 'other/ca.crt'),
    });
    await expect(wary.server.attempt(async () => {})).rejects.toThrow('certificate');
  });

  test('a node leaves a server that is revoked, and goes on once that has a new certificate', async ({
    expect,
    onTestFinished,
  }) => {
    const region = useRegion({}, { onTestFinished });
    const revoked = await region.credentials('RJ_REDIS');
    const { cert, key, ca } = region.certificateFiles('RJ_REDIS');
    const port = region.port();
    const tls = [`tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${ca}`, 'tls-protocols TLSv1.2'];
    const redis = await startRedis(region, { lines: [...tls, `tls-port ${port}`] });
    const edge = region.edge('RJ_EEMS', ['RJ_JAL'], { store: { redis: `rediss://127.0.0.1:${port}`, group: 'RJ' } });
    edge.config.tls.minVersion = 1.2;
    await region.start();
    const jal = await edge.connect('RJ_JAL');
    await jal.submit('RJ_JAL', { body: 'before' });

    writeFileSync(join(edge.folder, 'ca.crl'), await region.authority.revoke([revoked.cert]));
    edge.config.tls.crl = 'ca.crl';
    await edge.reload();
    expect(edge.findLogs({ msg: 'disconnected', cause: 'is revoked' })).toHaveLength(1);
    const sent = jal.submit('RJ_JAL', { body: 'meanwhile' });
    await edge.waitForLog({ msg: 'Redis cannot be used', cause: 'is revoked' });
    await region.credentials('RJ_REDIS', { again: true });
    await redis.call('CONFIG', 'SET', 'tls-protocols', 'TLSv1.3');
    expect(await sent).toEqual({ outcome: 'accepted' });
    expect(await (await jal.receiver()).bodies(2)).toEqual(['before', 'meanwhile']);
  });

  test.for([
    ['appendonly no', 'set appendonly to yes (it is no)'],
    ['appendfsync everysec', 'set appendfsync to always (it is everysec)'],
    ['no-appendfsync-on-rewrite yes', 'set no-appendfsync-on-rewrite to no'],
    ['maxmemory-policy allkeys-lru', 'set maxmemory-policy to noeviction'],
    ['rename-command CONFIG ""', 'allow CONFIG GET'],
    ['requirepass secret', 'Redis refuses'],
  ])('a node does not start on a Redis with %s', async ([line, problem], { expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region, { lines: [line] });
    const node = region.gateway('RJ_GEMS', { store: { redis: redis.url, group: 'RJ' } });
    await node.launch();
    expect([await node.exited, node.errors]).toEqual([1, expect.stringContaining(problem)]);
  });
});

describe.concurrent('faults', () => {
  test('a commit waits while a setting is unsafe', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region);
    const { open, complained } = await memberOf(region, { redis: redis.url });
    const store = await open();
    await redis.call('CONFIG', 'SET', 'appendfsync', 'no');
    await complained('set appendfsync');
    const commit = store.commit([put('a', '1')]);
    expect(await redis.call('EXISTS', 'swim-ems:{RJ}:RJ_GEMS:records')).toBe(0);
    await redis.call('CONFIG', 'SET', 'appendfsync', 'always');
    await commit;
  });

  test('a commit waits for a replica, even one that has gone', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const [primary, replica] = await startReplicated(region, 1, { program: PROGRAMS['Redis 7.0'] });
    const { open, complained } = await memberOf(region, { redis: primary.url });
    const store = await open();
    await replica.kill();
    const watch = watched(store.commit([put('a', '1')]));
    await complained('0 of 1 replicas');
    await until(() => !store.lease.isSure, 'the lease is in doubt');
    const later = await memberOf(region, { redis: primary.url });
    await expect(later.server.write('join', ['set'], ['a'])).rejects.toThrow('0 of 1 replicas');
    expect(watch.hasEnded).toBe(false);
    await replica.start();
    await watch.commit;
    expect(await replica.call('HGET', 'swim-ems:{RJ}:RJ_GEMS:records', 'a')).toBe('1');
  });

  test('a lost reply, and a first attempt that comes late, change nothing', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region);
    const { open, server } = await memberOf(region, { redis: redis.url });
    const store = await open();
    const attempts = [];
    const write = server.write.bind(server);
    server.write = async (...call) => {
      const reply = await write(...call);
      if (call[0] === 'commit' && attempts.push(call) === 1) throw new Error('the reply was lost');
      return reply;
    };
    await store.commit([put('a', 'first'), put('b', 'first')]);
    await store.commit([put('a', 'second'), { key: 'b' }]);
    await write(...attempts[0]);
    expect([attempts.length, await contentOf(store)]).toEqual([3, [['a', 'second']]]);
  });

  test('a holder that was cut off is fenced', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region);
    const cable = region.cable(redis.port);
    const old = await (await memberOf(region, { redis: `redis://127.0.0.1:${cable.port}` })).open();
    cable.cut();
    const commit = old.commit([put('a', 'stale')]);
    const next = await (await memberOf(region, { redis: redis.url })).open();
    expect(old.lease.isSure).toBe(false);
    cable.mend();
    await expect(commit).rejects.toThrow('another process has taken it');
    expect(await contentOf(next)).toEqual([]);
  });

  test('a Redis that comes back with less is noticed', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const redis = await startRedis(region);
    const { open, member, complained } = await memberOf(region, { redis: redis.url });
    const store = await open();
    await store.commit([put('a', '1')]);
    const [files, backup] = [join(redis.folder, 'appendonlydir'), join(redis.folder, 'backup')];
    cpSync(files, backup, { recursive: true });
    await store.commit([put('a', '2')]);
    await redis.kill();
    rmSync(files, { recursive: true });
    cpSync(backup, files, { recursive: true });
    await redis.start();
    await expect(store.commit([put('b', '3')])).rejects.toThrow('Redis has lost it');
    expect([await contentOf(await open()), member.lossCount]).toEqual([[['a', '1']], 1]);
    await complained('lost commits');
  });

  test('each node hears once what the others of its role have spent', async ({ expect, onTestFinished }) => {
    const region = useRegion({}, { onTestFinished });
    const { server } = await memberOf(region, { redis: (await startRedis(region)).url });
    const [a, b, other] = ['edge', 'edge', 'gateway'].map((role) => new RedisRateLedger(server, role));
    const exchange = async (ledger, spent) => Object.fromEntries(await ledger.exchange(new Map(Object.entries(spent))));
    expect([await exchange(a, { x: 2 }), await exchange(a, { x: 3, y: 1 })]).toEqual([{}, {}]);
    expect([await exchange(b, { x: 7 }), await exchange(b, {})]).toEqual([{ x: 5, y: 1 }, {}]);
    expect([await exchange(a, {}), await exchange(other, {})]).toEqual([{ x: 7 }, {}]);
  });
});
