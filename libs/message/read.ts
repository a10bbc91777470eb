import { Code, DecodeError, Reader } from '../encoding/index.js';
import { Condition, Refusal } from '../swim/index.js';
import { Envelope, PRIORITIES } from './envelope.js';
import { Annotation, Note, PROPERTY_FIELDS, SECTION_SYMBOLS, Section } from './names.js';
import { readEntries } from './read-entries.js';

/** The limit on all that a participant puts before the body. */
const MAX_HEAD_BYTES = 65_536;
/** What stamps and annotations may add on the way, on top of any size limit. */
export const HOP_ALLOWANCE_BYTES = 131_072;

/** What this node has stored or composed was within a limit when it came, and must be read whatever it has grown to. */
const HEAD_LIMITS = { participant: MAX_HEAD_BYTES, node: MAX_HEAD_BYTES + HOP_ALLOWANCE_BYTES, self: Infinity };

const EXPIRY_FIELD = PROPERTY_FIELDS.indexOf('absolute-expiry-time');

/** Finds the sections of a message and reads what routing needs. It checks the body's framing, never its content. */
export function readEnvelope(bytes: Buffer, origin: keyof typeof HEAD_LIMITS): Envelope {
  const envelope = new Envelope(bytes);
  const reader = new Reader(bytes);
  const maxHeadBytes = HEAD_LIMITS[origin];
  try {
    for (let previous = 0; reader.at < reader.end; envelope.headBytes = reader.at) {
      const section = takeSection(reader);
      if (section >= Section.data) break;
      if (section <= previous) throw new DecodeError('its sections are repeated or out of order');
      previous = section;

      const contentAt = reader.at;
      reader.skip();
      const end = reader.at;
      if (end > maxHeadBytes) {
        throw new Refusal(Condition.tooLarge, `the headers and properties take more than ${maxHeadBytes} bytes`);
      }
      if (section < Section.messageAnnotations) envelope.annotationsAt = end;
      if (section < Section.properties) envelope.propertiesAt = end;
      if (section < Section.applicationProperties) envelope.propertiesEnd = end;

      reader.at = contentAt;
      reader.end = end;
      // What is passed on as it is must be sound throughout. Application properties are checked as they are read.
      if (section === Section.properties || section === Section.messageAnnotations) reader.check();
      reader.at = contentAt;
      readSection(reader, section, envelope, origin !== 'participant');
      reader.at = end;
      reader.end = bytes.length;
    }
    reader.at = envelope.headBytes;
    checkBody(reader);
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw new Refusal(Condition.decodeError, `the message is not valid AMQP: ${error.message}`);
  }
  envelope.body = bytes.subarray(envelope.headBytes);
  return envelope;
}

/** Only body sections and a footer may follow, or a second APAC_SOURCE could hide there. */
export function checkBody(reader: Reader): void {
  const start = reader.at;
  for (let previous = 0; reader.at < reader.end; reader.skip()) {
    const isFirst = reader.at === start;
    const section = takeSection(reader);
    // rhea writes the footer before the body.
    if (isFirst && section === Section.footer) continue;
    const mayFollow =
      section === Section.footer ? previous !== section : previous === section && section !== Section.value;
    if (section < Section.data || (previous !== 0 && !mayFollow)) {
      throw new DecodeError('its sections are repeated or out of order');
    }
    previous = section;
  }
}

export function takeSection(reader: Reader): number {
  const descriptor = reader.descriptor();
  const section = typeof descriptor === 'string' ? Section.header + SECTION_SYMBOLS.indexOf(descriptor) : descriptor;
  if (section < Section.header || section > Section.footer) throw new DecodeError('it has an unknown section');
  return section;
}

/** A participant's delivery annotations are passed over, or it could choose its message's way. */
function readSection(reader: Reader, section: number, envelope: Envelope, isFromNode: boolean): void {
  if (section === Section.header) return readHeader(reader, envelope);
  if (section === Section.properties) return readProperties(reader, envelope);
  const entryCount = reader.takeNull() ? 0 : reader.map();
  if (section === Section.applicationProperties) readEntries(reader, entryCount, envelope);
  else if (section === Section.messageAnnotations) readNotes(reader, entryCount, envelope);
  else if (isFromNode) readHop(reader, entryCount, envelope);
}

function readHeader(reader: Reader, envelope: Envelope): void {
  const count = reader.list();
  if (count > 0 && !reader.takeNull()) envelope.durable = reader.boolean();
  if (count > 1 && !reader.takeNull()) envelope.priority = Math.min(reader.uint(), PRIORITIES - 1);
  // JMS and Proton both mean "no expiry" by zero.
  if (count > 2 && !reader.takeNull()) envelope.ttlMs = reader.uint() || undefined;
  if (count > 3) reader.skip();
  if (count > 4 && !reader.takeNull()) envelope.deliveryCount = reader.uint();
}

function readProperties(reader: Reader, envelope: Envelope): void {
  const count = reader.list();
  if (count > 0) envelope.idKey = readIdKey(reader);
  if (count <= EXPIRY_FIELD) return;
  for (let field = 1; field < EXPIRY_FIELD; field++) reader.skip();
  const expiry = reader.scalar();
  if (typeof expiry === 'bigint' && expiry > 0n) envelope.absoluteExpiry = Number(expiry);
}

/** The same id gives the same key in its short and its long encoding; the string "1" and the number 1 do not. */
function readIdKey(reader: Reader): string | undefined {
  const { bytes, at } = reader;
  const code = reader.peek();
  const isText = reader.isText();
  if (isText || code === Code.binary8 || code === Code.binary32) {
    const start = reader.takeContent();
    const content = bytes.toString('latin1', start, reader.at);
    return content === '' ? undefined : (isText ? 's' : 'b') + content;
  }
  const value = reader.scalar();
  if (value === null) return undefined;
  return typeof value === 'bigint' ? `n${value}` : `x${bytes.toString('latin1', at, reader.at)}`;
}

function readHop(reader: Reader, entryCount: number, envelope: Envelope): void {
  for (let i = 0; i < entryCount; i++) {
    if (reader.takeText(Annotation.destinations)) envelope.destinations = reader.text();
    else if (reader.takeText(Annotation.topic)) envelope.topic = reader.text();
    else if (reader.takeText(Annotation.turns)) envelope.turns = readNumbers(reader);
    else if (reader.takeText(Annotation.replyTopic)) envelope.replyTopic = reader.text();
    else if (reader.takeText(Annotation.version)) envelope.version = reader.text();
    else if (reader.takeText(Annotation.damaged)) envelope.damaged = reader.boolean();
    else if (reader.takeText(Annotation.packed)) {
      const [size = 0, checksum = 0] = readNumbers(reader);
      envelope.packing = { size, checksum };
    } else {
      reader.skip();
      reader.skip();
    }
  }
}

function readNotes(reader: Reader, entryCount: number, envelope: Envelope): void {
  for (let i = 0; i < entryCount; i++) {
    if (reader.takeText(Note.mqttQos)) envelope.mqttQos = Math.min(reader.uint(), 2);
    else if (reader.takeText(Note.retain)) envelope.isRetained = reader.boolean();
    else {
      reader.skip();
      reader.skip();
    }
  }
}

function readNumbers(reader: Reader): number[] {
  const numbers: number[] = [];
  for (let left = reader.list(); left > 0; left--) numbers.push(reader.uint());
  return numbers;
}
