import { crc32 } from '@node-rs/crc32';
import type { Envelope } from '../message/index.js';

/** The CRC-32 of a body as it is held, packed or not. Node's own uses no SIMD, and takes over twice as long. */
export function checksumOf(envelope: Envelope): number {
  envelope.checksum ??= crc32(envelope.body);
  return envelope.checksum;
}
