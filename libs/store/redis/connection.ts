import { type ConnectionOptions, TLSSocket } from 'node:tls';
import type { Redis, RedisOptions } from 'ioredis';
import { type NodeSettings, type StoreSettings, tlsStrength } from '../../config/index.js';
import { endpointOf, isLoopback, usesTls } from '../../endpoint/index.js';
import { StoreError } from '../../journal/index.js';
import { type Chain, chainOf, judgedBy, Trust } from '../../security/index.js';
import { type Argument, SCRIPTS, type ScriptName } from './scripts.js';

const CONNECT_TIMEOUT_MS = 1000;
const MAX_SILENCE_MS = 4000;

export type RedisSettings = NodeSettings & { store: StoreSettings };

type ScriptCalls = Record<`${ScriptName}Buffer`, (...words: Argument[]) => Promise<unknown>>;

/** Text in the reply comes as buffers. */
export function runScript<Reply>(redis: Redis, name: ScriptName, keys: string[], words: Argument[]): Promise<Reply> {
  // ioredis flattens its arguments, and a commit may have more of them than a call can take.
  const call = (redis as unknown as ScriptCalls)[`${name}Buffer`] as (...words: unknown[]) => Promise<Reply>;
  return call.call(redis, keys.length, keys, words);
}

/**
 * One connection to one server: the primary that the Sentinels name, or else the one at `url`.
 * It never reconnects, queues or redirects, because WAIT vouches only for what was written on its own connection.
 */
export async function connect(settings: RedisSettings, url: URL): Promise<Redis> {
  const { Redis } = await import('ioredis');
  const { store } = settings;
  const tls = usesTls(url) ? tlsOptions(settings) : undefined;
  const sentinel: RedisOptions | undefined = store.sentinel && {
    name: store.sentinel.primary,
    sentinels: store.redis.map(endpointOf),
    sentinelUsername: store.sentinel.user,
    sentinelPassword: store.sentinel.password,
    sentinelTLS: tls,
    enableTLSForSentinelMode: true,
    sentinelCommandTimeout: CONNECT_TIMEOUT_MS,
    sentinelRetryStrategy: () => null,
    updateSentinels: false,
    failoverDetector: true,
    natMap: (address: string) => endpointOf(referral(url, address)),
  };
  const redis = new Redis({
    ...(sentinel ?? endpointOf(url)),
    tls,
    username: store.user,
    password: store.password,
    scripts: Object.fromEntries(Object.entries(SCRIPTS).map(([name, lua]) => [name, { lua }])),
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    connectTimeout: CONNECT_TIMEOUT_MS,
    socketTimeout: MAX_SILENCE_MS,
    // A server that is loading its files overestimates how long that will take.
    maxLoadingRetryTime: 100,
    disconnectTimeout: 0,
    disableClientInfo: true,
    maintNotifications: 'disabled',
  });
  // The promise says only that the connection closed.
  let cause: Error | undefined;
  redis.on('error', (error) => {
    cause ??= error;
  });
  await redis.connect().catch((error: Error) => {
    redis.disconnect();
    const { message } = cause ?? error;
    throw /WRONGPASS|NOAUTH/.test(message) ? new StoreError(`Redis refuses the login: ${message}`) : (cause ?? error);
  });
  return redis;
}

/** Why these settings would refuse the certificate that an open connection was shown. */
export function problemOfServer(settings: RedisSettings, { stream }: Redis): string | undefined {
  return stream instanceof TLSSocket ? problemOf(settings, chainOf(stream.getPeerCertificate(true))) : undefined;
}

function tlsOptions(settings: RedisSettings): ConnectionOptions {
  const { store, tls } = settings;
  const own = { cert: tls?.cert, key: tls?.key, ca: store.ca ?? tls?.ca };
  return { ...own, ...tlsStrength(tls?.minVersion), ...judgedBy((chain) => problemOf(settings, chain)) };
}

function problemOf(settings: RedisSettings, chain: Chain): string | undefined {
  const ca = settings.store.ca ?? settings.tls?.ca;
  return ca && new Trust(settings).problemUnder(ca, chain);
}

/** The host:port to which the server at `from` has sent us. No host means its own. */
export function referral(from: URL, address: string): URL {
  const portAt = address.lastIndexOf(':');
  const host = address.slice(0, portAt) || endpointOf(from).host;
  const url = new URL(`${from.protocol}//${host.includes(':') ? `[${host}]` : host}${address.slice(portAt)}`);
  if (usesTls(url) || isLoopback(url)) return url;
  throw new StoreError(`the primary is at ${url.host}, and plain redis:// is allowed only on a loopback address`);
}
