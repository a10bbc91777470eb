import type { Clock } from '../clock/index.js';
import type { Envelope } from '../message/index.js';
import type { Log } from '../telemetry/index.js';
import { Accounts } from './accounts.js';
import { Batch, MAX_SLOTS, ROW_BYTES, type Terms } from './batch.js';
import { BODIES, BodiesWriter, wrapDamaged } from './bodies.js';
import { BodyCache } from './body-cache.js';
import type { Committer, Contributor } from './committer.js';
import { Compactor } from './compactor.js';
import { Outdated } from './outdated.js';
import { type Change, type Store, seal, serialKey, unseal } from './store.js';

/** One message on its way to one destination: its batch and its slot there. Later copies have higher numbers. */
export type Copy = number;

const INDEX = 'index:';
/** Holds a number above every batch id ever used, so that a copy's number is never used again. */
const ID_CEILING = 'batch-ceiling';
const SLOTS = MAX_SLOTS + 1;

/** LMDB keeps a record in one run of pages. Longer runs are seldom free between marks and trace, so its file would creep. */
const FULL_BATCH = { bytes: 256 * 1024, rows: 1024 };
/** A batch under this size is written again with the next commit's messages, so a trickle makes few records. */
const SMALL_BATCH = { bytes: 16 * 1024, rows: 128 };
/** A guess at what a stored message takes beyond its size on arrival. */
const SLOT_SPARE_BYTES = 128;

export const slotOf = (copy: Copy): number => copy & MAX_SLOTS;

/** Every copy that the node holds. Rows are in memory; bodies are on disk, and in memory while fresh or in demand. */
export class Copies<Destination> implements Contributor {
  /** What the batches take in the store. */
  storedBytes = 0;
  private readonly batches = new Map<number, Batch<Destination>>();
  private recent: Batch<Destination> | undefined;
  private nextId = 0;
  private idCeiling = 0;

  /** The batch that takes new messages, and the index of each of its destinations. */
  private open: Batch<Destination> | undefined;
  private readonly openDestinations = new Map<Destination, number>();

  private readonly outdatedIndexes = new Outdated<Batch<Destination>>();
  private readonly outdatedBodies = new Outdated<Batch<Destination>>();
  /** Batches whose deletion must not be stored ahead of the rest of its commit. */
  private readonly tied = new Outdated<Batch<Destination>>();
  private readonly writer = new BodiesWriter();

  private readonly accounts: Accounts<Destination>;
  private readonly cache: BodyCache<Destination>;
  private readonly compactor: Compactor<Destination>;

  constructor(
    private readonly store: Store,
    private readonly committer: Committer,
    private readonly clock: Clock,
    log: Log,
    accountOf?: (destination: Destination) => string,
  ) {
    this.accounts = new Accounts(accountOf);
    this.cache = new BodyCache<Destination>(
      store,
      clock,
      log,
      (batch) => batch === this.open || this.outdatedBodies.has(batch),
    );
    this.compactor = new Compactor(committer, clock, this.cache, {
      thinRows: (batch) => this.thinRows(batch),
      rewriteBodies: (batch) => {
        this.outdatedBodies.add(batch);
        this.rewriteIndex(batch);
      },
    });
  }

  /** The size of the stored messages that count against an account. */
  bytesOf(account: string): number {
    return this.accounts.bytesOf(account);
  }

  /** A batch whose index is damaged becomes one damaged message for `salvage`, holding all of its bodies. */
  async load(salvage: Destination, onDamage: (key: string) => void): Promise<void> {
    // Batches of one backlog name the same few destinations, and share them.
    const parsed = new Map<string, Destination[]>();
    const parse = (json: string) => parsed.getOrInsertComputed(json, JSON.parse);
    this.nextId = Number(unseal((await this.store.read(ID_CEILING)) ?? Buffer.alloc(0)) ?? 0);
    const batches: Batch<Destination>[] = [];
    const damagedIds: number[] = [];
    for await (const { key, value } of this.store.scan(INDEX)) {
      const id = Number(key.slice(INDEX.length));
      this.nextId = Math.max(this.nextId, id + 1);
      const batch = Batch.fromIndex(id, value, parse);
      if (batch) batches.push(batch);
      else damagedIds.push(id);
    }
    for (const batch of batches.sort((a, b) => a.id - b.id)) {
      this.batches.set(batch.id, batch);
      this.storedBytes += batch.totalBytes;
      this.compactor.noteIfSparse(batch);
      batch.forEachSlot((slot) => batch.holdsMessage(slot) && this.accounts.charge(batch, slot));
    }
    for (const id of damagedIds) {
      onDamage(serialKey(INDEX, id));
      const bodies = (await this.store.read(serialKey(BODIES, id))) ?? Buffer.alloc(0);
      this.add(wrapDamaged(bodies), { arrivedAt: this.clock.now(), expiresAt: Infinity, priority: 0 }, [salvage]);
      const damaged = new Batch<Destination>(id);
      this.outdatedIndexes.add(damaged);
      this.tied.add(damaged);
      this.committer.now();
    }
  }

  /** Oldest first. */
  forEachStored(visit: (copy: Copy) => void): void {
    for (const batch of [...this.batches.values()]) {
      batch.forEachSlot((slot) => batch.isLive(slot) && visit(batch.id * SLOTS + slot));
    }
  }

