import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { crc32 } from '@node-rs/crc32';
import { Reader } from '../encoding/index.js';
import { checkBody, dataSection, type Envelope } from '../message/index.js';
import { checksumOf } from './checksum.js';

/** Below this, packing saves too few bytes for its time. */
const MIN_PACKED_BYTES = 4096;
const WORTHWHILE_RATIO = 0.9;

/** Replaces a large body by one data section with its Brotli form. Each is packed alone: it tells nothing of another. */
export function pack(envelope: Envelope): void {
  const { body } = envelope;
  if (envelope.packing || body.length < MIN_PACKED_BYTES) return;
  const packed = brotliCompressSync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
  if (packed.length > body.length * WORTHWHILE_RATIO) return;
  envelope.packing = { size: body.length, checksum: checksumOf(envelope) };
  envelope.replaceBody(dataSection(packed));
}

/** The body as its sender wrote it, or undefined if the packed form does not give that. */
export function originalBody({ body, packing }: Envelope): Buffer | undefined {
  if (!packing) return body;
  try {
    const section = new Reader(body);
    section.descriptor();
    // With room to spare, the result fits one chunk and is not copied again.
    const chunkSize = Math.max(packing.size + 1, constants.Z_MIN_CHUNK);
    const original = brotliDecompressSync(section.binary(), { chunkSize, maxOutputLength: packing.size });
    checkBody(new Reader(original));
    return crc32(original) === packing.checksum ? original : undefined;
  } catch {
    return undefined;
  }
}

/** Copies of one message often go out in a row, and then it is unpacked once. */
export class Unpacker {
  private last: { envelope: Envelope; body: Buffer | undefined } | undefined;

  restore(envelope: Envelope): Buffer | undefined {
    if (!envelope.packing) return envelope.body;
    if (this.last?.envelope !== envelope) this.last = { envelope, body: originalBody(envelope) };
    return this.last.body;
  }
}
