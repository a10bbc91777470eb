import type { Envelope } from '../message/index.js';
import { firstPassing } from '../ordered/index.js';
import { seal, unseal } from './store.js';

/** The layout of a row, which stands for one message on its way to one destination. */
const Row = {
  arrivedAt: 0, // float64
  expiresAt: 8, // float64
  size: 16, // uint32
  message: 20, // uint16: the slot of the message's first row
  liveRows: 22, // uint16: in a message's first row, how many of its rows are not removed
  destination: 24, // uint16: an index into the batch's destinations
  priority: 26,
  attempts: 27,
  state: 28,
  wasSent: 29,
} as const;
export const ROW_BYTES = 30;
/** Before the rows of an index record: their number (uint16) and `storedBytes` (uint32). */
const COUNTS_BYTES = 6;
export const MAX_SLOTS = 0xffff;

/** Any other state is the broker's own code for why the copy is a dead letter. */
export const WAITING = 0;
const REMOVED = 0xff;

export interface Terms {
  arrivedAt: number;
  /** Infinity for never. */
  expiresAt: number;
  priority: number;
}

/** Messages that are stored together. Its rows are the same bytes in memory and in its index record. */
export class Batch<Destination> {
  liveCount = 0;
  liveBytes = 0;
  /** The size of the messages in its bodies record, removed ones included. */
  storedBytes = 0;
  /** By the slot of each message's first row, while the bodies are in memory. */
  envelopes: (Envelope | undefined)[] | undefined;
  cachedBytes = 0;

  constructor(
    readonly id: number,
    public destinations: Destination[] = [],
    private rows = new DataView(new ArrayBuffer(4 * ROW_BYTES)),
    /** The number of its slots. */
    public count = 0,
    /** Once it has been thinned, the slots that still have a row, in order. */
    private slots?: readonly number[],
  ) {
    this.forEachSlot((slot) => {
      if (this.isLive(slot)) this.liveCount++;
      if (this.holdsMessage(slot)) this.liveBytes += this.size(slot);
    });
  }

  get rowCount(): number {
    return this.slots?.length ?? this.count;
  }

  /** What it takes in the store, rows and bodies. */
  get totalBytes(): number {
    return this.storedBytes + this.rowCount * ROW_BYTES;
  }

  forEachSlot(visit: (slot: number) => void): void {
    if (this.slots) for (const slot of this.slots) visit(slot);
    else for (let slot = 0, end = this.count; slot < end; slot++) visit(slot);
  }

  /** Undefined if the record is damaged. */
  static fromIndex<D>(id: number, record: Buffer, parseDestinations: (json: string) => D[]): Batch<D> | undefined {
    const content = unseal(record);
    if (!content) return undefined;
    const rowCount = content.readUInt16BE(0);
    const rowsEnd = COUNTS_BYTES + rowCount * ROW_BYTES;
    const rows = new DataView(new Uint8Array(content.subarray(COUNTS_BYTES, rowsEnd)).buffer);
    const [destinations = '', slotsJson] = content.toString('utf8', rowsEnd).split('\n');
    const slots: number[] | undefined = slotsJson && JSON.parse(slotsJson);
    const batch = new Batch(id, parseDestinations(destinations), rows, slots ? slots.at(-1)! + 1 : rowCount, slots);
    batch.storedBytes = content.readUInt32BE(2);
    return batch;
  }

  toIndex(): Buffer {
    const counts = Buffer.allocUnsafe(COUNTS_BYTES);
    counts.writeUInt16BE(this.rowCount, 0);
    counts.writeUInt32BE(this.storedBytes, 2);
    const rows = new Uint8Array(this.rows.buffer, 0, this.rowCount * ROW_BYTES);
    const slots = this.slots ? `\n${JSON.stringify(this.slots)}` : '';
    return seal(counts, rows, Buffer.from(JSON.stringify(this.destinations) + slots));
  }

  /** Adds a row for each of the destinations, given by index, and returns the first slot. */
  add(size: number, terms: Terms, destinations: readonly number[]): number {
    const first = this.count;
    this.count += destinations.length;
    if (this.count * ROW_BYTES > this.rows.byteLength) this.resize(4 * this.count);
    const { rows } = this;
    for (let slot = first; slot < this.count; slot++) {
      const at = slot * ROW_BYTES;
      rows.setFloat64(at + Row.arrivedAt, terms.arrivedAt);
      rows.setFloat64(at + Row.expiresAt, terms.expiresAt);
      rows.setUint32(at + Row.size, size);
      rows.setUint16(at + Row.message, first);
      rows.setUint16(at + Row.destination, destinations[slot - first]!);
      rows.setUint8(at + Row.priority, terms.priority);
    }
    rows.setUint16(first * ROW_BYTES + Row.liveRows, destinations.length);
    this.liveCount += destinations.length;
    this.liveBytes += size;
    this.storedBytes += size;
    return first;
  }