  /** Stores a message once, in the next commit. Returns the first of its copies, which are consecutive. */
  add(envelope: Envelope, terms: Terms, destinations: readonly Destination[]): Copy {
    if (this.open && (isLarger(this.open, FULL_BATCH) || this.open.count + destinations.length > MAX_SLOTS)) {
      this.closeBatch(this.open);
    }
    const batch = this.open ?? this.openBatch();
    const indexes = destinations.map(this.indexOf, this);
    const size = envelope.headBytes + envelope.body.length;
    const slot = batch.add(size, terms, indexes);
    this.storedBytes += size + indexes.length * ROW_BYTES;
    this.accounts.charge(batch, slot);
    this.cache.keep(batch, slot, envelope);
    this.outdatedIndexes.add(batch);
    this.outdatedBodies.add(batch);
    return batch.id * SLOTS + slot;
  }

  /** The batch of a copy that has not been removed. */
  batchOf(copy: Copy): Batch<Destination> {
    const id = Math.floor(copy / SLOTS);
    if (this.recent?.id !== id) this.recent = this.batches.get(id);
    return this.recent!;
  }

  /** Undefined while the body is only on disk: see `fetch`. */
  envelope(copy: Copy): Envelope | undefined {
    const batch = this.batchOf(copy);
    return batch.envelopes?.[batch.message(slotOf(copy))];
  }

  destination(copy: Copy): Destination {
    return this.batchOf(copy).destination(slotOf(copy));
  }

  areOfOneMessage(copy: Copy, other: Copy): boolean {
    const batch = this.batchOf(copy);
    return Math.floor(other / SLOTS) === batch.id && batch.message(slotOf(copy)) === batch.message(slotOf(other));
  }

  fetch(copy: Copy, then: () => void): void {
    this.cache.fetch(this.batchOf(copy), then);
  }

  /** Its row is to be written again. */
  touch(copy: Copy): Batch<Destination> {
    const batch = this.batchOf(copy);
    this.rewriteIndex(batch);
    return batch;
  }

  has(copy: Copy): boolean {
    const batch = this.batches.get(Math.floor(copy / SLOTS));
    return batch !== undefined && slotOf(copy) < batch.count && batch.isLive(slotOf(copy));
  }

  /** With `isTied`, it is stored only together with all else that is changed in this tick. */
  remove(copy: Copy, isTied = false): void {
    const batch = this.touch(copy);
    if (isTied) this.tied.add(batch);
    batch.remove(slotOf(copy));
    const message = batch.message(slotOf(copy));
    if (!batch.holdsMessage(message)) this.accounts.refund(batch, message);
    if (batch.liveCount > 0) return this.compactor.noteIfSparse(batch);
    if (batch === this.open) this.closeBatch(batch);
    this.batches.delete(batch.id);
    this.storedBytes -= batch.totalBytes;
    this.compactor.forget(batch);
    this.cache.forget(batch);
  }

  /** Writes again, without their removed messages, the batches that stay sparse. */
  compact(): void {
    this.compactor.startRound();
  }

  collect(changes: Change[]): void {
    const outdated = this.outdatedBodies.collect();
    const rewritten = [...outdated].filter((batch) => batch.liveCount > 0);
    this.writer.begin(rewritten.reduce((bytes, batch) => bytes + batch.liveBytes + SLOT_SPARE_BYTES * batch.count, 0));
    for (const batch of rewritten) {
      changes.push({ key: serialKey(BODIES, batch.id), value: this.writer.write(batch.envelopes!) });
      this.storedBytes -= batch.storedBytes - batch.liveBytes;
      batch.storedBytes = batch.liveBytes;
    }
    const tied = this.tied.collect();
    for (const batch of this.outdatedIndexes.collect()) {
      const isTied = tied.has(batch);
      if (batch.liveCount > 0) changes.push({ key: serialKey(INDEX, batch.id), value: batch.toIndex() });
      else changes.push({ key: serialKey(INDEX, batch.id), isTied }, { key: serialKey(BODIES, batch.id), isTied });
    }
    if (outdated.size > 0 && this.nextId > this.idCeiling) {
      this.idCeiling = this.nextId + 1000;
      changes.push({ key: ID_CEILING, value: seal(Buffer.from(String(this.idCeiling))) });
    }
    if (this.open && isLarger(this.open, SMALL_BATCH)) this.closeBatch(this.open);
  }

  finish(succeeded: boolean): void {
    this.outdatedIndexes.finish(succeeded);
    this.outdatedBodies.finish(succeeded);
    this.tied.finish(succeeded);
    if (!succeeded) this.idCeiling = 0;
    this.cache.trim();
  }

  private openBatch(): Batch<Destination> {
    const batch = new Batch<Destination>(this.nextId++);
    this.batches.set(batch.id, batch);
    this.cache.begin(batch);
    this.open = batch;
    return batch;
  }

  /** The place of a destination in the open batch. */
  private indexOf(destination: Destination): number {
    const known = this.openDestinations.get(destination);
    if (known !== undefined) return known;
    const { destinations } = this.open!;
    this.openDestinations.set(destination, destinations.length);
    return destinations.push(destination) - 1;
  }

  private closeBatch(batch: Batch<Destination>): void {
    if (batch.liveCount > 0) batch.close();
    this.open = undefined;
    this.openDestinations.clear();
  }

  private rewriteIndex(batch: Batch<Destination>): void {
    this.outdatedIndexes.add(batch);
    this.committer.eventually();
  }

  private thinRows(batch: Batch<Destination>): void {
    if (batch === this.open) return;
    const bytesBefore = batch.totalBytes;
    batch.thin();
    this.storedBytes -= bytesBefore - batch.totalBytes;
    this.rewriteIndex(batch);
  }
}

function isLarger(batch: Batch<unknown>, size: { bytes: number; rows: number }): boolean {
  return batch.storedBytes >= size.bytes || batch.count >= size.rows;
}
