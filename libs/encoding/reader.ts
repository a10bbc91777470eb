import { Code } from './codes.js';

/** The peer's bytes are not well-formed AMQP, or are past a bound. */
export class DecodeError extends Error {}

export type Scalar = string | number | bigint | boolean | null;

const MAX_NESTING = 32;
/** An array of nulls or zeros takes no bytes for its elements, so its size does not bound its count. */
const MAX_EMPTY_ELEMENTS = 16;

const IS_CODE: readonly boolean[] = Array.from({ length: 256 }, (_, code) =>
  Object.values<number>(Code).includes(code),
);
/** By the upper half of a format code: the width of the value or, from 0xa, of its size field (§1.2). */
const WIDTH = [0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 1, 4, 1, 4, 1, 4] as const;

/** Short strings lately read. Names repeat, and the same string again is cheaper to make, to compare and to look up. */
const RECENT: string[] = new Array(256).fill('');
const MAX_RECENT_BYTES = 24;

/** `readUInt32BE` for a caller that has checked the bounds. V8 looks a buffer's method up again at every call. */
export function wordAt(bytes: Buffer, at: number): number {
  return ((bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!) >>> 0;
}

/** A bounds-checked cursor over encoded values. It finds and reads single fields, and builds no trees. */
export class Reader {
  constructor(
    public bytes: Buffer,
    public at = 0,
    public end = bytes.length,
  ) {}

  /** The format code of the next value. */
  peek(): number {
    if (this.at >= this.end) throw new DecodeError('a value is cut short');
    return this.bytes[this.at]!;
  }

  /** Passes a null, if one is next. */
  takeNull(): boolean {
    if (this.peek() !== Code.null) return false;
    this.at++;
    return true;
  }

  /** Passes one value without looking inside it. */
  skip(): void {
    this.skipContent(this.takeConstructor(0));
  }

  /** Passes a value that is not described, such as a string, and returns where its content starts. */
  takeContent(): number {
    return this.skipContent(this.takeCode());
  }

  /** Passes one value and checks all of it, after which a general decoder needs memory in proportion to its bytes. */
  check(depth = 0): void {
    this.checkContent(this.takeConstructor(depth), depth);
  }

  /** The number or symbol that describes the next value. */
  descriptor(): number | string {
    if (this.takeCode() !== Code.described) throw new DecodeError('expected a described value');
    if (this.peek() === Code.smallUlong) return this.bytes[this.advance(2) + 1]!;
    const descriptor = this.scalar();
    if (typeof descriptor === 'string') return descriptor;
    if (typeof descriptor === 'bigint') return Number(descriptor);
    throw new DecodeError('a descriptor must be a ulong or a symbol');
  }

  /** Enters a list, and returns the number of its elements. */
  list(): number {
    const code = this.takeCode();
    if (code === Code.list0) return 0;
    if (code !== Code.list8 && code !== Code.list32) throw new DecodeError('expected a list');
    return this.enter(code);
  }

  /** Enters a map, and returns the number of its entries. */
  map(): number {
    const code = this.takeCode();
    if (code !== Code.map8 && code !== Code.map32) throw new DecodeError('expected a map');
    const count = this.enter(code);
    if (count % 2) throw new DecodeError('a map has a key without a value');
    return count / 2;
  }

  /** A ubyte, ushort or uint. */
  uint(): number {
    switch (this.takeCode()) {
      case Code.uint0:
        return 0;
      case Code.smallUint:
      case Code.ubyte:
        return this.bytes[this.advance(1)]!;
      case Code.ushort:
        return this.bytes.readUInt16BE(this.advance(2));
      case Code.uint:
        return wordAt(this.bytes, this.advance(4));
      default:
        throw new DecodeError('expected an unsigned integer');
    }
  }

  boolean(): boolean {
    const code = this.takeCode();
    if (code === Code.boolean) return this.bytes[this.advance(1)] !== 0;
    if (code !== Code.true && code !== Code.false) throw new DecodeError('expected a boolean');
    return code === Code.true;
  }

  /** Whether a string or a symbol is next. */
  isText(): boolean {
    return (this.peek() & 0xed) === Code.string8;
  }

  text(): string {
    if (!this.isText()) throw new DecodeError('expected a string or a symbol');
    const start = this.takeContent();
    const { bytes, at } = this;
    if (at === start || at - start > MAX_RECENT_BYTES) return bytes.toString('utf8', start, at);
    const place = (31 * (at - start) + 7 * bytes[start]! + bytes[at - 1]!) & 0xff;
    if (!this.holdsAscii(start, RECENT[place]!)) RECENT[place] = bytes.toString('utf8', start, at);
    return RECENT[place]!;
  }

  /** Passes the next value if it is this ASCII string or symbol. It allocates nothing. */
  takeText(expected: string): boolean {
    if (!this.isText()) return false;
    const { at } = this;
    const same = this.holdsAscii(this.takeContent(), expected);
    if (!same) this.at = at;
    return same;
  }

  /** A view of a binary value. */
  binary(): Buffer {
    const code = this.takeCode();
    if (code !== Code.binary8 && code !== Code.binary32) throw new DecodeError('expected a binary value');
    const start = this.skipContent(code);
    return this.bytes.subarray(start, this.at);
  }

  /** Passes one value. Integers and timestamps are bigints; what has no scalar form is undefined. */
  scalar(): Scalar | undefined {
    return this.peek() === Code.described ? void this.skip() : this.scalarContent(this.takeCode());
  }

  /** The elements of a list or an array, as `scalar` gives them. Any other value is its own only element. */
  scalars(): (Scalar | undefined)[] {
    const code = this.peek();
    if (code === Code.list0 || code === Code.list8 || code === Code.list32) {
      return Array.from({ length: this.list() }, () => this.scalar());
    }
    if (code !== Code.array8 && code !== Code.array32) return [this.scalar()];
    const length = this.enter(this.takeCode());
    const elementCode = this.takeConstructor(0);
    return Array.from({ length }, () => this.scalarContent(elementCode));
  }

  /** Whether the bytes from `start` to the cursor are this text, and it is ASCII. */
  private holdsAscii(start: number, text: string): boolean {
    const { bytes } = this;
    if (this.at - start !== text.length) return false;
    for (let i = text.length - 1; i >= 0; i--) {
      const byte = bytes[start + i]!;
      if (byte >= 0x80 || byte !== text.charCodeAt(i)) return false;
    }
    return true;
  }

  private scalarContent(code: number): Scalar | undefined {
    const { bytes } = this;
    const start = this.skipContent(code);
    switch (code) {
      case Code.null:
        return null;
      case Code.true:
      case Code.false:
        return code === Code.true;
      case Code.boolean:
        return bytes[start] !== 0;
      case Code.uint0:
      case Code.ulong0:
        return 0n;
      case Code.ubyte:
      case Code.smallUint:
      case Code.smallUlong:
      case Code.ushort:
      case Code.uint:
        return BigInt(bytes.readUIntBE(start, this.at - start));
      case Code.byte:
      case Code.smallInt:
      case Code.smallLong:
      case Code.short:
      case Code.int:
        return BigInt(bytes.readIntBE(start, this.at - start));
      case Code.ulong:
        return bytes.readBigUInt64BE(start);
      case Code.long:
      case Code.timestamp:
        return bytes.readBigInt64BE(start);
      case Code.float:
        return bytes.readFloatBE(start);
      case Code.double:
        return bytes.readDoubleBE(start);
      case Code.string8:
      case Code.string32:
      case Code.symbol8:
      case Code.symbol32:
        return bytes.toString('utf8', start, this.at);
      default:
        return undefined;
    }
  }

  private advance(byteCount: number): number {
    const start = this.at;
    if (start + byteCount > this.end) throw new DecodeError('a value is cut short');
    this.at = start + byteCount;
    return start;
  }

  private takeCode(): number {
    const code = this.bytes[this.advance(1)]!;
    if (!IS_CODE[code]) throw new DecodeError(`0x${code.toString(16)} is not a format code`);
    return code;
  }

  /** Passes any descriptors, and returns the format code that follows them. */
  private takeConstructor(depth: number): number {
    if (depth > MAX_NESTING) throw new DecodeError(`values are nested more than ${MAX_NESTING} deep`);
    const code = this.takeCode();
    if (code !== Code.described) return code;
    this.check(depth + 1);
    return this.takeConstructor(depth + 1);
  }

  private takeSize(code: number): number {
    return code & 0x10 ? wordAt(this.bytes, this.advance(4)) : this.bytes[this.advance(1)]!;
  }

  /** Returns where the content starts. */
  private skipContent(code: number): number {
    return this.advance(code < Code.binary8 ? WIDTH[code >> 4]! : this.takeSize(code));
  }

  private enter(code: number): number {
    const size = this.takeSize(code);
    if (this.at + size > this.end) throw new DecodeError('a value is cut short');
    const count = this.takeSize(code);
    if (count > size + MAX_EMPTY_ELEMENTS) throw new DecodeError(`${count} elements are declared in ${size} bytes`);
    return count;
  }

  private checkContent(code: number, depth: number): void {
    if (code < Code.list8) return void this.skipContent(code);
    const start = this.at;
    this.skipContent(code);
    const outerEnd = this.end;
    this.end = this.at;
    this.at = start;
    const count = this.enter(code);
    if (code >= Code.array8) {
      const elementCode = this.takeConstructor(depth + 1);
      for (let i = 0; i < count; i++) this.checkContent(elementCode, depth + 1);
    } else {
      if (code & 1 && count % 2) throw new DecodeError('a map has a key without a value');
      for (let i = 0; i < count; i++) this.check(depth + 1);
    }
    if (this.at !== this.end) throw new DecodeError('the size of a list, map or array does not match its elements');
    this.end = outerEnd;
  }
}
