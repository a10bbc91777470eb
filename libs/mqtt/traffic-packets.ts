/**
 * PUBLISH and its acknowledgements. mqtt-packet reads user properties into an object, which loses their order
 * [MQTT-3.3.2-18] and some empty values, so the packets that carry messages are read and written here.
 */
import { Writer } from '../encoding/index.js';
import { Fields, MAX_FIELD_BYTES, variableIntegerBytes, writeTwoBytes, writeVariableInteger } from './fields.js';
import { malformed, Objection, Reason, violation } from './reasons.js';

export type Version = 4 | 5;

/** The first byte of each packet that a client may send. That of PUBLISH has flags in its low half (§2.1). */
export const FirstByte = {
  connect: 0x10,
  publish: 0x30,
  puback: 0x40,
  pubrec: 0x50,
  pubrel: 0x62,
  pubcomp: 0x70,
  subscribe: 0x82,
  unsubscribe: 0xa2,
  pingreq: 0xc0,
  disconnect: 0xe0,
} as const;

const Flag = { retain: 1, duplicate: 8 } as const;

const Property = {
  payloadFormat: 0x01,
  messageExpiry: 0x02,
  contentType: 0x03,
  responseTopic: 0x08,
  correlationData: 0x09,
  subscriptionId: 0x0b,
  willDelay: 0x18,
  topicAlias: 0x23,
  user: 0x26,
} as const;

/** The same bound as on an AMQP message's headers, which these become. */
const MAX_PROPERTY_BYTES = 65_536;

export type Pair = readonly [key: string, value: string];

export interface Properties {
  isText?: boolean;
  expirySeconds?: number;
  contentType?: string;
  responseTopic?: string;
  correlationData?: Buffer;
  userProperties?: Pair[];
  subscriptionIds?: readonly number[];
  topicAlias?: number;
  willDelaySeconds?: number;
}

export interface Publication {
  topic: string;
  qos: number;
  isRetained: boolean;
  properties: Properties;
  payload: Buffer;
}

export interface Publish extends Publication {
  /** Zero at QoS 0. */
  id: number;
  isDuplicate: boolean;
}

/** §3.3 */
export function readPublish(packet: Buffer, version: Version): Publish {
  const first = packet[0]!;
  const qos = (first >> 1) & 3;
  const isDuplicate = (first & Flag.duplicate) !== 0;
  if (qos === 3) malformed('there is no QoS 3'); // [MQTT-3.3.1-4]
  if (qos === 0 && isDuplicate) malformed('DUP is set at QoS 0'); // [MQTT-3.3.1-2]
  const fields = new Fields(packet);
  const topic = fields.text();
  const id = qos > 0 ? readId(fields) : 0;
  const properties = version === 5 ? readProperties(fields, 'PUBLISH') : {};
  return { topic, qos, isRetained: (first & Flag.retain) !== 0, properties, payload: fields.rest(), id, isDuplicate };
}