  /** No more rows will come. */
  close(): void {
    this.resize(this.count);
  }

  /** Drops the rows and destinations that nothing needs, so one slow subscriber does not keep those of all the others. */
  thin(): void {
    const slots: number[] = [];
    this.forEachSlot((slot) => {
      if (this.isLive(slot) || this.holdsMessage(slot)) slots.push(slot);
    });
    const bytes = new Uint8Array(slots.length * ROW_BYTES);
    const rows = new DataView(bytes.buffer);
    const indexes = new Map<Destination, number>();
    slots.forEach((slot, row) => {
      const destination = this.destination(slot);
      bytes.set(new Uint8Array(this.rows.buffer, this.at(slot), ROW_BYTES), row * ROW_BYTES);
      rows.setUint16(row * ROW_BYTES + Row.destination, indexes.getOrInsert(destination, indexes.size));
    });
    this.rows = rows;
    this.slots = slots;
    this.destinations = [...indexes.keys()];
  }

  remove(slot: number): void {
    this.setState(slot, REMOVED);
    this.liveCount--;
    const message = this.message(slot);
    const at = this.at(message) + Row.liveRows;
    this.rows.setUint16(at, this.rows.getUint16(at) - 1);
    if (this.holdsMessage(message)) return;
    this.liveBytes -= this.size(slot);
    if (this.envelopes) this.envelopes[message] = undefined;
  }

  /** A dead letter starts afresh. */
  revive(slot: number, { arrivedAt, expiresAt }: Omit<Terms, 'priority'>): void {
    this.rows.setFloat64(this.at(slot) + Row.arrivedAt, arrivedAt);
    this.rows.setFloat64(this.at(slot) + Row.expiresAt, expiresAt);
    this.setAttempts(slot, 0);
    this.setState(slot, WAITING);
  }

  isLive(slot: number): boolean {
    return this.at(slot) >= 0 && this.state(slot) !== REMOVED;
  }

  /** Whether this is the first row of a message that some row still needs. */
  holdsMessage(slot: number): boolean {
    return this.at(slot) >= 0 && this.rows.getUint16(this.at(slot) + Row.liveRows) > 0;
  }

  message(slot: number): number {
    return this.rows.getUint16(this.at(slot) + Row.message);
  }

  destination(slot: number): Destination {
    return this.destinations[this.rows.getUint16(this.at(slot) + Row.destination)]!;
  }

  terms(slot: number): Terms {
    return { arrivedAt: this.arrivedAt(slot), expiresAt: this.expiresAt(slot), priority: this.priority(slot) };
  }

  arrivedAt(slot: number): number {
    return this.rows.getFloat64(this.at(slot) + Row.arrivedAt);
  }

  expiresAt(slot: number): number {
    return this.rows.getFloat64(this.at(slot) + Row.expiresAt);
  }

  size(slot: number): number {
    return this.rows.getUint32(this.at(slot) + Row.size);
  }

  priority(slot: number): number {
    return this.rows.getUint8(this.at(slot) + Row.priority);
  }

  attempts(slot: number): number {
    return this.rows.getUint8(this.at(slot) + Row.attempts);
  }

  setAttempts(slot: number, attempts: number): void {
    this.rows.setUint8(this.at(slot) + Row.attempts, Math.min(attempts, 0xff));
  }

  state(slot: number): number {
    return this.rows.getUint8(this.at(slot) + Row.state);
  }

  setState(slot: number, state: number): void {
    this.rows.setUint8(this.at(slot) + Row.state, state);
  }

  /** Returns whether this is the first time. */
  markSent(slot: number): boolean {
    const at = this.at(slot) + Row.wasSent;
    const isFirst = this.rows.getUint8(at) === 0;
    this.rows.setUint8(at, 1);
    return isFirst;
  }

  /** Where a slot's row starts. Negative if it has none. */
  private at(slot: number): number {
    return this.slots ? thinnedAt(this.slots, slot) : slot * ROW_BYTES;
  }

  private resize(slots: number): void {
    const bytes = new Uint8Array(slots * ROW_BYTES);
    bytes.set(new Uint8Array(this.rows.buffer, 0, Math.min(bytes.length, this.rows.byteLength)));
    this.rows = new DataView(bytes.buffer);
  }
}

/** Apart from `at`, which would otherwise allocate this closure's scope on every call. */
function thinnedAt(slots: readonly number[], slot: number): number {
  const row = firstPassing(slots.length, (index) => slots[index]! >= slot);
  return slots[row] === slot ? row * ROW_BYTES : -1;
}
