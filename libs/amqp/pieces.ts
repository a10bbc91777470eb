import { Writer } from '../encoding/index.js';

/** What a view costs beside its bytes. */
const VIEW_BYTES = 256;
/** Enough to keep a view of one whole read, however few bytes of it are wanted. */
const ALLOWANCE_BYTES = 66 << 10;

/**
 * Bytes that arrive in parts. Parts stay views, so that joining them is the only copy, for as long as what they pin
 * is in proportion to their length. Scraps beyond that are gathered in a buffer that grows by doubling.
 */
export class Pieces {
  length = 0;
  private readonly parts: Buffer[] = [];
  private scraps: Writer | undefined;
  private pinnedBytes = 0;
  private lastPinned: ArrayBufferLike | undefined;

  /** The last part is always a view, since it is about to be joined. */
  add(bytes: Buffer, from: number, to: number, isLast: boolean): void {
    if (from === to) return;
    this.length += to - from;
    const costBytes = VIEW_BYTES + (bytes.buffer === this.lastPinned ? 0 : bytes.buffer.byteLength);
    if (isLast || this.pinnedBytes + costBytes <= ALLOWANCE_BYTES + 2 * this.length) {
      this.closeScraps();
      this.parts.push(bytes.subarray(from, to));
      this.pinnedBytes += costBytes;
      this.lastPinned = bytes.buffer;
    } else {
      this.scraps ??= new Writer(1024);
      this.scraps.raw(bytes.subarray(from, to));
    }
  }

  list(): Buffer[] {
    this.closeScraps();
    return this.parts;
  }

  join(): Buffer {
    return Buffer.concat(this.list(), this.length);
  }

  private closeScraps(): void {
    if (this.scraps?.length) this.parts.push(this.scraps.take());
  }
}
