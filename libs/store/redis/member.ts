import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_MS, Lease, type Renewal } from './lease.js';
import type { RedisServer } from './server.js';
import { RedisStore } from './store.js';

export const LOOK_MS = 200;
const SHARE_MS = 50;
/** The time between two looks counts as this much silence at most, so that an outage of Redis unseats nobody. */
const MAX_GAP_MS = 500;
const MARK_RECORDS_PER_READ = 256;

export interface Sighting {
  state: 'new' | 'held' | 'released' | 'adopted';
  /** How long nothing has changed. */
  quietMs: number;
  /** It has changed since the look before. */
  hasMoved: boolean;
}

/** One node id in a group, as this process sees it: its lease, its records and its duplicate marks. */
export class Member {
  /** How often Redis was found with less than it had confirmed. */
  lossCount = 0;
  private readonly keys: string[];
  private sign: string | undefined;
  private quietMs = 0;
  private lookedAt = 0;
  private wasEverHeld = false;
  private durableSerial = 0;
  private lastLease: Lease | undefined;

  constructor(
    private readonly server: RedisServer,
    readonly id: string,
  ) {
    this.keys = ['state', 'records', 'marks'].map((name) => server.key(`${id}:${name}`));
  }

  /** Stands by until the lease is free or has run out, and takes it. `onHeld` hears of each sign of a live holder. */
  async acquire(signal: AbortSignal, onHeld: () => void): Promise<RedisStore> {
    for (; ; await sleep(LOOK_MS)) {
      const { state, quietMs, hasMoved } = await this.look(signal);
      // If the record of a lease has vanished, its holder may not know yet.
      const isHeld = state === 'held' || (state === 'new' && this.wasEverHeld);
      if (isHeld && hasMoved) onHeld();
      const store = !isHeld || quietMs >= LEASE_MS ? await this.take(signal) : undefined;
      if (store) return store;
    }
  }

  async look(signal: AbortSignal): Promise<Sighting> {
    const { server } = this;
    const reply = await server.persist(signal, () => server.run<[Buffer, number, Buffer]>('watch', this.keys));
    const [sign, serial, state] = [String(reply[0]), reply[1], String(reply[2]) as Sighting['state']];
    const now = performance.now();
    const hasMoved = this.sign !== undefined && sign !== this.sign;
    this.quietMs = sign === this.sign ? this.quietMs + Math.min(now - this.lookedAt, MAX_GAP_MS) : 0;
    this.sign = sign;
    this.lookedAt = now;
    this.wasEverHeld ||= state === 'held';
    this.checkForLoss(serial);
    return { state, quietMs: this.quietMs, hasMoved };
  }

  /** Takes the lease, unless anything has changed since the last look. */
  async take(signal: AbortSignal): Promise<RedisStore | undefined> {
    const { server, keys } = this;
    const token = randomUUID();
    let sentAt = 0;
    const renewal = await server.persist(signal, () => {
      sentAt = performance.now();
      return server.write<Renewal>('hold', keys, [token, this.sign!]);
    });
    if (!renewal) return undefined;
    this.wasEverHeld = true;
    this.lastLease = new Lease(server, keys, token, renewal[0], sentAt);
    return new RedisStore(server, this.lastLease);
  }

  /** Passes on each record of marks, and each change to one, once it is as durable as the messages that it marks. */
  async shareMarks(signal: AbortSignal, learn: (key: string, record: Buffer) => void): Promise<never> {
    const { server } = this;
    for (let position = '0'; ;) {
      const records = await server.persist(signal, () =>
        server.write<[Buffer, Buffer, Buffer][]>('readMarks', this.keys, [position, MARK_RECORDS_PER_READ]),
      );
      for (const [at, key, record] of records) {
        learn(String(key), record);
        position = String(at);
      }
      if (records.length < MARK_RECORDS_PER_READ) await sleep(SHARE_MS);
    }
  }

  private checkForLoss(serial: number): void {
    const expected = Math.max(this.durableSerial, this.lastLease?.serial ?? 0);
    this.lastLease = undefined;
    if (serial < expected) {
      this.lossCount++;
      const fields = { member: this.id, commits: expected - serial };
      this.server.log.error(fields, 'Redis has lost commits that it had confirmed; accepted messages may be gone');
    }
    // The latest commit may still be waiting for replicas. The one before it is not.
    this.durableSerial = Math.max(serial - 1, serial < expected ? 0 : expected);
  }
}
