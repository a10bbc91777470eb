import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConfigFile, type NodeSettings } from '../../libs/config/index.js';
import { copyRecords, EmbeddedStore, emptyStore, Member, RedisServer } from '../../libs/store/index.js';
import { createLog } from '../../libs/telemetry/index.js';
import { readNodeSettings } from './node-settings.js';

const REACH_TIMEOUT_MS = 15_000;

export interface MoveOptions {
  config: string;
  to: 'redis' | 'embedded';
  dir?: string;
  keep?: boolean;
}

/** Moves a stopped node's data between its folder and the Redis that its config names. */
export async function moveStore({ config, to, dir, keep }: MoveOptions): Promise<void> {
  const settings = readNodeSettings(new ConfigFile(config));
  const { id, store } = settings;
  if (!store) throw new Error(`${config} has no store key, so it names no Redis`);
  const folder = dir ? resolve(dir) : settings.dataDir;
  if (to === 'redis' && !existsSync(folder)) throw new Error(`there is no folder ${folder}`);

  const server = new RedisServer({ ...settings, store }, createLog(id, 'error'));
  const redis = await takeStore(server, settings);
  try {
    const embedded = new EmbeddedStore(folder);
    const [source, target] = to === 'redis' ? [embedded, redis] : [redis, embedded];
    const { records, bytes } = await copyRecords(source, target);
    // A full Redis must still take the record that says that it is being emptied.
    redis.mayOverfill = true;
    if (!keep) await emptyStore(source);
    await embedded.close();
    const way = to === 'redis' ? `from ${folder} to Redis` : `from Redis to ${folder}`;
    console.log(`${id}: ${keep ? 'copied' : 'moved'} ${records} records (${bytes} bytes) ${way}, and read them back`);
  } finally {
    await redis.close();
    server.close();
  }
}

async function takeStore(server: RedisServer, { id }: NodeSettings) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(new Error('Redis cannot be used')), REACH_TIMEOUT_MS).unref();
  await server.reach(patience.signal);
  const store = await new Member(server, id).acquire(patience.signal, () => {
    throw new Error(`${id} is running; stop it, and any standby, first`);
  });
  store.lease.givesUp = true;
  return store;
}
