import { DecodeError, type Reader, type Scalar } from '../encoding/index.js';
import { Condition, canonicalName, quote, Refusal } from '../swim/index.js';
import type { Envelope } from './envelope.js';
import { Header } from './names.js';

/** No two of them have the same length. */
const HEADERS_BY_LENGTH = Array.from({ length: 32 }, (_, length) =>
  Object.values(Header).find((name) => name.length === length),
);

/** Reads the application properties that a node knows, and notes the spans of those that pass unchanged. */
export function readEntries(reader: Reader, entryCount: number, envelope: Envelope): void {
  for (let i = 0; i < entryCount; i++) {
    const entryAt = reader.at;
    const header = takeKey(reader);
    const valueAt = reader.at;
    if (reader.isText()) reader.skip();
    else reader.check(1);
    if (header !== undefined) {
      reader.at = valueAt;
      if (!readKnownEntry(reader, header, entryAt, envelope)) continue;
    }
    envelope.keptEntryCount++;
    const { keptSpans } = envelope;
    if (keptSpans.length === 0) envelope.keptSpans = [entryAt, reader.at];
    else if (keptSpans[keptSpans.length - 1] === entryAt) keptSpans[keptSpans.length - 1] = reader.at;
    else keptSpans.push(entryAt, reader.at);
  }
  if (reader.at !== reader.end) throw new DecodeError('the size of its application properties does not match them');
}

/** Passes a key, and returns the header that it names in either case. */
function takeKey(reader: Reader): string | undefined {
  const { bytes } = reader;
  if (!reader.isText()) throw new DecodeError('the key of an application property is not a string');
  const start = reader.takeContent();
  const header = HEADERS_BY_LENGTH[reader.at - start];
  if (header === undefined) return undefined;
  for (let i = header.length - 1; i >= 0; i--) {
    if ((bytes[start + i]! & ~0x20) !== header.charCodeAt(i)) return undefined;
  }
  return header;
}

/** Returns whether the entry passes unchanged. */
function readKnownEntry(reader: Reader, header: string, entryAt: number, envelope: Envelope): boolean {
  if (header === Header.recipients) {
    if (reader.takeNull()) return false;
    if (envelope.recipientList !== undefined) refuse(`${header} is given twice`);
    envelope.recipientList = reader.isText() ? reader.text() : joinNames(reader.scalars());
    return true;
  }
  if (header === Header.source) return readSource(reader, entryAt, envelope);
  const value = reader.isText() ? reader.text() : reader.scalar();
  if (header === Header.gufi) {
    if (typeof value === 'string') envelope.gufi = value.trim().toLowerCase();
    return true;
  }
  if (header === Header.stamps) {
    if (typeof value === 'string') envelope.stamps += envelope.stamps ? `,${value}` : value;
    return false;
  }
  if (header === Header.report) envelope.wantsDeliveryReport = wantsDeliveryReport(value);
  return true;
}

function wantsDeliveryReport(value: Scalar | undefined): boolean {
  const wish = value === null ? '' : String(value).trim().toLowerCase();
  if (wish === 'all' || wish === 'failures' || wish === '') return wish === 'all';
  refuse(`${Header.report} is ${quote(wish)}; use all or failures`);
}

/** It passes unchanged only if its key and its value have their one spelling. Otherwise it is written again. */
function readSource(reader: Reader, entryAt: number, envelope: Envelope): boolean {
  const isSpelledRight = isUpperCase(reader.bytes, entryAt + 2, reader.at);
  const value = reader.isText() ? reader.text() : reader.scalar();
  if (value === null || (typeof value === 'string' && value.trim() === '')) return false;
  if (typeof value !== 'string') refuse(`${Header.source} is not a string`);
  if (envelope.source !== undefined) refuse(`${Header.source} is given twice`);
  envelope.source = /^[A-Z0-9_-]+$/.test(value) ? value : canonicalName(value);
  if (envelope.source === value && isSpelledRight) return true;
  envelope.addEntry(Header.source, envelope.source);
  return false;
}

function isUpperCase(bytes: Buffer, from: number, to: number): boolean {
  for (let at = from; at < to; at++) if (bytes[at]! >= 0x60) return false;
  return true;
}

function joinNames(names: unknown[]): string {
  if (names.some((name) => typeof name !== 'string')) {
    refuse(`${Header.recipients} is neither a string nor a list of strings`);
  }
  return names.join(',');
}

function refuse(problem: string): never {
  throw new Refusal(Condition.invalidField, problem);
}
