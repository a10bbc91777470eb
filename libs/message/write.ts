import { Code, Reader, Writer } from '../encoding/index.js';
import { DEFAULT_PRIORITY, type Envelope, type Packing } from './envelope.js';
import { Annotation, Header, Section } from './names.js';

/** Keys that most messages carry, encoded once. */
const KEYS = {
  destinations: encode((writer) => writer.symbol(Annotation.destinations)),
  topic: encode((writer) => writer.symbol(Annotation.topic)),
  stamps: encode((writer) => writer.string(Header.stamps)),
};

/** What differs between one copy of a message and another. */
export interface Hop {
  /** In place of the sender's word, for another broker that would not store it otherwise. */
  isDurable?: boolean;
  ttlMs: number | undefined;
  firstAcquirer: boolean;
  deliveryCount: number;
  stamps: string;
  destinations: string | undefined;
  topic: string | undefined;
  replyTopic: string | undefined;
  version: string | undefined;
  turns: readonly number[];
  packing: Packing | undefined;
  /** Message annotations to add, in place of any with the same key. */
  notes: Readonly<Record<string, string>> | undefined;
}

/** All that goes before the body. What the hop does not change is spliced from the bytes that came. */
export function writeHead(writer: Writer, envelope: Envelope, hop: Hop): Buffer {
  appendHead(writer, envelope, hop);
  return writer.take();
}

function appendHead(writer: Writer, envelope: Envelope, hop: Hop): void {
  writeHeader(writer, envelope, hop);
  writeDeliveryAnnotations(writer, envelope, hop);
  if (hop.notes) writeNotes(writer, envelope, hop.notes);
  else splice(writer, envelope, envelope.annotationsAt, envelope.propertiesAt);
  if (envelope.addedId) writePropertiesWithId(writer, envelope, envelope.addedId);
  else splice(writer, envelope, envelope.propertiesAt, envelope.propertiesEnd);
  writeEntries(writer, envelope, hop.stamps);
}

/** The head from which `readEnvelope` gives this envelope again. */
export function appendStoredHead(writer: Writer, envelope: Envelope): void {
  const { ttlMs, deliveryCount, stamps, topic, replyTopic, version, turns, packing } = envelope;
  appendHead(writer, envelope, {
    ttlMs,
    firstAcquirer: false,
    deliveryCount,
    stamps,
    destinations: undefined,
    topic,
    replyTopic,
    version,
    turns,
    packing,
    notes: undefined,
  });
}

function splice(writer: Writer, envelope: Envelope, from: number, to: number): void {
  if (to > from) writer.raw(envelope.span(from, to));
}

function writeHeader(writer: Writer, envelope: Envelope, hop: Hop): void {
  writer.descriptor(Section.header);
  const list = writer.open(Code.list32);
  writer.boolean(hop.isDurable ?? envelope.durable);
  writer.ubyte(envelope.priority ?? DEFAULT_PRIORITY);
  if (hop.ttlMs === undefined) writer.null();
  else writer.uint(hop.ttlMs);
  writer.boolean(hop.firstAcquirer);
  writer.uint(Math.min(hop.deliveryCount, 0xffff_ffff));
  writer.close(list, 5);
}

function writeDeliveryAnnotations(writer: Writer, { damaged }: Envelope, hop: Hop): void {
  const { destinations, topic, replyTopic, version, turns, packing } = hop;
  const entryCount =
    +!!destinations + +!!topic + +!!replyTopic + +!!version + +(turns.length > 0) + +!!packing + +damaged;
  if (entryCount === 0) return;
  writer.descriptor(Section.deliveryAnnotations);
  const map = writer.open(Code.map32);
  if (destinations) writeEntry(writer, KEYS.destinations, destinations);
  if (topic) writeEntry(writer, KEYS.topic, topic);
  if (replyTopic) writeNote(writer, Annotation.replyTopic, replyTopic);
  if (version) writeNote(writer, Annotation.version, version);
  if (turns.length > 0) writeNumbers(writer, Annotation.turns, turns);
  if (packing) writeNumbers(writer, Annotation.packed, [packing.size, packing.checksum]);
  if (damaged) {
    writer.symbol(Annotation.damaged);
    writer.boolean(true);
  }
  writer.close(map, 2 * entryCount);
}

function encode(write: (writer: Writer) => void): Buffer {
  const writer = new Writer(64);
  write(writer);
  return writer.take();
}

function writeEntry(writer: Writer, encodedKey: Buffer, value: string): void {
  writer.raw(encodedKey);
  writer.string(value);
}

function writeNote(writer: Writer, key: string, value: string): void {
  writer.symbol(key);
  writer.string(value);
}

function writeNumbers(writer: Writer, key: string, numbers: readonly number[]): void {
  writer.symbol(key);
  const list = writer.open(Code.list32);
  for (const number of numbers) writer.uint(number);
  writer.close(list, numbers.length);
}

function writeNotes(writer: Writer, envelope: Envelope, notes: Readonly<Record<string, string>>): void {
  writer.descriptor(Section.messageAnnotations);
  const map = writer.open(Code.map32);
  let entryCount = 0;
  for (const entries = envelope.annotations(); entries.at < entries.end;) {
    const entryAt = entries.at;
    const key = entries.scalar();
    entries.skip();
    if (Object.hasOwn(notes, String(key))) continue;
    splice(writer, envelope, entryAt, entries.at);
    entryCount++;
  }
  for (const [key, value] of Object.entries(notes)) {
    writeNote(writer, key, value);
    entryCount++;
  }
  writer.close(map, 2 * entryCount);
}

function writePropertiesWithId(writer: Writer, envelope: Envelope, id: string): void {
  writer.descriptor(Section.properties);
  const list = writer.open(Code.list32);
  writer.string(id);
  let fieldCount = 0;
  if (envelope.propertiesAt < envelope.propertiesEnd) {
    const fields = new Reader(envelope.bytes, envelope.propertiesAt, envelope.propertiesEnd);
    fields.descriptor();
    fieldCount = fields.list();
    if (fieldCount > 0) fields.skip();
    splice(writer, envelope, fields.at, fields.end);
  }
  writer.close(list, Math.max(fieldCount, 1));
}

function writeEntries(writer: Writer, envelope: Envelope, stamps: string): void {
  const { keptSpans, addedEntries } = envelope;
  writer.descriptor(Section.applicationProperties);
  const map = writer.open(Code.map32);
  for (let i = 0; i < keptSpans.length; i += 2) splice(writer, envelope, keptSpans[i]!, keptSpans[i + 1]!);
  if (addedEntries) for (const text of addedEntries) writer.string(text);
  writeEntry(writer, KEYS.stamps, stamps);
  writer.close(map, 2 * envelope.keptEntryCount + (addedEntries?.length ?? 0) + 2);
}
