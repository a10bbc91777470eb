import { Code } from '../encoding/index.js';

// An `Envelope.idKey` is a letter and then the id: s for a string, b for binary, n for a number, and x for any other type.

const UUID = /^(?:urn:uuid:|\{)?([\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12})\}?$/i;
const HEX = /^(?:0x)?((?:[\da-f]{2})+)$/i;
const UUID_KEY = `x${String.fromCharCode(Code.uuid)}`;
const MAX_SHOWN_BYTES = 199;

const spellUuid = (hex: string) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** The `Envelope.idKey` of every message-id that a person may mean by this text. */
export function idKeysOf(typed: string): string[] {
  const text = typed.trim();
  const bytesOf = (value: string, encoding?: 'hex') => Buffer.from(value, encoding).toString('latin1');
  const keys = [`s${bytesOf(typed)}`, `s${bytesOf(text)}`, `b${bytesOf(text)}`];
  if (/^\d+$/.test(text)) keys.push(`n${BigInt(text)}`);
  const uuid = UUID.exec(text)?.[1]?.replaceAll('-', '').toLowerCase();
  if (uuid) keys.push(UUID_KEY + bytesOf(uuid, 'hex'), `s${spellUuid(uuid)}`, `s${spellUuid(uuid).toUpperCase()}`);
  const hex = uuid ?? HEX.exec(text)?.[1];
  if (hex) keys.push(`b${bytesOf(hex, 'hex')}`);
  return [...new Set(keys)];
}

/** A message-id in a spelling that finds it again. The trace keeps only the start of a long one. */
export function textOfId(idKey: string): string {
  const content = Buffer.from(idKey.slice(1, 1 + MAX_SHOWN_BYTES), 'latin1');
  if (idKey.startsWith(UUID_KEY)) return spellUuid(content.toString('hex', 1));
  return content.toString(/^[sn]/.test(idKey) ? 'utf8' : 'hex');
}
