import { type Change, type Store, StoreError } from '../../journal/index.js';
import type { Lease } from './lease.js';
import type { Argument } from './scripts.js';
import { isFull, type RedisServer } from './server.js';

const READ_CHUNK = { keys: 1000, bytes: 4 * 1024 * 1024 };

/** A member's records in one Redis hash. While Redis is away every call waits, until the lease ends. */
export class RedisStore implements Store {
  /** While this is set, commits may take Redis past its maxmemory. */
  mayOverfill = false;
  private readonly records: string;

  constructor(
    private readonly server: RedisServer,
    readonly lease: Lease,
  ) {
    this.records = lease.keys[1]!;
  }

  async *scan(prefix: string): AsyncIterable<{ key: string; value: Buffer }> {
    const { server } = this;
    // HSCAN cannot bound the size of its replies, and a record may hold megabytes.
    const all = await this.persist(() => server.attempt((redis) => redis.hkeys(this.records)));
    const keys = all.filter((key) => key.startsWith(prefix)).sort();
    for (let at = 0; at < keys.length;) {
      const words = [READ_CHUNK.bytes, ...keys.slice(at, at + READ_CHUNK.keys)];
      for (const value of await this.persist(() => server.run<(Buffer | null)[]>('readSome', this.lease.keys, words))) {
        const key = keys[at++]!;
        if (value) yield { key, value };
      }
    }
  }

  async read(key: string): Promise<Buffer | undefined> {
    return (await this.persist(() => this.server.attempt((redis) => redis.hgetBuffer(this.records, key)))) ?? undefined;
  }

  /**
   * Commits are numbered, and Redis takes only the next number. So a repeat or a late arrival changes nothing,
   * and a Redis that has lost a commit takes no more.
   */
  async commit(changes: readonly Change[]): Promise<void> {
    const { server, lease } = this;
    const deletions: Argument[] = [];
    const writes: Argument[] = [];
    for (const [key, value] of new Map(changes.map((change) => [change.key, change.value]))) {
      if (value) writes.push(key, value);
      else deletions.push(key);
    }
    const head = [lease.token, lease.serial + 1];
    const words = [...head, '', deletions.length, ...deletions, ...writes];
    const script = writes.length === 0 || this.mayOverfill ? 'commitEvenIfFull' : 'commit';
    const reply = await this.persist(() =>
      server.write<Buffer>(script, lease.keys, words).catch((error) => {
        if (!isFull(error)) throw error;
        // Waiting would hold up the deletions that make room. Before the commit is refused its number is used up,
        // so that no earlier attempt can still be carried out.
        return server.write<Buffer>('commitEvenIfFull', lease.keys, [...head, 'void', 0]);
      }),
    );
    const outcome = String(reply);
    if (outcome === 'lost') lease.end('another process has taken it, or Redis has lost it');
    lease.signal.throwIfAborted();
    lease.serial++;
    if (outcome === 'void') throw new StoreError('Redis has reached its maxmemory');
  }

  close(): Promise<void> {
    return this.lease.release();
  }

  private persist<Result>(action: () => Promise<Result>): Promise<Result> {
    return this.server.persist(this.lease.signal, action);
  }
}
