import * as fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, test } from 'vitest';
import { Code, DecodeError, Reader, Writer } from '../libs/encoding/index.js';

const { types } = rhea;
const RUNS = { seed: 20_270_102, numRuns: 500 };
const decode = (bytes) => types.unwrap(new types.Reader(bytes).read());

function encode(typed) {
  const writer = new types.Writer();
  writer.write(typed);
  return writer.toBuffer();
}

const text = fc.oneof(fc.string(), fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }));
const uint = fc.oneof(fc.nat(300), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
const integer = (wrap, min, max) => fc.integer({ min, max }).map((value) => [wrap(value), BigInt(value)]);
/** A value for rhea, and what `scalar` makes of it. */
const scalar = fc.oneof(
  fc.constant([types.Null(), null]),
  fc.boolean().map((value) => [types.wrap_boolean(value), value]),
  fc.boolean().map((value) => [types.Boolean(Number(value)), value]),
  text.map((value) => [types.wrap_string(value), value]),
  fc.string().map((value) => [types.wrap_symbol(value), value]),
  fc.double().map((value) => [types.wrap_double(value), value]),
  fc.float().map((value) => [types.wrap_float(value), value]),
  integer(types.wrap_ubyte, 0, 255),
  integer(types.wrap_byte, -128, 127),
  integer(types.wrap_ushort, 0, 65_535),
  integer(types.wrap_short, -32_768, 32_767),
  integer(types.wrap_uint, 0, 2 ** 32 - 1),
  integer(types.wrap_int, -(2 ** 31), 2 ** 31 - 1),
  integer(types.wrap_ulong, 0, 2 ** 50),
  integer(types.wrap_long, -(2 ** 50), 2 ** 50),
  integer(types.wrap_timestamp, 0, 2 ** 45),
  fc.constant([types.wrap_uuid(Buffer.alloc(16)), undefined]),
);
const tree = fc.anything({ maxDepth: 4, values: [fc.integer(), fc.boolean(), text, fc.constantFrom(null, 0.5)] });

describe('Reader', () => {
  test("reads rhea's scalars", async () => {
    const property = fc.property(fc.array(scalar), (pairs) => {
      const reader = new Reader(encode(types.wrap_list(pairs.map(([typed]) => typed))));
      expect(reader.scalars()).toEqual(pairs.map(([, value]) => value));
      expect(reader.at).toBe(reader.end);
    });
    await fc.assert(property, RUNS);
  });

  test('reads arrays, descriptors, maps and binary values', () => {
    expect(new Reader(encode(types.wrap_array(['a', 'b'], Code.symbol8))).scalars()).toEqual(['a', 'b']);
    for (const descriptor of [0x70, 0x0000_468c_0000_0004, 'amqp:header:list']) {
      expect(new Reader(encode(types.wrap_described(1, descriptor))).descriptor()).toBe(descriptor);
    }
    const reader = new Reader(encode(types.wrap_map({ key: Buffer.from('bytes') })));
    expect([reader.map(), reader.takeText('kex'), reader.takeText('key')]).toEqual([1, false, true]);
    expect(reader.binary().toString()).toBe('bytes');
  });

  test('passes any whole value, and no part of one', async () => {
    const property = fc.property(tree, fc.nat(), fc.constantFrom('skip', 'check'), (value, cut, method) => {
      const bytes = encode(types.wrap_described(value, 0x77));
      const reader = new Reader(bytes);
      reader[method]();
      expect(reader.at).toBe(bytes.length);
      expect(() => new Reader(bytes, 0, cut % bytes.length)[method]()).toThrow(DecodeError);
    });
    await fc.assert(property, RUNS);
  });

  test('what passes check, rhea reads to the same end', async () => {
    const property = fc.property(tree, fc.nat(), fc.nat(255), (value, at, byte) => {
      const bytes = encode(types.wrap(value));
      bytes[at % bytes.length] = byte;
      const reader = new Reader(bytes);
      try {
        reader.check();
      } catch (thrown) {
        return void expect(thrown).toBeInstanceOf(DecodeError);
      }
      const theirs = new types.Reader(bytes);
      theirs.read();
      expect(theirs.position).toBe(reader.at);
    });
    await fc.assert(property, { ...RUNS, numRuns: 3000 });
  });

  test.each([
    ['a huge array of nulls', 'f0000000057fffffff40'],
    ['a list longer than its elements', 'c003014040'],
    ['a map with half an entry', 'c1020140'],
    ['deep nesting', '00'.repeat(100)],
    ['an unknown format code', '57'],
  ])('check refuses %s', (_name, hex) => {
    expect(() => new Reader(Buffer.from(hex, 'hex')).check()).toThrow(DecodeError);
  });
});

describe('Writer', () => {
  const value = fc.oneof(
    fc.tuple(fc.constant('uint'), uint),
    fc.tuple(fc.constant('ubyte'), fc.nat(255)),
    fc.tuple(fc.constant('boolean'), fc.boolean()),
    fc.tuple(fc.constant('string'), text),
    fc.tuple(fc.constant('symbol'), fc.string()),
    fc.constant(['null', null]),
  );

  test('rhea reads its pieces, which survive every move to a new slab', async () => {
    const property = fc.property(fc.array(fc.array(value)), fc.integer({ min: 1, max: 300 }), (lists, slabBytes) => {
      const writer = new Writer(slabBytes);
      const pieces = lists.map((values) => {
        writer.descriptor(0x77);
        const list = writer.open(Code.list32);
        for (const [method, argument] of values) writer[method](argument);
        writer.close(list, values.length);
        return writer.take();
      });
      for (const piece of pieces) new Reader(piece).check();
      expect(pieces.map(decode)).toEqual(lists.map((values) => values.map(([, argument]) => argument)));
    });
    await fc.assert(property, { ...RUNS, numRuns: 200 });
  });

  test('copies raw bytes from any view', async () => {
    const property = fc.property(fc.uint8Array({ maxLength: 400, size: 'max' }), fc.nat(20), (bytes, skipped) => {
      const from = Math.min(skipped, bytes.length);
      const writer = new Writer(64);
      writer.binaryHeader(bytes.length - from);
      writer.raw(bytes.subarray(from));
      expect(decode(writer.take())).toEqual(Buffer.from(bytes.subarray(from)));
    });
    await fc.assert(property, RUNS);
  });
});

test('a string that is written again reads the same, across slabs and their reuse', async () => {
  const steps = fc.array(
    fc.constantFrom('a'.repeat(40), 'b'.repeat(40), '東京'.repeat(60), 'short', '', 'take', 'reuse'),
  );
  const property = fc.property(steps, (words) => {
    const writer = new Writer(200);
    let written = [];
    for (const word of [...words, 'take']) {
      if (word === 'take') {
        const reader = new Reader(writer.take());
        expect(written.map(() => reader.text())).toEqual(written);
      } else if (word === 'reuse') writer.reuse();
      else writer.string(word);
      written = word === 'take' || word === 'reuse' ? [] : [...written, word];
    }
  });
  await fc.assert(property, RUNS);
});
