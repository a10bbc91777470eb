import type { Clock } from '../clock/index.js';
import type { Envelope } from '../message/index.js';
import type { Log } from '../telemetry/index.js';
import type { Batch } from './batch.js';
import { BODIES, readBodies } from './bodies.js';
import { type Store, serialKey } from './store.js';

const MAX_CACHED_BYTES = 16 * 1024 * 1024;
/** The share of the bodies last stored, which consumers that keep up are about to take. */
const NEWEST_BYTES = MAX_CACHED_BYTES / 4;
/** Bodies that have waited this long are in a queue that hardly moves. */
const STALE_MS = 1000;
const ENVELOPE_BYTES = 600;
const READ_RETRY_MS = 1000;

/** Decides which batches have their `envelopes` in memory, within a budget. */
export class BodyCache<Destination> {
  /** Each with the time when it was made or read, oldest first. */
  private readonly batches = new Map<Batch<Destination>, number>();
  private bytes = 0;
  private lastMemory: ArrayBufferLike | undefined;
  private readonly reading = new Map<Batch<Destination>, (() => void)[]>();

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly log: Log,
    /** Whether a batch's bodies are still to be written, and so must stay. */
    private readonly isPinned: (batch: Batch<Destination>) => boolean,
  ) {}

  /** For a new batch, which `keep` then fills. */
  begin(batch: Batch<Destination>): void {
    batch.envelopes = [];
    this.batches.set(batch, this.clock.elapsed());
  }

  keep(batch: Batch<Destination>, slot: number, envelope: Envelope): void {
    batch.envelopes![slot] = envelope;
    // A message is a view of a read from the socket, and keeps all of that in memory.
    const { memory } = envelope;
    this.grow(batch, ENVELOPE_BYTES + (memory === this.lastMemory ? 0 : memory.byteLength));
    this.lastMemory = memory;
  }

  /** Reads a batch's bodies from the store. If that fails, it calls back after a pause, without them. */
  fetch(batch: Batch<Destination>, then: () => void): void {
    const waiting = this.reading.get(batch);
    if (waiting) return void waiting.push(then);
    this.reading.set(batch, [then]);
    const key = serialKey(BODIES, batch.id);
    this.store.read(key).then(
      // Through the event loop, or a long scan of a backlog would hold up everything else.
      (record = Buffer.alloc(0)) => this.clock.soon(() => this.fetched(batch, record)),
      (cause: Error) => {
        this.log.error({ record: key, cause: cause.message }, 'the store cannot read');
        this.clock.after(READ_RETRY_MS, () => this.fetched(batch, undefined));
      },
    );
  }

  trim(): void {
    if (this.bytes <= MAX_CACHED_BYTES) return;
    for (const batch of this.leastNeededFirst()) {
      if (this.bytes <= MAX_CACHED_BYTES) return;
      this.forget(batch);
    }
  }

  forget(batch: Batch<Destination>): void {
    this.bytes -= batch.cachedBytes;
    batch.cachedBytes = 0;
    this.batches.delete(batch);
    batch.envelopes = undefined;
  }

  /** A queue is read from its oldest, so if those went first, a consumer that lags would find none of its bodies here. */
  private leastNeededFirst(): Batch<Destination>[] {
    const staleBefore = this.clock.elapsed() - STALE_MS;
    const stale: Batch<Destination>[] = [];
    const lagging: Batch<Destination>[] = [];
    const newest: Batch<Destination>[] = [];
    const unpinned = [...this.batches].filter(([batch]) => !this.isPinned(batch));
    let laterBytes = unpinned.reduce((bytes, [batch]) => bytes + batch.cachedBytes, 0);
    for (const [batch, time] of unpinned) {
      laterBytes -= batch.cachedBytes;
      if (time < staleBefore) stale.push(batch);
      else if (laterBytes >= NEWEST_BYTES) lagging.push(batch);
      else newest.push(batch);
    }
    return [...stale, ...lagging.reverse(), ...newest];
  }

  private fetched(batch: Batch<Destination>, record: Buffer | undefined): void {
    if (record && batch.liveCount > 0 && !batch.envelopes) {
      this.trim();
      batch.envelopes = readBodies(record, batch.count, (slot) => batch.holdsMessage(slot));
      this.batches.set(batch, this.clock.elapsed());
      this.grow(batch, record.length + batch.liveCount * ENVELOPE_BYTES);
    }
    const actions = this.reading.get(batch)!;
    this.reading.delete(batch);
    for (const action of actions) action();
  }

  private grow(batch: Batch<Destination>, bytes: number): void {
    batch.cachedBytes += bytes;
    this.bytes += bytes;
  }
}
