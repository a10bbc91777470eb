import { z } from 'zod';
import { endpointOf, isLoopback, usesTls } from '../endpoint/index.js';
import { compileSelector } from '../routing/index.js';
import { canonicalName, isIdentifier, isPrefix, parsePattern, quote, Refusal } from '../swim/index.js';
import { parsePasswordHash } from './password-hash.js';

class BadValue extends Error {}

/** Gives up on the value that a `scalar` is reading. */
export function refuse(problem: string): never {
  throw new BadValue(problem);
}

/** A single value, read by a function that throws what is wrong with it. */
export function scalar<Output>(read: (typed: string) => Output) {
  return z.string().transform((typed, context) => {
    try {
      return read(typed.trim() || refuse('is empty'));
    } catch (error) {
      if (!(error instanceof BadValue || error instanceof Refusal)) throw error;
      context.addIssue(error.message);
      return z.NEVER;
    }
  });
}

/** Keys with values. A heading with nothing under it is an empty section. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => (value === null ? {} : value), z.strictObject(shape));
}

/** A list, or one entry in its place. Text is split at commas, which lets a list come from the environment. */
export function list<Item extends z.ZodType>(item: Item) {
  return z.preprocess((value) => {
    if (typeof value === 'string') return value.split(',');
    return value === null || value === undefined || Array.isArray(value) ? value : [value];
  }, z.array(item));
}

/** A list of sections, which may be left with nothing under its heading. */
export function sections<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => value ?? [], list(section(shape))).default([]);
}

export function lowerCaseName(typed: string): string {
  return canonicalName(typed).toLowerCase();
}

/** A map whose keys are names, in any case. */
export function named<Value extends z.ZodType>(
  isName: (name: string) => boolean,
  problem: string,
  value: Value,
  canonical = canonicalName,
) {
  const key = z.string().refine((typed) => isName(canonical(typed)));
  const error = (issue: z.core.$ZodRawIssue) => (issue.code === 'invalid_key' ? problem : undefined);
  return z
    .preprocess((entries) => entries ?? {}, z.record(key, value, { error }))
    .transform((entries) => new Map(Object.entries(entries).map(([name, entry]) => [canonical(name), entry])))
    .prefault({});
}

const NOT_AN_IDENTIFIER = 'is not of the form PREFIX_ORGANISATION, such as RJ_JCAB';
export const NOT_A_PREFIX = 'is not an ICAO prefix, such as RJ';

export function byIdentifier<Shape extends z.ZodRawShape>(shape: Shape) {
  return named(isIdentifier, NOT_AN_IDENTIFIER, section(shape));
}

function name(isName: (name: string) => boolean, problem: string) {
  return scalar((typed) =>
    isName(canonicalName(typed)) ? canonicalName(typed) : refuse(`${quote(typed)} ${problem}`),
  );
}

/** A name, a prefix such as RJ_*, or `*`. */
export function isNamePattern(name: string): boolean {
  return name === '*' || isIdentifier(name) || (name.endsWith('_*') && isPrefix(name.slice(0, -2)));
}

export function oneOf<const Choice extends string>(...choices: Choice[]) {
  return scalar(
    (typed) =>
      choices.find((choice) => choice === lowerCaseName(typed)) ??
      refuse(`must be ${choices.join(' or ')}, not ${quote(typed)}`),
  ).meta({ choices });
}

export const flag = oneOf('true', 'false').transform((typed) => typed === 'true');
export const identifier = name(isIdentifier, NOT_AN_IDENTIFIER);
export const prefix = name(isPrefix, NOT_A_PREFIX);
export const text = scalar((typed) => typed);
export const filePath = text;
export const patterns = list(scalar(parsePattern));
export const selector = scalar(compileSelector);
export const password = z.string().min(1, 'is empty');
export const passwordHash = scalar((typed) =>
  parsePasswordHash(typed) ? typed : refuse('is not a password hash; make one with "swim-ems passwd"'),
);

