import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import { type Change, type Store, StoreError } from '../journal/index.js';

/** LMDB needs fresh pages even to delete. A file of this size is given up, a slice at a time, when the disk is full. */
const RESERVE_BYTES = 1024 * 1024;
const RESERVE_SLICE_BYTES = 128 * 1024;

const OPTIONS = {
  encoding: 'binary',
  // With overlappingSync, the default, a commit resolves before its fsync.
  overlappingSync: false,
  eventTurnBatching: false,
  txnStartThreshold: 1,
} as const;

/** The default store: LMDB in a folder that one process owns. */
export class EmbeddedStore implements Store {
  private readonly release: () => Promise<void>;
  private readonly database: RootDatabase<Buffer, string>;
  private readonly reservePath: string;
  private isReserveShort = false;

  constructor(private readonly folder: string) {
    this.reservePath = join(folder, 'reserve');
    const path = join(folder, 'store.mdb');
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      // LMDB maps its files, and a mapped page that the disk cannot give ends the process with no word.
      if (!existsSync(path) && freeBytes(folder) < RESERVE_SLICE_BYTES) throw new Error('the disk is full');
      this.release = own(folder);
      this.database = open({ path, ...OPTIONS });
      refuseIfCutShort(path, this.database);
    } catch (cause) {
      if (cause instanceof StoreError) throw cause;
      throw new StoreError(`cannot open the store in ${folder}: ${(cause as Error).message}`);
    }
    this.fillReserve();
  }

  scan(prefix: string): Iterable<{ key: string; value: Buffer }> {
    return this.database.getRange({ start: prefix, end: `${prefix}\x7f` });
  }

  async read(key: string): Promise<Buffer | undefined> {
    return this.database.getBinary(key);
  }

  async commit(changes: readonly Change[]): Promise<void> {
    try {
      const written = this.database.batch(() => {
        for (const { key, value } of changes) {
          if (value) void this.database.put(key, value);
          else void this.database.remove(key);
        }
      });
      // LMDB starts a lone batch only in the next turn of the event loop, and at once if a write passes the threshold.
      await Promise.all([written, this.database.batch(() => {})]);
    } catch (error) {
      const { commitError } = error as { commitError?: Promise<never> };
      const cause = commitError ? await commitError.catch((each: Error) => each) : (error as Error);
      if (changes.every(({ value }) => !value) && this.spendReserve()) return this.commit(changes);
      // LMDB reports a short write as an I/O error, which would send the operator the wrong way.
      const problem =
        freeBytes(this.folder) < RESERVE_BYTES ? 'the disk is full' : `the disk refuses a write (${cause.message})`;
      throw new StoreError(problem);
    }
    if (this.isReserveShort) this.fillReserve();
  }

  async close(): Promise<void> {
    await this.database.close();
    await this.release();
  }

  private reserveBytes(): number {
    return statSync(this.reservePath, { throwIfNoEntry: false })?.size ?? 0;
  }

  private fillReserve(): void {
    this.isReserveShort = freeBytes(this.folder) < 2 * RESERVE_BYTES;
    if (!this.isReserveShort) appendFileSync(this.reservePath, Buffer.alloc(RESERVE_BYTES - this.reserveBytes()));
  }

  private spendReserve(): boolean {
    const bytes = this.reserveBytes();
    if (bytes > 0) truncateSync(this.reservePath, Math.max(0, bytes - RESERVE_SLICE_BYTES));
    this.isReserveShort = true;
    return bytes > 0;
  }
}

function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/**
 * An interrupted copy leaves a file that ends before its last page. So may a sound store whose last pages are free,
 * and only reading tells which. Another process does that, since it may not survive it.
 */
function refuseIfCutShort(path: string, database: RootDatabase): void {
  const { env } = database as unknown as { env: { info(): { lastPageNumber: number }; stat(): { pageSize: number } } };
  if (statSync(path).size >= (env.info().lastPageNumber + 1) * env.stat().pageSize) return;
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  const script = `for (const _ of require(process.argv[1]).open({ path: process.argv[2], encoding: 'binary' }).getRange());`;
  if (spawnSync(process.execPath, ['--eval', script, lmdb, path]).status !== 0) {
    throw new Error('store.mdb has been cut short; restore the whole file');
  }
}

/**
 * Takes the folder for this process, and returns what gives it up. LMDB lists its readers under kernel locks,
 * so a reader that never ends is a lock that a crash cannot leave behind.
 */
function own(folder: string): () => Promise<void> {
  const lock = open({ path: join(folder, 'owner.mdb') });
  const reader = lock.useReadTransaction();
  const release = () => {
    reader.done();
    return lock.close();
  };
  const processIds = [...lock.readerList().matchAll(/^\s*(\d+) /gm)].map(([, id]) => Number(id));
  const other = processIds.find((id) => id !== process.pid);
  if (other === undefined) return release;
  void release();
  throw new StoreError(`the data folder ${folder} is in use by process ${other}`);
}
