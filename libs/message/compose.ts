import { Code, Writer } from '../encoding/index.js';
import type { Envelope } from './envelope.js';
import { Note, Section } from './names.js';

interface TypedId {
  encoded: Buffer;
}

/** A message that did not come as AMQP. */
export interface Draft {
  priority?: number;
  ttlMs?: number;
  absoluteExpiry?: number;
  /** Default: true. */
  durable?: boolean;
  isRetained?: boolean;
  mqttQos?: number;
  /** Further message annotations. */
  notes?: Iterable<readonly [string, string]>;
  /** Without one, the node gives it one. */
  id?: string;
  subject?: string;
  replyTo?: string;
  correlationId?: string | Buffer | TypedId;
  contentType?: string;
  contentEncoding?: string;
  /** Application properties, with distinct keys. */
  entries?: ReadonlyMap<string, string>;
  /** Bytes become a data section, and text an AMQP string. */
  body: Buffer | string;
}

/** The AMQP message that the draft stands for, so that it takes the same way through a node as any other. */
export function compose(writer: Writer, draft: Draft): Buffer {
  const { priority, ttlMs, entries, body } = draft;
  writer.descriptor(Section.header);
  const header = writer.open(Code.list32);
  writer.boolean(draft.durable ?? true);
  if (priority === undefined) writer.null();
  else writer.ubyte(priority);
  if (ttlMs === undefined) writer.null();
  else writer.uint(Math.min(Math.ceil(ttlMs), 0xffff_ffff));
  writer.close(header, 3);

  writeNotes(writer, draft);
  writeProperties(writer, draft);
  if (entries?.size) {
    writer.descriptor(Section.applicationProperties);
    const map = writer.open(Code.map32);
    for (const [key, value] of entries) {
      writer.string(key);
      writer.string(value);
    }
    writer.close(map, 2 * entries.size);
  }
  writer.descriptor(typeof body === 'string' ? Section.value : Section.data);
  writeValue(writer, body);
  return writer.take();
}

export function dataSection(content: Buffer): Buffer {
  const writer = new Writer(content.length + 8);
  writer.descriptor(Section.data);
  writer.binaryHeader(content.length);
  writer.raw(content);
  return writer.take();
}

function writeNotes(writer: Writer, { isRetained, mqttQos, notes }: Draft): void {
  if (!isRetained && mqttQos === undefined && !notes) return;
  writer.descriptor(Section.messageAnnotations);
  const map = writer.open(Code.map32);
  let entryCount = 0;
  const writeKey = (key: string) => {
    writer.symbol(key);
    entryCount++;
  };
  if (mqttQos !== undefined) {
    writeKey(Note.mqttQos);
    writer.ubyte(mqttQos);
  }
  if (isRetained) {
    writeKey(Note.retain);
    writer.boolean(true);
  }
  for (const [key, value] of notes ?? []) {
    writeKey(key);
    writer.string(value);
  }
  writer.close(map, 2 * entryCount);
}

function writeProperties(
  writer: Writer,
  { id, subject, replyTo, correlationId, contentType, contentEncoding, absoluteExpiry }: Draft,
): void {
  writer.descriptor(Section.properties);
  const list = writer.open(Code.list32);
  for (const value of [id, undefined, undefined, subject, replyTo]) writeValue(writer, value);
  if (typeof correlationId === 'object' && !Buffer.isBuffer(correlationId)) writer.raw(correlationId.encoded);
  else writeValue(writer, correlationId);
  for (const symbol of [contentType, contentEncoding]) {
    if (symbol === undefined) writer.null();
    else writer.symbol(symbol);
  }
  if (absoluteExpiry === undefined) writer.null();
  else {
    writer.byte(Code.timestamp);
    writer.word(Math.floor(absoluteExpiry / 2 ** 32));
    writer.word(absoluteExpiry);
  }
  writer.close(list, 9);
}

/** A message's id with its type, apart from the message's memory. */
export function typedIdOf(envelope: Envelope): string | TypedId | undefined {
  const field = envelope.addedId ? undefined : envelope.seekProperty('message-id');
  if (!field) return envelope.addedId;
  const idAt = field.at;
  field.skip();
  return { encoded: Buffer.from(envelope.bytes.subarray(idAt, field.at)) };
}

function writeValue(writer: Writer, value: string | Buffer | undefined): void {
  if (value === undefined) writer.null();
  else if (typeof value === 'string') writer.string(value);
  else {
    writer.binaryHeader(value.length);
    writer.raw(value);
  }
}
