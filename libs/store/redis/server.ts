import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { StoreError } from '../../journal/index.js';
import type { Log } from '../../telemetry/index.js';
import { connect, problemOfServer, type RedisSettings, referral, runScript } from './connection.js';
import { checkSettings, countReplicas, ReplicaQuorum } from './durability.js';
import type { Argument, ScriptName } from './scripts.js';

const RETRY_MS = 100;
const SURVEY_MS = 500;
const REPLICA_WAIT_MS = 500;
/** A primary whose replicas stay silent for this long may have been replaced, and is looked up again. */
const MAX_UNCONFIRMED_MS = 5000;
const LOG_REPEAT_MS = 10_000;
/** A commit goes in one piece, and must be answered before the connection is taken for dead. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

class Unconfirmed extends Error {}

/** Whichever Redis server is the primary for a group's keys, used only while it is fit to hold them. */
export class RedisServer {
  private settings!: RedisSettings;
  private redis: Redis | undefined;
  private survey: Promise<Redis> | undefined;
  private surveyDueAt = 0;
  private readonly quorum = new ReplicaQuorum();
  private dialCount = 0;
  private unconfirmedSince: number | undefined;
  private complainedAt: number | undefined;
  private isClosed = false;

  constructor(
    settings: RedisSettings,
    readonly log: Log,
  ) {
    this.reconfigure(settings);
  }

  /** New logins and certificates count from the next connection. A server that is no longer trusted is left at once. */
  reconfigure(settings: RedisSettings): void {
    if (settings.limits.maxMessageBytes > MAX_MESSAGE_BYTES) {
      throw new StoreError('with a store in Redis, limits.messageSize can be 64 MiB at most');
    }
    this.settings = settings;
    const cause = this.redis?.status === 'ready' && problemOfServer(settings, this.redis);
    if (!cause) return;
    this.log.warn({ audit: true, protocol: 'rediss', cause }, 'disconnected');
    this.redis?.disconnect();
  }

  /** The braces put all keys of a group in one hash slot. */
  key(name: string): string {
    return `swim-ems:{${this.settings.store.group}}:${name}`;
  }

  /** Waits for a server that is away, but throws if it is one that its operator has to change. */
  async reach(signal: AbortSignal): Promise<void> {
    const refusal = await this.persist(signal, () =>
      this.attempt(async () => undefined).catch((error: Error) => {
        if (error instanceof StoreError) return error;
        throw error;
      }),
    );
    if (refusal) throw refusal;
  }

  /** Tries until the action succeeds, or the signal ends it. */
  async persist<Result>(signal: AbortSignal, action: () => Promise<Result>): Promise<Result> {
    for (;;) {
      signal.throwIfAborted();
      try {
        return await action();
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  /** One try, whose failure is logged. */
  async attempt<Result>(action: (redis: Redis) => Promise<Result>): Promise<Result> {
    let redis: Redis | undefined;
    try {
      redis = await this.surveyed();
      return await action(redis);
    } catch (error) {
      if (isFull(error)) throw error;
      if (!(error instanceof Unconfirmed)) redis?.disconnect();
      this.complain(error as Error);
      throw error;
    }
  }

  run<Reply>(script: ScriptName, keys: string[], words: Argument[] = []): Promise<Reply> {
    return this.attempt((redis) => runScript<Reply>(redis, script, keys, words));
  }

  /** Resolves only if the primary has synced what the script wrote, and enough replicas have it. */
  write<Reply>(script: ScriptName, keys: string[], words: Argument[]): Promise<Reply> {
    return this.attempt(async (redis) => {
      const reply = await runScript<Reply>(redis, script, keys, words);
      const needed = this.settings.store.replicas ?? this.quorum.size;
      const count = needed > 0 ? await redis.wait(needed, REPLICA_WAIT_MS) : 0;
      if (count < needed) {
        this.unconfirmedSince ??= performance.now();
        const problem = `${count} of ${needed} replicas confirmed a write; see store.replicas`;
        if (performance.now() - this.unconfirmedSince < MAX_UNCONFIRMED_MS) throw new Unconfirmed(problem);
        this.unconfirmedSince = undefined;
        throw new Error(problem);
      }
      if (this.complainedAt !== undefined) this.log.info('Redis is in use again');
      this.unconfirmedSince = this.complainedAt = undefined;
      return reply;
    });
  }

  close(): void {
    this.isClosed = true;
    this.redis?.disconnect();
  }

  /** Settings and replicas can change under a running server, so they are read again and again. */
  private async surveyed(): Promise<Redis> {
    if (this.redis?.status === 'ready' && performance.now() < this.surveyDueAt) return this.redis;
    this.survey ??= this.findPrimary().finally(() => {
      this.survey = undefined;
    });
    return this.survey;
  }

  private async findPrimary(referred?: URL): Promise<Redis> {
    if (this.isClosed) throw new Error('the connection to Redis is closed');
    const { store } = this.settings;
    const kept = this.redis?.status === 'ready' ? this.redis : undefined;
    this.redis = undefined;
    const url = referred ?? store.redis[(kept ? 0 : this.dialCount++) % store.redis.length]!;
    const redis = kept ?? (await connect(this.settings, url));
    try {
      await this.inspect(redis);
      if (this.isClosed) throw new Error('the connection to Redis is closed');
    } catch (error) {
      redis.disconnect();
      const { message } = error as Error;
      const [, movedTo] = /^MOVED \d+ (\S+)/.exec(message) ?? [];
      if (movedTo && !referred && !kept) return this.findPrimary(referral(url, movedTo));
      throw /NOPERM|NOAUTH/.test(message) ? new StoreError(`Redis refuses this user: ${message}`) : error;
    }
    this.surveyDueAt = performance.now() + SURVEY_MS;
    this.redis = redis;
    return redis;
  }

  private async inspect(redis: Redis): Promise<void> {
    const { store } = this.settings;
    const info = await redis.info('server', 'replication', 'cluster');
    if (/_mode:sentinel/.test(info)) throw new StoreError('store.redis names a Sentinel; set store.sentinel.primary');
    const isCluster = info.includes('cluster_enabled:1');
    if (store.redis.length > 1 && !store.sentinel && !isCluster) {
      throw new StoreError('store.redis lists several servers, but they are neither Sentinels nor a Cluster');
    }
    const isPrimary = info.includes('role:master');
    if (!isPrimary && !isCluster) throw new Error('the server is a replica');
    // A node of a Cluster that does not hold the group's slot answers this with MOVED.
    const facts = await redis.smembers(this.key('facts'));
    await checkSettings(redis);
    const replicas = countReplicas(info);
    if (replicas > 0 && facts.length === 0) await runScript(redis, 'join', [this.key('facts')], ['replicated']);
    this.quorum.note(replicas, replicas > 0 || facts.length > 0);
  }

  private complain({ message }: Error): void {
    if (this.isClosed || performance.now() < (this.complainedAt ?? -Infinity) + LOG_REPEAT_MS) return;
    this.complainedAt = performance.now();
    this.log.error({ cause: message }, 'Redis cannot be used; trying again');
  }
}

export function isFull(error: unknown): boolean {
  return (error as Error).message.startsWith('OOM');
}
