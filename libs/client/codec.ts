import rhea from 'rhea';
import { invalid } from './errors.js';
import type { Prepared } from './outgoing.js';

const { types } = rhea;
/** rhea's typings leave these out. */
const { Reader, Writer } = types as unknown as {
  Reader: new (bytes: Buffer) => { read(): rhea.Typed };
  Writer: new (bytes: Buffer) => { write(value: rhea.Typed): void; toBuffer(): Buffer };
};

/** Descriptors of AMQP 1.0, §3.2 and §3.4. */
const Code = { accepted: 0x24, header: 0x70, annotations: 0x72, properties: 0x73, entries: 0x74, data: 0x75 };
/** Room for what usually comes before a body. The writer grows if it needs more. */
const HEAD_BYTES = 512;

/** One for all deliveries, where rhea's `accept` builds one for each. */
export const ACCEPTED = types.wrap_described([], Code.accepted);

/**
 * Section by section, into a buffer that fits. rhea's `message.encode` is much slower: it copies every key of a
 * message into each section, and starts with a small buffer that it zeroes and outgrows.
 */
export function encode(message: Prepared, ttlMs: number | undefined): Buffer {
  const writer = new Writer(Buffer.allocUnsafe(HEAD_BYTES + message.body.length));
  const write = (code: number, value: unknown) => writer.write(types.wrap_described(value, code));
  try {
    write(Code.header, [message.durable, typed(types.wrap_ubyte, message.priority), typed(types.wrap_uint, ttlMs)]);
    if (message.isRetained) write(Code.annotations, types.wrap_symbolic_map({ 'x-opt-retain': true }));
    write(Code.properties, [
      message.id,
      null, // user-id
      message.address,
      typed(types.wrap_string, message.subject),
      null, // reply-to
      typed(types.wrap_message_id, message.correlationId),
      typed(types.wrap_symbol, message.contentType),
      typed(types.wrap_symbol, message.contentEncoding),
    ]);
    write(Code.entries, message.headers);
    write(Code.data, message.body);
  } catch (error) {
    invalid(`The message cannot be encoded: ${(error as Error).message}`);
  }
  return writer.toBuffer();
}

/** An id in its own type and length. Given a Buffer, rhea would make it a UUID and cut it to 16 bytes. */
export function decodeId(encoded: Buffer): rhea.Typed {
  return new Reader(encoded).read();
}

function typed<Value>(wrap: (value: Value) => rhea.Typed, value: Value | undefined): rhea.Typed | null {
  return value === undefined || value === null ? null : wrap(value);
}