/** §3.3.2.3 and §3.1.3.2 */
export function readProperties(fields: Fields, of: 'PUBLISH' | 'a will'): Properties {
  const properties: Properties = {};
  const byteCount = fields.variableInteger();
  if (byteCount > MAX_PROPERTY_BYTES) {
    throw new Objection(Reason.packetTooLarge, `the properties take more than ${MAX_PROPERTY_BYTES} bytes`);
  }
  const end = fields.at + byteCount;
  for (const seen: number[] = []; fields.at < end;) {
    const code = fields.byte();
    if (code === Property.user) {
      properties.userProperties ??= [];
      properties.userProperties.push([fields.text(), fields.text()]);
      continue;
    }
    if (seen.includes(code)) violation(`${of} has property ${code} twice`);
    seen.push(code);
    if (code === Property.payloadFormat) properties.isText = readFormat(fields);
    else if (code === Property.messageExpiry) properties.expirySeconds = fields.fourBytes();
    else if (code === Property.contentType) properties.contentType = fields.text();
    else if (code === Property.responseTopic) properties.responseTopic = fields.text();
    else if (code === Property.correlationData) properties.correlationData = fields.binary();
    else if (code === Property.topicAlias && of === 'PUBLISH') properties.topicAlias = fields.twoBytes();
    else if (code === Property.willDelay && of === 'a will') properties.willDelaySeconds = fields.fourBytes();
    else if (code === Property.subscriptionId)
      violation(`${of} has a subscription identifier`); // [MQTT-3.3.4-6]
    else malformed(`${of} cannot have property ${code}`); // §2.2.2.2
  }
  if (fields.at > end) malformed('a property runs past the end of the properties');
  if (/[+#]/.test(properties.responseTopic ?? '')) violation('the response topic has a wildcard'); // [MQTT-3.3.2-14]
  return properties;
}

/** PUBACK, PUBREC, PUBREL or PUBCOMP. Their properties are for people, and are not read. */
export function readAcknowledgement(packet: Buffer): { id: number; isRefusal: boolean } {
  const fields = new Fields(packet);
  return { id: readId(fields), isRefusal: !fields.isAtEnd && fields.byte() >= Reason.unspecified };
}

function readId(fields: Fields): number {
  return fields.twoBytes() || violation('the packet identifier is zero'); // [MQTT-2.2.1-3]
}

function readFormat(fields: Fields): boolean {
  const format = fields.byte();
  return format > 1 ? violation(`there is no payload format ${format}`) : format === 1;
}

/** Writes packets as views of slabs that all connections share. */
export class PacketWriter {
  private readonly packets = new Writer();
  private readonly properties = new Writer();
  private hasOverflowed = false;

  /** One that says "success", which is the same in both versions (§3.4.2.1). */
  acknowledgement(first: number, id: number): Buffer {
    this.packets.word((first << 24) | (2 << 16) | id);
    return this.packets.take();
  }

  /** All that goes before the payload. Undefined if the packet, or a field of it, would be too large. */
  publishHead(publish: Publish, version: Version, maxPacketBytes: number): Buffer | undefined {
    const { packets } = this;
    const { qos, isRetained, isDuplicate } = publish;
    this.hasOverflowed = false;
    const topic = Buffer.from(publish.topic);
    const properties = version === 5 ? this.writeProperties(publish.properties) : undefined;
    const propertyBytes = properties ? variableIntegerBytes(properties.length) + properties.length : 0;
    const length = 2 + topic.length + (qos > 0 ? 2 : 0) + propertyBytes + publish.payload.length;
    if (this.hasOverflowed || 1 + variableIntegerBytes(length) + length > maxPacketBytes) return undefined;

    packets.byte(FirstByte.publish | (isDuplicate ? Flag.duplicate : 0) | (qos << 1) | (isRetained ? Flag.retain : 0));
    writeVariableInteger(packets, length);
    this.writeField(packets, topic);
    if (qos > 0) writeTwoBytes(packets, publish.id);
    if (properties) {
      writeVariableInteger(packets, properties.length);
      packets.raw(properties);
    }
    return packets.take();
  }

  private writeProperties(given: Properties): Buffer {
    const writer = this.properties;
    writer.reuse();
    if (given.isText) writeTwoBytes(writer, (Property.payloadFormat << 8) | 1);
    if (given.expirySeconds !== undefined) {
      writer.byte(Property.messageExpiry);
      writer.word(given.expirySeconds);
    }
    if (given.topicAlias !== undefined) {
      writer.byte(Property.topicAlias);
      writeTwoBytes(writer, given.topicAlias);
    }
    for (const id of given.subscriptionIds ?? []) {
      writer.byte(Property.subscriptionId);
      writeVariableInteger(writer, id);
    }
    this.writeProperty(Property.contentType, given.contentType);
    this.writeProperty(Property.responseTopic, given.responseTopic);
    this.writeProperty(Property.correlationData, given.correlationData);
    for (const [key, value] of given.userProperties ?? []) {
      this.writeProperty(Property.user, key);
      this.writeField(writer, value);
    }
    return writer.take();
  }

  private writeProperty(code: number, value: string | Buffer | undefined): void {
    if (value === undefined) return;
    this.properties.byte(code);
    this.writeField(this.properties, value);
  }

  private writeField(writer: Writer, value: string | Buffer): void {
    const bytes = typeof value === 'string' ? Buffer.from(value) : value;
    this.hasOverflowed ||= bytes.length > MAX_FIELD_BYTES;
    writeTwoBytes(writer, bytes.length);
    writer.raw(bytes);
  }
}
