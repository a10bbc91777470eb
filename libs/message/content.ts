import { Code, Reader } from '../encoding/index.js';
import type { Envelope } from './envelope.js';
import { Section } from './names.js';
import { takeSection } from './read.js';

export interface Content {
  bytes: Buffer;
  /** `amqp` is a body that is neither bytes nor text, such as a map; `bytes` are then its sections as they came. */
  form: 'bytes' | 'text' | 'amqp';
}

/** What a body holds, for protocols that carry only bytes. Several data sections are joined. */
export function contentOf(body: Buffer): Content {
  const parts: Buffer[] = [];
  for (const reader = new Reader(body); reader.at < reader.end;) {
    if (takeSection(reader) === Section.footer) {
      reader.skip();
      continue;
    }
    const code = reader.peek();
    if (reader.isText()) {
      const start = reader.takeContent();
      return { bytes: body.subarray(start, reader.at), form: 'text' };
    }
    if (code === Code.binary8 || code === Code.binary32) parts.push(reader.binary());
    else if (!reader.takeNull()) return { bytes: body, form: 'amqp' };
  }
  return { bytes: parts.length === 1 ? parts[0]! : Buffer.concat(parts), form: 'bytes' };
}

/** A message-id or correlation-id: binary as bytes, a UUID in its usual spelling, and anything else as text. */
export function idOf(envelope: Envelope, field: 'message-id' | 'correlation-id'): string | Buffer | undefined {
  const reader = field === 'message-id' && envelope.addedId ? undefined : envelope.seekProperty(field);
  const code = reader?.peek();
  if (code === Code.binary8 || code === Code.binary32) return reader!.binary();
  if (code !== Code.uuid) return envelope.property(field)?.toString();
  const hex = envelope.bytes.toString('hex', reader!.at + 1, reader!.at + 17);
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** The application properties as text, APAC_TIMESTAMP apart. A list is joined by commas; what has no text is left out. */
export function entriesOf({ bytes, keptSpans, addedEntries = [] }: Envelope): [key: string, value: string][] {
  const entries: [string, string][] = [];
  for (let i = 0; i < keptSpans.length; i += 2) {
    for (const reader = new Reader(bytes, keptSpans[i], keptSpans[i + 1]); reader.at < reader.end;) {
      const key = reader.text();
      const values = reader.scalars().filter((value) => value !== undefined && value !== null);
      if (values.length > 0) entries.push([key, values.join(',')]);
    }
  }
  for (let i = 0; i < addedEntries.length; i += 2) entries.push([addedEntries[i]!, addedEntries[i + 1]!]);
  return entries;
}
