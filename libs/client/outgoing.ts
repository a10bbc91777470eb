import { randomUUID } from 'node:crypto';
import rhea from 'rhea';
import { Header, PRIORITIES } from '../message/index.js';
import { canonicalName, parseRecipients, quote } from '../swim/index.js';
import { checked, checkInteger, invalid } from './errors.js';
import { FF_ICE_DEFAULTS, ffIceHeaders } from './ff-ice.js';

export interface Message {
  /** Text goes as UTF-8. */
  body: string | Uint8Array;
  /** The FF-ICE message type, such as FILED_FLIGHT_PLAN. It brings the APAC headers, priority 8 and a life of one hour. */
  ffIce?: string;
  /** Application properties, such as GUFI. */
  headers?: Readonly<Record<string, string | number | boolean>>;
  /** Default: a random UUID. A message with the id and body of one in the last hour is dropped as a repeat. */
  id?: string;
  correlationId?: string;
  subject?: string;
  contentType?: string;
  contentEncoding?: string;
  /** From 0 to 9, the most urgent. */
  priority?: number;
  ttlMs?: number;
}

export interface AddressedMessage extends Message {
  /** The recipients, such as ['RJ_JCAB', 'WS_CAAS']. */
  to: string | readonly string[];
}

export interface Publication extends Message {
  /** Only these subscribers get it. */
  to?: string | readonly string[];
  /** Keep it as the topic's current value, for later subscribers. An empty body deletes that. */
  retain?: boolean;
  /** Default: true. A node stores it either way; another vendor's broker may not. */
  durable?: boolean;
}

/** A checked message, in rhea's form. */
export interface Prepared extends rhea.Message {
  message_id: string;
}

export function recipientsOf(to: string | readonly string[] | undefined): string[] {
  return checked(() => parseRecipients(String(to ?? '')));
}

/** Without an address, the recipients route it. */
export function prepare(given: Publication, address?: string): Prepared {
  const { body, ffIce, to, id = randomUUID() } = given;
  const defaults = ffIce === undefined ? undefined : FF_ICE_DEFAULTS;
  if (typeof body !== 'string' && !(body instanceof Uint8Array)) invalid('The body must be a string or bytes');
  if (typeof id !== 'string' || id === '') invalid('The id must be a string that is not empty');
  if (ffIce?.trim() === '') invalid('ffIce must name a message type, such as FILED_FLIGHT_PLAN');
  checkInteger('priority', given.priority, 0, PRIORITIES - 1);
  checkInteger('ttlMs', given.ttlMs, 1, 0xffff_ffff);
  for (const [key, value] of Object.entries(given.headers ?? {})) {
    if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) continue;
    invalid(`The header ${quote(key)} must be a string, a number or a boolean`);
  }
  return {
    message_id: id,
    to: address,
    correlation_id: given.correlationId,
    subject: given.subject,
    content_type: given.contentType ?? defaults?.contentType,
    content_encoding: given.contentEncoding,
    durable: given.durable ?? true,
    priority: given.priority ?? defaults?.priority,
    ttl: given.ttlMs ?? defaults?.ttlMs,
    message_annotations: given.retain ? { 'x-opt-retain': true } : undefined,
    application_properties: {
      ...(ffIce && ffIceHeaders(canonicalName(ffIce).replace(/[\s-]+/g, '_'))),
      ...given.headers,
      ...((to !== undefined || !address) && { [Header.recipients]: recipientsOf(to).join(',') }),
    },
    body: rhea.message.data_section(bytesOf(body)),
  };
}

export function bytesOf(body: string | Uint8Array): Buffer {
  return typeof body === 'string' ? Buffer.from(body) : Buffer.from(body.buffer, body.byteOffset, body.length);
}
