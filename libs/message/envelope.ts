import { Reader, type Scalar } from '../encoding/index.js';
import { PROPERTY_FIELDS, type PropertyField } from './names.js';

export const DEFAULT_PRIORITY = 4;
export const PRIORITIES = 10;

/** The size and CRC-32 that a packed body had before it was packed. */
export interface Packing {
  size: number;
  checksum: number;
}

/** The few fields that routing reads, beside the bytes of the message as it came. Offsets are into `bytes`. */
export class Envelope {
  durable = false;
  priority: number | undefined = undefined;
  /** What was left on arrival at this node. */
  ttlMs: number | undefined = undefined;
  deliveryCount = 0;
  absoluteExpiry: number | undefined = undefined;

  /** The message-id with its type, as one string. */
  idKey: string | undefined = undefined;
  source: string | undefined = undefined;
  recipientList: string | undefined = undefined;
  stamps = '';
  /** The flight that it is about, in lower case. */
  gufi = '';
  wantsDeliveryReport = false;
  isRetained = false;
  mqttQos: number | undefined = undefined;

  destinations: string | undefined = undefined;
  topic: string | undefined = undefined;
  /** Its reply-to as a topic here, if it has crossed a mount. */
  replyTopic: string | undefined = undefined;
  /** Of two retained values of a topic, the one whose version sorts last stands. */
  version: string | undefined = undefined;
  /** The places in the path where the copy was handed back. */
  turns: readonly number[] = NO_TURNS;
  packing: Packing | undefined = undefined;
  /** The store gave it back with a wrong checksum. */
  damaged = false;

  /** A message-id to write, in place of none. */
  addedId: string | undefined = undefined;
  /** Application properties to write, as keys and values in turn. */
  addedEntries: string[] | undefined = undefined;

  /** The message-annotations section is [annotationsAt, propertiesAt), the properties section up to propertiesEnd. */
  annotationsAt = 0;
  propertiesAt = 0;
  propertiesEnd = 0;
  /** The application properties that pass unchanged, as starts and ends in turn. */
  keptSpans: number[] = NO_SPANS;
  keptEntryCount = 0;
  /** The size of all that came before the body. */
  headBytes = 0;
  /** The body sections and the footer. */
  body: Buffer;
  /** Of `body`, once a node has needed it. */
  checksum: number | undefined = undefined;

  /** What `bytes` is a view of, and where it starts there. A buffer is slow to tell these. */
  memory: ArrayBufferLike;
  private offset: number;

  constructor(public bytes: Buffer) {
    this.body = bytes;
    this.memory = bytes.buffer;
    this.offset = bytes.byteOffset;
  }

  span(from: number, to: number): Uint8Array {
    return new Uint8Array(this.memory, this.offset + from, to - from);
  }

  /** Lets go of the bytes that came, which may be many times as large. */
  replaceBody(body: Buffer): void {
    this.bytes = Buffer.concat([this.bytes.subarray(0, this.headBytes), body]);
    this.memory = this.bytes.buffer;
    this.offset = this.bytes.byteOffset;
    this.body = this.bytes.subarray(this.headBytes);
    this.checksum = undefined;
  }

  addId(id: string): void {
    this.addedId = id;
    this.idKey = `s${id}`;
  }

  addEntry(key: string, value: string): void {
    this.addedEntries ??= [];
    this.addedEntries.push(key, value);
  }

  /** A reader at a field of the properties section, or undefined if the section ends before it. */
  seekProperty(field: PropertyField): Reader | undefined {
    if (this.propertiesAt === this.propertiesEnd) return undefined;
    const reader = new Reader(this.bytes, this.propertiesAt, this.propertiesEnd);
    reader.descriptor();
    const index = PROPERTY_FIELDS.indexOf(field);
    if (index >= reader.list()) return undefined;
    for (let i = 0; i < index; i++) reader.skip();
    return reader;
  }

  property(field: PropertyField): Scalar | undefined {
    return field === 'message-id' && this.addedId ? this.addedId : this.seekProperty(field)?.scalar();
  }

  applicationProperty(key: string): Scalar | undefined {
    const { keptSpans, addedEntries = [] } = this;
    for (let i = 0; i < keptSpans.length; i += 2) {
      const value = findEntry(new Reader(this.bytes, keptSpans[i], keptSpans[i + 1]), key);
      if (value !== undefined) return value;
    }
    for (let i = 0; i < addedEntries.length; i += 2) if (addedEntries[i] === key) return addedEntries[i + 1];
    return undefined;
  }

  /** A reader over the entries of the message annotations. */
  annotations(): Reader {
    const reader = new Reader(this.bytes, this.annotationsAt, this.propertiesAt);
    if (reader.at === reader.end) return reader;
    reader.descriptor();
    if (!reader.takeNull()) reader.map();
    return reader;
  }
}

const NO_TURNS: readonly number[] = [];
const NO_SPANS: number[] = [];

export function findEntry(entries: Reader, key: string): Scalar | undefined {
  const isAscii = Buffer.byteLength(key) === key.length;
  while (entries.at < entries.end) {
    if (isAscii && entries.takeText(key)) return entries.scalar();
    if (isAscii) entries.skip();
    else if (entries.scalar() === key) return entries.scalar();
    entries.skip();
  }
  return undefined;
}
