import { isUint8Array } from 'node:util/types';
import rhea, { type Typed, type Types } from 'rhea';
import { Code, DecodeError, Reader, Writer } from '../encoding/index.js';
import { readDescriptor } from './descriptors.js';
import { MAX_CONTROL_BYTES } from './limits.js';

/** rhea exports its reader and writer, but its typings leave them out. */
export const types = rhea.types as Types & {
  Reader: new (bytes: Buffer) => { read(): Typed };
  Writer: new (bytes: Buffer) => { write(value: Typed): void; toBuffer(): Buffer };
};

/** The bytes must have passed `Reader.check`: rhea allocates whatever a count declares. */
export function decodeValue(bytes: Buffer): unknown {
  try {
    return types.unwrap(new types.Reader(bytes).read());
  } catch {
    throw new DecodeError('a value has a form that cannot be represented');
  }
}

/** The fields of a composite from the peer. Each is decoded by rhea when asked for, and its type is checked. */
export class Fields {
  readonly descriptor: number;
  private readonly encoded: Buffer[] = [];

  constructor(reader: Reader) {
    const { bytes, at: start } = reader;
    reader.skip();
    if (reader.at - start > MAX_CONTROL_BYTES) {
      throw new DecodeError(`a performative of ${reader.at - start} bytes is past the limit of ${MAX_CONTROL_BYTES}`);
    }
    // A copy, so that what is kept of it does not pin a read chunk.
    const own = new Reader(Buffer.from(bytes.subarray(start, reader.at)));
    own.check();
    own.at = 0;
    this.descriptor = readDescriptor(own);
    for (let count = own.list(); count > 0; count--) {
      const { at } = own;
      own.skip();
      this.encoded.push(own.bytes.subarray(at, own.at));
    }
  }

  /** A cursor on the field, unless it is null or left out. */
  reader(index: number): Reader | undefined {
    const bytes = this.encoded[index];
    return bytes && bytes[0] !== Code.null ? new Reader(bytes) : undefined;
  }

  text(index: number, name: string): string | undefined {
    const value = this.value(index);
    return value === undefined || typeof value === 'string' ? value : mistyped(name, 'text');
  }

  uint(index: number, name: string): number | undefined {
    const value = this.value(index);
    if (value === undefined) return undefined;
    return typeof value === 'number' && value >>> 0 === value ? value : mistyped(name, 'an unsigned integer');
  }

  /** rhea gives the eight bytes of a ulong that no number can hold. That is Infinity here. */
  ulong(index: number, name: string): number | undefined {
    const value = this.value(index);
    if (isBytes(value)) return Infinity;
    return value === undefined || (typeof value === 'number' && value >= 0) ? value : mistyped(name, 'a ulong');
  }

  boolean(index: number, name: string): boolean | undefined {
    const value = this.value(index);
    if (this.encoded[index]?.[0] === Code.boolean) return value !== 0;
    return value === undefined || typeof value === 'boolean' ? value : mistyped(name, 'a boolean');
  }

  binary(index: number, name: string): Buffer | undefined {
    const value = this.value(index);
    return value === undefined || isBytes(value) ? value : mistyped(name, 'binary');
  }

  /** One symbol stands for an array of one (§1.4). */
  symbols(index: number, name: string): string[] {
    const values: unknown[] = [this.value(index) ?? []].flat();
    return values.every((value) => typeof value === 'string') ? values : mistyped(name, 'symbols');
  }

  map(index: number, name: string): Record<string, unknown> {
    const code = this.reader(index)?.peek();
    if (code === undefined) return {};
    return code === Code.map8 || code === Code.map32 ? { ...(this.value(index) as object) } : mistyped(name, 'a map');
  }

  private value(index: number): unknown {
    const bytes = this.encoded[index];
    return (bytes && decodeValue(bytes)) ?? undefined;
  }
}

/** rhea makes a map's `__proto__` entry its prototype, so a peer can have a map pass `Buffer.isBuffer`. */
function isBytes(value: unknown): value is Buffer {
  return isUint8Array(value);
}

function mistyped(name: string, expected: string): never {
  throw new DecodeError(`${name} must be ${expected}`);
}

export function missing(name: string): never {
  throw new DecodeError(`${name} is mandatory`);
}

/** A value for rhea to encode, bytes that are encoded already, or null. */
export type Field = Typed | Buffer | undefined;

export function encodeValue(value: Typed): Buffer {
  const writer = new types.Writer(Buffer.allocUnsafe(64));
  writer.write(value);
  return writer.toBuffer();
}

export function encodeComposite(descriptor: number, fields: Field[]): Buffer {
  const writer = new Writer(256);
  writer.descriptor(descriptor);
  const list = writer.open(Code.list32);
  const present = fields.slice(0, fields.findLastIndex((field) => field !== undefined) + 1);
  for (const field of present) {
    if (field === undefined) writer.null();
    else writer.raw(Buffer.isBuffer(field) ? field : encodeValue(field));
  }
  writer.close(list, present.length);
  return writer.take();
}

export function optional<T>(value: T | undefined, wrap: (value: T) => Field): Field {
  return value === undefined ? undefined : wrap(value);
}

export function wrapSymbols(symbols: readonly string[] | undefined): Field {
  if (!symbols?.length) return undefined;
  const areShort = symbols.every((symbol) => symbol.length <= 0xff);
  return types.wrap_array(symbols, areShort ? Code.symbol8 : Code.symbol32, undefined);
}
