import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileSelector } from '../../libs/routing/index.js';
import { Condition, Refusal } from '../../libs/swim/index.js';

const MESSAGE = new Map(
  Object.entries({
    seven: 7n,
    half: 0.5,
    single: Math.fround(1.1),
    large: 2n ** 53n + 1n,
    airport: 'RJTT',
    digit: '2',
    lines: 'a\n😀',
    share: '5%_\\',
    owner: "O'Hare",
    yes: true,
    no: false,
    nothing: null,
    'properties.icao_location_identifier': 'RJAA',
    'content-type': 'xml',
    'say "and"': 1n,
    and: 1n,
    $空港_1: 1n,
    ın: 1n,
  }),
);

const selects = (text, values = MESSAGE) => compileSelector(text)((name) => values.get(name));
const check = (property, numRuns = 2000) => fc.assert(property, { seed: 1, numRuns });

/** Unknown differs from false in that its negation selects nothing either. */
function truthOf(text, values = MESSAGE) {
  if (selects(text, values)) return true;
  return selects(`NOT (${text})`, values) ? false : null;
}

function refusalOf(text) {
  try {
    compileSelector(text);
  } catch (error) {
    expect(error).toBeInstanceOf(Refusal);
    expect(error.condition).toBe(Condition.invalidField);
    const [, position, cause] = /at position (\d+): (.*)$/s.exec(error.message);
    return { position: Number(position), cause };
  }
}

describe('evaluation', () => {
  test.each(['', ' \t\r\n\f'])('blank text %j selects everything', (text) => expect(selects(text)).toBe(true));

  test.each([
    'yes',
    'yes = TRUE and no = false AnD yes <> no',
    'yes OR no AND no',
    'NOT yes OR yes',
    'NOT seven = 8',
    '(seven > 1) = yes',
    "owner = 'O''Hare' AND airport <> 'rjtt' AND '' = ''",
    'seven = 7.0 AND seven >= 7 AND seven <= 7 AND half < 1',
    '1 + 2 * 3 = 7 AND (1 + 2) * 3 = 9 AND 10 - 2 - 3 = 5 AND 24 / 4 / 2 = 3',
    'seven / 2 = 3 AND -seven / 2 = -3 AND seven / 2.0 = 3.5',
    'half + 1 = 1.5 AND half - 1 = -.5 AND half * 4 = 2',
    '- -seven = +seven AND seven-1 = 6',
    'large = 9007199254740993 AND large <> 9007199254740992',
    'large = 9007199254740992.0',
    '9223372036854775807 + 1 = -9223372036854775808',
    '2147483647 + 1 = 2147483648',
    'half / 0 > 1e308 AND 1 / -0.0 < 0 AND 0.0 / 0 <> 0.0 / 0',
    '0x1F = 31 AND 0Xffl = 255 AND 017 = 15 AND 0b101 = 5 AND 7L = 7 AND 1_000 = 1000 AND 0_7 = 7',
    '0xFFFFFFFF = 4294967295 AND 0xFFFFFFFFFFFFFFFF = -1 AND 0x1e+1 = 31',
    '7E3 = 7000 AND -57.9e2 = -5790 AND 7. = 7 AND 5e-1 = half AND 09.5 = 9.5 AND 1d / 2 = half AND 1F / 2 = half',
    '0x1.8p1 = 3 AND 0x.8P+0d = half AND 0x0p99999 = 0 AND 0x0.0000000000001p-1022 = 4.9e-324',
    'single = 1.1f AND single <> 1.1',
    'seven BETWEEN 7 AND 7 AND yes',
    'seven NOT BETWEEN half AND 2 * 3',
    'seven NOT BETWEEN missing AND 6',
    "airport IN ('WSSS', 'RJTT') AND airport NOT IN ('WSSS')",
    "seven NOT IN ('7') AND seven NOT LIKE '7'",
    "airport LIKE 'RJ%' AND airport LIKE 'R_T_' AND airport LIKE '%RJTT%' AND airport NOT LIKE 'RJT'",
    "lines LIKE 'a__' AND lines LIKE '%😀'",
    "share LIKE '5\\%\\_\\\\' ESCAPE '\\' AND share LIKE '%\\' AND share LIKE '5%%__' ESCAPE '%'",
    'missing IS NULL AND nothing IS NULL AND no IS NOT NULL AND Seven IS NULL',
    `properties.icao_location_identifier LIKE 'RJ%' AND "properties.icao_location_identifier" = 'RJAA'`,
    `"content-type" = 'xml' AND "say ""and""" = 1 AND "and" = 1 AND $空港_1 = 1 AND ın = 1`,
    'android IS NULL AND not.in IS NULL AND list.0 IS NULL',
  ])('%s is true', (text) => expect(truthOf(text)).toBe(true));

  test.each([
    'digit > 1',
    'digit = 2',
    'digit <> 2',
    'yes = 1',
    'airport > digit',
    'yes >= yes',
    'seven BETWEEN 8 AND 6',
    'seven BETWEEN missing AND 6',
    'digit BETWEEN 1 AND 3',
    'digit NOT BETWEEN 5 AND 6',
    "seven IN ('7')",
    "seven LIKE '%'",
    "airport LIKE 'rj%'",
    "airport LIKE 'R.*'",
    "lines LIKE 'a___'",
    "airport LIKE 'RJ!%' ESCAPE '!'",
    '0.0 / 0 = 0.0 / 0',
  ])('%s is false', (text) => expect(truthOf(text)).toBe(false));

  test.each([
    'missing',
    'airport',
    'missing = missing',
    'nothing <> 1',
    'missing + 1 = 1',
    'digit + 1 = 3',
    '+digit = digit',
    'seven / 0 = 0',
    'missing BETWEEN 1 AND 2',
    'missing NOT BETWEEN 1 AND 2',
    "missing IN ('a')",
    "missing NOT IN ('a')",
    "missing LIKE '%'",
    "missing NOT LIKE '%'",
  ])('%s is unknown', (text) => expect(truthOf(text)).toBe(null));

  test('AND, OR and NOT are the least, the greatest and the opposite of false < unknown < true', async () => {
    const { condition } = fc.letrec((tie) => ({
      condition: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(['no', 0], ['missing', 1], ['yes', 2]),
        tie('condition').map(([text, rank]) => [`NOT ${text}`, 2 - rank]),
        fc.tuple(tie('condition'), tie('condition')).map(([a, b]) => [`(${a[0]} AND ${b[0]})`, Math.min(a[1], b[1])]),
        fc.tuple(tie('condition'), tie('condition')).map(([a, b]) => [`(${a[0]} OR ${b[0]})`, Math.max(a[1], b[1])]),
      ),
    }));
    await check(fc.property(condition, ([text, rank]) => truthOf(text) === [false, null, true][rank]));
  });

  test('LIKE agrees with a regular expression', async () => {
    const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    const property = fc.property(textOf('a', '😀', '%', '_'), textOf('a', '😀', '\n', '%'), (pattern, value) => {
      const oracle = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'su');
      return selects(`x LIKE '${pattern}'`, new Map([['x', value]])) === oracle.test(value);
    });
    await check(property);
  });

  test('any name, string, long and double can be written', async () => {
    const anyText = fc.string({ unit: fc.constantFrom('"', "'", 'a', ' ', '\\', '\n') });
    const anyDouble = fc.double({ noNaN: true, noDefaultInfinity: true });
    const anyLiteral = fc.oneof(
      anyText.map((text) => [text, `'${text.replaceAll("'", "''")}'`]),
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((long) => [long, `${long}`]),
      anyDouble.map((double) => [double, double.toExponential()]),
    );
    const property = fc.property(anyText, anyLiteral, (name, [value, literal]) =>
      selects(`"${name.replaceAll('"', '""')}" = ${literal}`, new Map([[name, value]])),
    );
    await check(property);
  });
});

