import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { until } from '../support/until.ts';

const conda = (path) => join(import.meta.dirname, `../../.programs/${path}`);
export const PROGRAMS = {
  'Redis 7.0': 'redis-server',
  'Redis 8': conda('redis/bin/redis-server'),
  'Valkey 9': conda('valkey/bin/valkey-server'),
};
const DURABLE = ['appendonly yes', 'appendfsync always', 'save ""', 'repl-diskless-sync-delay 0'];

/** One real server or Sentinel, which ends with its region. `lines` are added to its config file. */
export class RedisProcess {
  constructor(region, { program = PROGRAMS['Redis 8'], lines = [], isSentinel = false } = {}) {
    Object.assign(this, { region, program, isSentinel, port: region.port() });
    this.url = `redis://127.0.0.1:${this.port}`;
    this.folder = mkdtempSync(join(region.folder, 'redis-'));
    const own = ['bind 127.0.0.1', `port ${this.port}`, `dir ${this.folder}`, 'logfile log'];
    writeFileSync(join(this.folder, 'redis.conf'), [...own, ...(isSentinel ? [] : DURABLE), ...lines, ''].join('\n'));
    region.onClose(() => this.kill());
  }

  async start(...words) {
    if (this.region.isClosed) throw new Error('the region is closed');
    const mode = this.isSentinel ? ['--sentinel'] : [];
    this.process = spawn(this.program, [join(this.folder, 'redis.conf'), ...mode, ...words], { stdio: 'ignore' });
    this.exited = once(this.process, 'close');
    await until(() => this.call('PING').catch(({ message }) => message.includes('NOAUTH')), 'Redis answers');
    return this;
  }

  async kill() {
    this.process?.kill('SIGKILL');
    await this.exited;
  }

  async call(...words) {
    const client = new Redis(this.port, '127.0.0.1', { retryStrategy: null, enableReadyCheck: false, protocol: 2 });
    try {
      return await client.on('error', () => {}).call(...words);
    } finally {
      client.disconnect();
    }
  }

  async countReplicas() {
    return (await this.call('INFO', 'replication')).match(/state=online/g)?.length;
  }
}

export const startRedis = (region, options = {}) => new RedisProcess(region, options).start();

export async function startReplicated(region, count, { lines = [], ...options } = {}) {
  const primary = await startRedis(region, { ...options, lines });
  const replica = { ...options, lines: [...lines, `replicaof 127.0.0.1 ${primary.port}`] };
  const replicas = await Promise.all(Array.from({ length: count }, () => startRedis(region, replica)));
  await until(async () => (await primary.countReplicas()) === count, `${count} replicas are online`);
  return [primary, ...replicas];
}

/** A primary, two replicas and a Sentinel. `keys` go under a node's `store`. */
export async function startSentinel(region, options = {}) {
  const servers = await startReplicated(region, 2, options);
  const lines = [
    `sentinel monitor ems 127.0.0.1 ${servers[0].port} 1`,
    'sentinel down-after-milliseconds ems 1500',
    'sentinel failover-timeout ems 3000',
    'sentinel parallel-syncs ems 2',
  ];
  const sentinel = await startRedis(region, { ...options, lines, isSentinel: true });
  const primary = async () => {
    const [, port] = await sentinel.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'ems');
    return servers.find((server) => server.port === Number(port));
  };
  await until(async () => (await sentinel.call('SENTINEL', 'REPLICAS', 'ems')).length === 2, 'Sentinel knows replicas');
  const replaced = async (old) => {
    await until(async () => (await primary()) !== old, 'Sentinel promotes a replica', 60_000);
    return primary();
  };
  /** On a busy machine Sentinel also fails over unasked, so this follows whichever server is the primary. */
  const whole = () => until(async () => (await (await primary()).countReplicas()) === 2, 'two replicas follow', 90_000);
  return { servers, sentinel, primary, replaced, whole, keys: { redis: sentinel.url, sentinel: { primary: 'ems' } } };
}

/** Three primaries. The first has all slots but two, and so the group's. */
export async function startCluster(region, options = {}) {
  const ranges = [
    [2, 16383],
    [0, 0],
    [1, 1],
  ];
  const busPorts = ranges.map(() => region.port());
  const lines = (port) => ['cluster-enabled yes', `cluster-port ${port}`];
  const servers = await Promise.all(busPorts.map((port) => startRedis(region, { ...options, lines: lines(port) })));
  for (const [at, server] of servers.entries()) {
    await server.call('CLUSTER', 'ADDSLOTSRANGE', ...ranges[at]);
    for (let to = 0; to < at; to++) await server.call('CLUSTER', 'MEET', '127.0.0.1', servers[to].port, busPorts[to]);
  }
  for (const server of servers) {
    await until(async () => (await server.call('CLUSTER', 'INFO')).includes('cluster_state:ok'), 'the Cluster forms');
  }
  return { servers, keys: { redis: [servers[1].url, servers[2].url] } };
}
