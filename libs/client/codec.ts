import rhea from 'rhea';
import { Note, Section } from '../message/index.js';
import { invalid } from './errors.js';
import type { Prepared } from './outgoing.js';

const { types } = rhea;
/** rhea's typings leave these out. */
const { Reader, Writer } = types as unknown as {
  Reader: new (bytes: Buffer) => { read(): rhea.Typed };
  Writer: new (bytes: Buffer) => { write(value: rhea.Typed): void; toBuffer(): Buffer };
};

/** AMQP 1.0 §3.4.2. */
const ACCEPTED_DESCRIPTOR = 0x24;
/** Room for what usually comes before a body. The writer grows if it needs more. */
const HEAD_BYTES = 512;

/** One for all deliveries, where rhea's `accept` builds one for each. */
export const ACCEPTED = types.wrap_described([], ACCEPTED_DESCRIPTOR);

/**
 * Section by section, into a buffer that fits. rhea's `message.encode` is much slower: it copies every key of a
 * message into each section, and starts with a small buffer that it zeroes and outgrows.
 */
export function encode(message: Prepared, ttlMs: number | undefined): Buffer {
  const writer = new Writer(Buffer.allocUnsafe(HEAD_BYTES + message.body.length));
  const write = (code: number, value: unknown) => writer.write(types.wrap_described(value, code));
  try {
    write(Section.header, [message.durable, typed(types.wrap_ubyte, message.priority), typed(types.wrap_uint, ttlMs)]);
    if (message.isRetained) write(Section.messageAnnotations, types.wrap_symbolic_map({ [Note.retain]: true }));
    write(Section.properties, [
      message.id,
      null, // user-id
      message.address,
      typed(types.wrap_string, message.subject),
      null, // reply-to
      typed(types.wrap_message_id, message.correlationId),
      typed(types.wrap_symbol, message.contentType),
      typed(types.wrap_symbol, message.contentEncoding),
    ]);
    write(Section.applicationProperties, message.headers);
    write(Section.data, message.body);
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