describe('refusals', () => {
  test.each([
    ['a =', 4, 'expected a name or a value but found the end'],
    ['a == 1', 4, 'found "="'],
    ['a != 1', 3, 'write <>'],
    ['a = 1 b', 7, 'expected AND, OR or the end'],
    ['a = b = c', 7, 'found "="'],
    ['(a = 1', 7, 'expected ")"'],
    ["a = 'it''s", 5, "no closing '"],
    ['"a = 1', 1, 'no closing "'],
    ["'😀' = a ; b", 9, 'unexpected character ";"'],
    ['a. = 1', 2, 'unexpected character "."'],
    ['like = 1', 1, 'found "like"'],
    ['a = NULL', 5, 'write IS NULL'],
    ['a IS 1', 6, 'expected "NULL"'],
    ['a NOT = 1', 7, 'expected BETWEEN, IN or LIKE'],
    ['a BETWEEN 1 OR 2', 13, 'expected "AND"'],
    ['a IN ()', 7, 'expected a string'],
    ["a IN ('x', 1)", 12, 'expected a string'],
    ["a IN ('x' 'y')", 11, 'expected "," or ")"'],
    ['a LIKE b', 8, 'expected a string'],
    ["a LIKE 'x' ESCAPE ''", 19, 'one character'],
    ["a LIKE 'x' ESCAPE '!!'", 19, 'one character'],
    ["a LIKE 'x!' ESCAPE '!'", 8, 'must be followed by'],
    ["a LIKE '!x' ESCAPE '!'", 8, 'must be followed by'],
    ['a + 1', 1, 'a selector needs a condition, not a number'],
    ["a AND 'x'", 7, 'AND needs a condition, not a string'],
    ['NOT 1', 5, 'NOT needs a condition'],
    ["a > 'x'", 5, '> needs a number, not a string'],
    ['TRUE <= a', 1, '<= needs a number'],
    ["a + 1 = 'x'", 9, 'a number cannot be compared with a string'],
    ['a * (b = 1) = 1', 5, '* needs a number, not a condition'],
    ["-'x' = a", 2, '- needs a number'],
    ["a BETWEEN 'x' AND 'y'", 11, 'BETWEEN needs a number'],
    ["'x' LIKE 'x'", 1, 'LIKE needs a name'],
    ['1 IS NULL', 1, 'IS NULL needs a name'],
    ['a = 9223372036854775808', 5, 'range of a long'],
    ['a = -9223372036854775809', 6, 'range of a long'],
    ['a = 0x10000000000000000', 5, 'range of a long'],
    ['a = 1e309', 5, 'range of a double'],
    ['a = 1e-400', 5, 'range of a double'],
    ['a = 1e39f', 5, 'range of a float'],
    ...['09', '0x', '0b2', '1_', '0x_1', '1_.0', '1e', '1e+', '1.2.3', '1.0L', '12abc', '0x1.8', '0x.p1'].map(
      (number) => [`a = ${number}`, 5, 'is not a number'],
    ),
  ])('%s is refused at %i: %s', (text, position, cause) => {
    expect(refusalOf(text)).toEqual({ position, cause: expect.stringContaining(cause) });
  });

  test('random and mutated text is either refused with a position or evaluates', async () => {
    const valid = `NOT (seven + 0x1F) / -2.5e1 BETWEEN half AND 9L OR "a" IN ('x', 'y') AND owner LIKE '%!_' ESCAPE '!'`;
    const piece = fc.constantFrom(...valid.split(' '), ...`()'".,=<>*_0 `, 'IS', 'NULL', 'TRUE', '\ud83d', '');
    const mutated = fc
      .tuple(fc.nat(valid.length), fc.nat(4), piece)
      .map(([at, dropped, added]) => valid.slice(0, at) + added + valid.slice(at + dropped));
    const jumbled = fc.array(piece).map((pieces) => pieces.join(' '));
    const property = fc.property(fc.oneof(mutated, jumbled, fc.string({ unit: 'binary' })), (text) => {
      const refusal = refusalOf(text);
      return refusal ? refusal.position <= [...text].length + 1 : typeof selects(text) === 'boolean';
    });
    await check(property, 5000);
  });
});

