import { Code } from './codes.js';

/** Below this, a loop beats the call into the runtime. */
const SHORT_BYTES = 16;
const NO_SLAB = slabOf(0);

/**
 * Appends encoded values to a slab, and hands out finished pieces as views of it.
 * Positions that it returns count from the start of the unfinished piece, so they survive a move to a new slab.
 */
export class Writer {
  private bytes = NO_SLAB.bytes;
  private view = NO_SLAB.view;
  private memory = NO_SLAB.memory;
  private start = 0;
  private at = 0;
  /** The last long string, and where in the slab its bytes are. */
  private lastText = '';
  private lastTextAt = 0;
  private lastTextBytes = 0;

  constructor(private readonly slabBytes = 16_384) {}

  /** The size of the unfinished piece. */
  get length(): number {
    return this.at - this.start;
  }

  /** How much more fits before the unfinished piece has to move to a new slab. */
  get room(): number {
    return this.bytes.length - this.at;
  }

  /** Finishes the piece. Its bytes are never written again, unless `reuse` is called. */
  take(): Buffer {
    const piece = this.bytes.subarray(this.start, this.at);
    this.start = this.at;
    return piece;
  }

  /** The end of the unfinished piece, from a position on. It is good until the next write. */
  since(position: number): Uint8Array {
    return new Uint8Array(this.memory, this.start + position, this.length - position);
  }

  /** Leaves room for `setWord`, and returns its position. */
  reserve(byteCount: number): number {
    return this.advance(byteCount) - this.start;
  }

  /** Writes over the slab from its start. Pieces taken earlier must be out of use. */
  reuse(): void {
    this.start = this.at = 0;
    this.lastText = '';
  }

  byte(value: number): void {
    const at = this.advance(1);
    this.bytes[at] = value;
  }

  /** Four bytes, big-endian, with no format code. */
  word(value: number): void {
    this.setWord(this.reserve(4), value);
  }

  setWord(position: number, value: number): void {
    this.view.setUint32(this.start + position, value);
  }

  /** Bytes that are encoded already. */
  raw(source: Uint8Array): void {
    const at = this.advance(source.length);
    this.bytes.set(source, at);
  }

  /** Describes the value that follows, by one of the standard's own codes. */
  descriptor(code: number): void {
    const at = this.advance(3);
    const { bytes } = this;
    bytes[at] = Code.described;
    bytes[at + 1] = Code.smallUlong;
    bytes[at + 2] = code;
  }

  null(): void {
    this.byte(Code.null);
  }

  boolean(value: boolean): void {
    this.byte(value ? Code.true : Code.false);
  }

  ubyte(value: number): void {
    this.byte(Code.ubyte);
    this.byte(value);
  }

  uint(value: number): void {
    if (value > 0xff) {
      this.byte(Code.uint);
      this.word(value);
    } else {
      this.byte(Code.smallUint);
      this.byte(value);
    }
  }

  string(text: string): void {
    this.text(Code.string8, text);
  }

  symbol(text: string): void {
    this.text(Code.symbol8, text);
  }

  /** Starts a binary value, whose content the caller adds. */
  binaryHeader(byteCount: number): void {
    this.sized(Code.binary8, byteCount);
  }

  /** Starts a list32 or a map32, and returns the position that `close` needs. */
  open(code: typeof Code.list32 | typeof Code.map32): number {
    this.byte(code);
    return this.reserve(8);
  }

  /** `count` is that of the values written: two for each entry of a map. */
  close(position: number, count: number): void {
    this.setWord(position, this.length - position - 4);
    this.setWord(position + 4, count);
  }

  private sized(shortCode: number, byteCount: number): void {
    if (byteCount > 0xff) {
      this.byte(shortCode | 0x10);
      this.word(byteCount);
    } else {
      this.byte(shortCode);
      this.byte(byteCount);
    }
  }

  private text(shortCode: number, text: string): void {
    let isShortAscii = text.length <= SHORT_BYTES;
    for (let i = 0; isShortAscii && i < text.length; i++) isShortAscii = text.charCodeAt(i) < 0x80;
    const byteCount = isShortAscii
      ? text.length
      : text === this.lastText
        ? this.lastTextBytes
        : Buffer.byteLength(text);
    this.sized(shortCode, byteCount);
    const at = this.advance(byteCount);
    const { bytes, lastTextAt } = this;
    if (isShortAscii) {
      for (let i = 0; i < byteCount; i++) bytes[at + i] = text.charCodeAt(i);
    } else if (text === this.lastText) {
      bytes.copyWithin(at, lastTextAt, lastTextAt + byteCount);
    } else {
      this.lastText = text;
      this.lastTextAt = at;
      this.lastTextBytes = bytes.write(text, at);
    }
  }

  private advance(byteCount: number): number {
    if (this.at + byteCount > this.bytes.length) this.moveToNewSlab(byteCount);
    const { at } = this;
    this.at = at + byteCount;
    return at;
  }

  private moveToNewSlab(byteCount: number): void {
    const { bytes, view, memory } = slabOf(Math.max(this.slabBytes, 2 * this.length + byteCount));
    this.at = this.bytes.copy(bytes, 0, this.start, this.at);
    this.start = 0;
    this.bytes = bytes;
    this.view = view;
    this.memory = memory;
    this.lastText = '';
  }
}

function slabOf(byteCount: number) {
  const bytes = Buffer.allocUnsafeSlow(byteCount);
  return { bytes, view: new DataView(bytes.buffer), memory: bytes.buffer };
}
