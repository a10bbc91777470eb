import { crc32 } from '@node-rs/crc32';
import { checksumOf } from '../body/index.js';
import { Writer } from '../encoding/index.js';
import { appendStoredHead, dataSection, type Envelope, readEnvelope } from '../message/index.js';
import { Refusal } from '../swim/index.js';

/** What the keys of bodies records start with. */
export const BODIES = 'bodies:';
/** Before each message: its slot, the sizes of its head and body, and its checksum. */
const ENTRY_BYTES = 16;

/** Builds the bodies records of one commit at a time, in a buffer that it uses again: fresh pages are slow. */
export class BodiesWriter {
  private records = new Writer();
  private capacityBytes = 0;

  /** The records of the commit before are out of use. */
  begin(expectedBytes: number): void {
    if (expectedBytes > this.capacityBytes) {
      this.capacityBytes = 2 * expectedBytes;
      this.records = new Writer(this.capacityBytes);
    }
    this.records.reuse();
  }

  write(envelopes: readonly (Envelope | undefined)[]): Buffer {
    const { records } = this;
    for (let slot = 0; slot < envelopes.length; slot++) {
      const envelope = envelopes[slot];
      if (!envelope) continue;
      const at = records.reserve(ENTRY_BYTES);
      appendStoredHead(records, envelope);
      const head = records.since(at + ENTRY_BYTES);
      records.setWord(at, slot);
      records.setWord(at + 4, head.length);
      records.setWord(at + 8, envelope.body.length);
      records.setWord(at + 12, checksum(slot, head, checksumOf(envelope)));
      records.raw(envelope.body);
    }
    return records.take();
  }
}

/** The messages of a bodies record that are still wanted, by slot. One that is damaged or missing is marked so. */
export function readBodies(record: Buffer, slotCount: number, isWanted: (slot: number) => boolean): Envelope[] {
  const envelopes = new Array<Envelope>(slotCount);
  for (let at = 0; at + ENTRY_BYTES <= record.length;) {
    const slot = record.readUInt32BE(at);
    const expected = record.readUInt32BE(at + 12);
    const headAt = at + ENTRY_BYTES;
    const bodyAt = headAt + record.readUInt32BE(at + 4);
    at = bodyAt + record.readUInt32BE(at + 8);
    // Zeroed bytes would pass as an empty message in slot 0, since the CRC-32 of nothing is zero.
    if (bodyAt === headAt || slot >= slotCount || !isWanted(slot)) continue;
    const envelope = readOrWrap(record.subarray(headAt, at));
    if (checksum(slot, record.subarray(headAt, bodyAt), checksumOf(envelope)) !== expected) envelope.damaged = true;
    if (!envelopes[slot] || !envelope.damaged) envelopes[slot] = envelope;
  }
  let remains = record;
  for (let slot = 0; slot < slotCount; slot++) {
    if (!isWanted(slot) || envelopes[slot]) continue;
    // The first one that cannot be found carries the whole record, so that an operator can salvage from it.
    envelopes[slot] = wrapDamaged(remains);
    remains = Buffer.alloc(0);
  }
  return envelopes;
}

export function wrapDamaged(bytes: Buffer): Envelope {
  const envelope = readEnvelope(dataSection(bytes), 'self');
  envelope.damaged = true;
  return envelope;
}

function readOrWrap(bytes: Buffer): Envelope {
  try {
    return readEnvelope(bytes, 'self');
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return wrapDamaged(bytes);
  }
}

/** It goes on from the body's CRC-32, which the duplicate key needs anyway, so that the body is read once. */
function checksum(slot: number, head: Uint8Array, bodyChecksum: number): number {
  return (crc32(head, bodyChecksum) ^ slot) >>> 0;
}