describe('limits', () => {
  test.each([
    ['length', 65_536, (count) => 'a'.repeat(count), 'longer than 65536'],
    ['brackets', 64, (count) => `${'('.repeat(count)}a${')'.repeat(count)}`, 'nested more than 64'],
    ['NOT', 64, (count) => `${'NOT '.repeat(count)}a`, 'nested more than 64'],
    ['signs', 64, (count) => `${'-'.repeat(count)}a = 1`, 'nested more than 64'],
    ['a pattern', 1024, (count) => `a LIKE '${'_'.repeat(count)}'`, 'longer than 1024'],
    ['a number', 128, (count) => `a = ${'0'.repeat(count)}`, 'longer than 128'],
  ])('%s: %i', (_, limit, selectorOf, cause) => {
    expect(refusalOf(selectorOf(limit))).toBeUndefined();
    expect(refusalOf(selectorOf(limit + 1)).cause).toContain(cause);
  });

  test.each([
    ['OR', `${'no OR '.repeat(10_000)}yes`],
    ['AND', `${'(yes)AND'.repeat(8000)} yes`],
    ['+', `${'1+'.repeat(30_000)}0 = 30000`],
    ['IN', `airport IN (${Array.from({ length: 9000 }, (_, n) => `'${n}'`)},'RJTT')`],
  ])('a long chain of %s needs no stack', (_, text) => expect(selects(text)).toBe(true));

  test('many % do not make the work exponential', () => {
    expect(selects(`x LIKE '${'%a'.repeat(500)}b'`, new Map([['x', 'a'.repeat(10_000)]]))).toBe(false);
  });

  test('nested conditions are each evaluated once', () => {
    let text = 'yes';
    for (let depth = 0; depth < 60; depth++) text = `(${text}) = TRUE`;
    const asked = [];
    expect(compileSelector(text)((name) => asked.push(name) > 0)).toBe(true);
    expect(asked).toEqual(['yes']);
  });
});