function readUrl(typed: string, schemes: string[], form: string): URL {
  const url = URL.parse(typed);
  if (!url?.hostname || !schemes.includes(url.protocol.slice(0, -1))) return refuse(form);
  if (url.username || url.password) refuse('must not hold a user name or a password');
  if (!usesTls(url) && !isLoopback(url)) {
    refuse(`plain ${url.protocol}// is allowed only on a loopback address; use ${url.protocol.slice(0, -1)}s://`);
  }
  return url;
}

/** An address that may go on after the port. */
export function webAddress(restriction?: 'with no query') {
  const form = 'must be https://host:port/path or http://host:port/path';
  return scalar((typed) => {
    const url = readUrl(typed, ['https', 'http'], form);
    return restriction && (url.search || url.hash) ? refuse(`${form}, ${restriction}`) : url;
  });
}

/** A scheme, a host and a port, which is the scheme's own if none is given. `readStore` fills in that of Redis. */
export function address(...schemes: string[]) {
  const form = `must be ${schemes.map((scheme) => `${scheme}://host:port`).join(' or ')}`;
  return scalar((typed) => {
    const url = readUrl(typed.toLowerCase(), schemes, form);
    if (url.pathname.length > 1 || url.search || url.hash) refuse(`${form}, with nothing after the port`);
    url.port = String(endpointOf(url).port);
    return url;
  }).meta({ form: schemes.map((scheme) => `\`${scheme}://\``).join(' or ') });
}

/** Digits, which may be in groups of three. */
const WHOLE = String.raw`(?:\d+|[1-9]\d{0,2}(?:[,_ ]\d{3})+)`;
const WHOLE_NUMBER = new RegExp(`^${WHOLE}$`);
const QUANTITY = new RegExp(String.raw`^(${WHOLE}(?:\.\d+)?)\s*([a-z]*)$`);

function toNumber(digits: string): number {
  return Number(digits.replace(/[,_ ]/g, ''));
}

export function wholeNumber(least: number, most: number) {
  return scalar((typed) => {
    const value = WHOLE_NUMBER.test(typed) ? toNumber(typed) : Number.NaN;
    return value >= least && value <= most ? value : refuse(`must be a whole number from ${least} to ${most}`);
  }).meta({ form: `${grouped(least)} to ${grouped(most)}` });
}

/** `toLocaleString` would cost each node megabytes of ICU. */
function grouped(whole: number): string {
  return String(whole).replace(/\B(?=(\d{3})+$)/g, ',');
}

export const count = wholeNumber(1, 1_000_000_000);

/** A number with a unit, within bounds that are written the same way. */
function quantity(units: ReadonlyMap<string, number>, form: string) {
  const read = (typed: string) => {
    const [, digits = '', unit = ''] =
      QUANTITY.exec(typed.normalize('NFKC').toLowerCase()) ?? refuse(`must be ${form}`);
    return Math.round(toNumber(digits) * (units.get(unit) ?? refuse(`must be ${form}`)));
  };
  return (least: string, most: string) =>
    scalar((typed) => {
      const value = read(typed);
      return value >= read(least) && value <= read(most) ? value : refuse(`must be from ${least} to ${most}`);
    }).meta({ form: `${least} to ${most}` });
}

function unitTable(spellings: Record<string, number>): Map<string, number> {
  return new Map(
    Object.entries(spellings).flatMap(([names, factor]) => names.split('|').map((unit) => [unit, factor])),
  );
}

export const sizeBytes = quantity(
  unitTable({
    '|b|bytes': 1,
    kb: 1e3,
    mb: 1e6,
    gb: 1e9,
    tb: 1e12,
    'ki|kib': 2 ** 10,
    'mi|mib': 2 ** 20,
    'gi|gib': 2 ** 30,
    'ti|tib': 2 ** 40,
  }),
  'a size such as 512 KiB, 16 MiB or 4 GB',
);

/** A bare number is refused: AMQP counts milliseconds where many clients count seconds. */
export const durationMs = quantity(
  unitTable({
    ms: 1,
    's|sec|second|seconds': 1000,
    'm|min|minute|minutes': 60_000,
    'h|hr|hour|hours': 3_600_000,
    'd|day|days': 86_400_000,
  }),
  'a duration with a unit, such as 500ms, 30s, 10m, 1h or 2d',
);
