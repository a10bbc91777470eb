import { randomUUID } from 'node:crypto';
import type rhea from 'rhea';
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

/** A message that has been checked, with its defaults filled in. */
export interface Prepared extends Omit<Message, 'ffIce' | 'correlationId'> {
  id: string;
  /** A topic, or a request's reply-to. */
  address?: string;
  correlationId?: string | rhea.Typed;
  durable: boolean;
  isRetained: boolean;
  body: Buffer;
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
    id,
    address,
    correlationId: given.correlationId,
    subject: given.subject,
    contentType: given.contentType ?? defaults?.contentType,
    contentEncoding: given.contentEncoding,
    durable: Boolean(given.durable ?? true),
    priority: given.priority ?? defaults?.priority,
    ttlMs: given.ttlMs ?? defaults?.ttlMs,
    isRetained: Boolean(given.retain),
    headers: {
      ...(ffIce && ffIceHeaders(canonicalName(ffIce).replace(/[\s-]+/g, '_'))),
      ...given.headers,
      ...((to !== undefined || !address) && { [Header.recipients]: recipientsOf(to).join(',') }),
    },
    body: typeof body === 'string' ? Buffer.from(body) : Buffer.from(body.buffer, body.byteOffset, body.length),
  };
}
