import { Writer } from '../encoding/index.js';
import { malformed } from './reasons.js';

const MAX_HEADER_BYTES = 5;
const FIRST_SLAB_BYTES = 64 << 10;

/** Cuts the byte stream into whole packets. Nothing is buffered until its fixed header has passed `check` (§2.1.1). */
export class Framer {
  private partial: Writer | undefined;
  /** Zero while the header itself is incomplete. */
  private partialSize = 0;

  constructor(
    private readonly check: (first: number, packetBytes: number) => void,
    private readonly take: (packet: Buffer) => void,
  ) {}

  push(chunk: Buffer): void {
    let bytes = chunk;
    let at = 0;
    if (this.partial) {
      const { partial, partialSize } = this;
      at = partialSize === 0 ? chunk.length : Math.min(chunk.length, partialSize - partial.length);
      partial.raw(chunk.subarray(0, at));
      if (partial.length < partialSize) return;
      this.partial = undefined;
      if (partialSize > 0) this.take(partial.take());
      else [bytes, at] = [partial.take(), 0];
    }
    while (at < bytes.length) {
      const size = this.sizeAt(bytes, at);
      if (size === 0 || at + size > bytes.length) {
        // It grows with what arrives, not with what is declared.
        this.partial = new Writer(Math.min(size, FIRST_SLAB_BYTES));
        this.partial.raw(bytes.subarray(at));
        this.partialSize = size;
        return;
      }
      this.take(bytes.subarray(at, at + size));
      at += size;
    }
  }

  private sizeAt(bytes: Buffer, start: number): number {
    let size = 0;
    for (let i = 1; i < MAX_HEADER_BYTES; i++) {
      const byte = bytes[start + i];
      if (byte === undefined) return 0;
      size += 1 + ((byte & 0x7f) << (7 * (i - 1)));
      if (byte >= 0x80) continue;
      this.check(bytes[start]!, size + 1);
      return size + 1;
    }
    return malformed('the remaining length takes more than four bytes');
  }
}
