import { crc32 } from '@node-rs/crc32';

/** A record to write or, with no value, to delete. */
export interface Change {
  key: string;
  value?: Buffer;
  /** A deletion that must not be stored ahead of the other changes. */
  isTied?: boolean;
}

/** All that a node needs of a database. Keys are ASCII. */
export interface Store {
  /** The records whose keys start with the prefix, in any order. */
  scan(prefix: string): AsyncIterable<{ key: string; value: Buffer }> | Iterable<{ key: string; value: Buffer }>;
  read(key: string): Promise<Buffer | undefined>;
  /**
   * Makes all of the changes or none, and resolves once they would survive a power cut.
   * One runs at a time, and its buffers are written over afterwards.
   */
  commit(changes: readonly Change[]): Promise<void>;
  close(): Promise<void>;
}

/** The store cannot be used. The message is for the operator. */
export class StoreError extends Error {}

/** A record's content behind its CRC-32. */
export function seal(...parts: Uint8Array[]): Buffer {
  const record = Buffer.concat([Buffer.alloc(4), ...parts]);
  record.writeUInt32BE(crc32(record.subarray(4)));
  return record;
}

/** The content of a sealed record, or undefined if it is damaged. */
export function unseal(record: Buffer): Buffer | undefined {
  const content = record.subarray(4);
  return record.length > 4 && record.readUInt32BE() === crc32(content) ? content : undefined;
}

/** Zero-padded, so that new records go to the end of an ordered store. */
export function serialKey(prefix: string, serial: number): string {
  return prefix + String(serial).padStart(12, '0');
}
