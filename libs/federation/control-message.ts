import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { z } from 'zod';
import { Reader } from '../encoding/index.js';
import { dataSection } from '../message/index.js';
import type { Advert, Reach } from '../routing/index.js';
import { listOf } from '../schema/index.js';
import { Condition, isIdentifier, isPrefix, MAX_LEVELS, MAX_TOPIC_CHARACTERS, Refusal } from '../swim/index.js';

const MAX_JSON_BYTES = 32 * 1024 * 1024;

/** A child tells its uplink its reach, and peers pass on adverts. */
export type AdvertMessage = { reach: Reach } | { advert: Advert };
export type ControlMessage = AdvertMessage | { inquiry: Inquiry } | { reply: Reply };

export type Inquiry = z.output<typeof inquiry>;
export type Reply = z.output<typeof reply>;
export type Answer = Reply['answers'][number];

const identifier = z.string().refine(isIdentifier);
const prefixes = listOf(z.string().refine(isPrefix), 10_000);
const patterns = listOf(listOf(z.string().max(MAX_TOPIC_CHARACTERS), MAX_LEVELS, 1), 1_000_000);
const serial = z
  .number()
  .int()
  .nonnegative()
  .max(2 ** 50);
const reach = z.object({
  version: serial,
  birth: serial,
  isGateway: z.boolean(),
  prefixes,
  opaque: prefixes,
  unheard: prefixes,
  participants: listOf(identifier, 1_000_000),
  services: listOf(z.string().regex(/^\/\S{1,512}$/), 100_000),
  interest: patterns,
  import: patterns,
});
const link = z.object({
  to: identifier,
  cost: z.number().int().positive(),
  isUp: z.boolean(),
  hasHttp: z.boolean(),
  export: patterns,
  import: patterns,
  serves: prefixes.optional(),
});
const advert = z.object({
  origin: identifier,
  sequence: serial,
  links: listOf(link, 1024),
  branches: listOf(
    reach.extend({ id: identifier, isAttached: z.boolean(), export: patterns, hears: patterns }),
    10_000,
  ),
});
const inquiry = z.object({
  id: z.string().max(64),
  subject: z.string().max(64),
  text: z.string().max(1024),
  /** Those that the asking node speaks for. */
  prefixes,
  budgetMs: serial,
});
const reply = z.object({
  id: z.string().max(64),
  answers: listOf(z.object({ node: identifier, content: z.unknown().optional() }), 10_000),
  unreached: listOf(identifier, 10_000),
});
const message = z.union([z.object({ reach }), z.object({ advert }), z.object({ inquiry }), z.object({ reply })]);

/** One data section, which holds JSON packed with Brotli. */
export function encodeControlMessage(content: ControlMessage): Buffer {
  return dataSection(brotliCompressSync(JSON.stringify(content), { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }));
}

export function decodeControlMessage(bytes: Buffer): ControlMessage {
  try {
    const section = new Reader(bytes);
    section.descriptor();
    const json = brotliDecompressSync(section.binary(), { maxOutputLength: MAX_JSON_BYTES });
    return message.parse(JSON.parse(json.toString()));
  } catch (cause) {
    throw new Refusal(
      Condition.decodeError,
      `a control message is malformed: ${(cause as Error).message.slice(0, 200)}`,
    );
  }
}
