import * as fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, test } from 'vitest';
import { checksumOf, originalBody, pack } from '../../libs/body/index.js';
import { Writer } from '../../libs/encoding/index.js';
import { appendStoredHead, fieldOf, readEnvelope, writeHead } from '../../libs/message/index.js';
import { Refusal } from '../../libs/swim/index.js';

const { encode, decode, data_section: data, data_sections: sections, sequence_section: sequence } = rhea.message;
const HOP = { ttlMs: 7, firstAcquirer: true, deliveryCount: 2, stamps: 'RJ_EEMS_IN:1', turns: [] };
const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 1, numRuns });
const rewrite = (envelope, hop = {}) =>
  Buffer.concat([writeHead(new Writer(), envelope, { ...HOP, ...hop }), envelope.body]);
const read = (message, writer = 'participant') => readEnvelope(encode({ body: 'text', ...message }), writer);

const text = fc.oneof(fc.string({ unit: 'grapheme', minLength: 1 }), fc.string({ minLength: 250, maxLength: 300 }));
const bytes = fc.uint8Array({ maxLength: 400, size: 'max' }).map((each) => Buffer.from(each));
const time = fc.integer({ min: 1, max: 2 ** 42 }).map((ms) => new Date(ms));
const scalar = fc.oneof(text, bytes, time, fc.integer(), fc.boolean(), fc.constant(1.5));
const entries = (prefix, value) =>
  fc.dictionary(
    fc.stringMatching(/^[a-z]{1,9}$/).map((key) => prefix + key),
    value,
    { maxKeys: 4 },
  );
const message = fc.record(
  {
    durable: fc.boolean(),
    priority: fc.nat(255),
    ttl: fc.nat(2 ** 32 - 1),
    delivery_annotations: entries('x-', scalar),
    message_annotations: entries('x-', fc.oneof(scalar, fc.array(text, { maxLength: 2 }))),
    message_id: fc.oneof(text, fc.nat()),
    subject: text,
    reply_to: text,
    correlation_id: text,
    absolute_expiry_time: time,
    group_sequence: fc.nat(),
    application_properties: fc
      .tuple(
        entries('a', scalar),
        fc.record(
          { APAC_SOURCE: fc.constant('RJ_JAL'), APAC_TIMESTAMP: text, APAC_RECIPIENT_LIST: text },
          { requiredKeys: [] },
        ),
        entries('z', scalar),
      )
      .map((parts) => Object.assign({}, ...parts)),
    body: fc.oneof(
      text,
      bytes.map(data),
      fc.array(bytes, { minLength: 2, maxLength: 3 }).map(sections),
      fc.array(text).map(sequence),
    ),
    footer: entries('x-', text),
  },
  { requiredKeys: ['body'] },
);

describe('against rhea', () => {
  test('the envelope has what rhea wrote', async () => {
    await check(500, message, (sent) => {
      const envelope = read(sent);
      const { APAC_SOURCE: source, APAC_RECIPIENT_LIST: recipientList, ...others } = sent.application_properties ?? {};
      expect(envelope).toMatchObject({
        durable: sent.durable ?? false,
        priority: sent.priority && Math.min(sent.priority, 9),
        ttlMs: sent.ttl || undefined,
        absoluteExpiry: sent.absolute_expiry_time?.getTime(),
        source,
        recipientList,
      });
      expect(envelope.property('subject') ?? undefined).toBe(sent.subject);
      for (const [key, value] of Object.entries(others))
        if (typeof value === 'string') expect(fieldOf(envelope, key)).toBe(value);
    });
  });

  test('rhea reads back all that was sent, but for what a hop changes', async () => {
    await check(500, message, (sent) => {
      const envelope = read(sent);
      if (envelope.idKey === undefined) envelope.addId('added');
      envelope.addEntry('ADDED', 'entry');
      const { delivery_annotations: _, ...expected } = decode(encode(sent));
      expect({ ...decode(rewrite(envelope, { notes: { 'x-opt-note': 'n' } })) }).toEqual({
        ...expected,
        durable: sent.durable ?? false,
        priority: Math.min(sent.priority ?? 4, 9),
        ttl: 7,
        first_acquirer: true,
        delivery_count: 2,
        message_id: sent.message_id ?? 'added',
        message_annotations: { ...expected.message_annotations, 'x-opt-note': 'n' },
        application_properties: { ...expected.application_properties, ADDED: 'entry', APAC_TIMESTAMP: HOP.stamps },
      });
    });
  });

  test('damaged input is refused, or else can be written and read again', async () => {
    const byte = fc.oneof(
      fc.nat(255),
      fc.constantFrom(0x00, 0x40, 0x45, 0x53, 0x70, 0x73, 0x74, 0x77, 0xb1, 0xd0, 0xd1, 0xf0),
    );
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(byte, { maxLength: 1 })), {
      minLength: 1,
      maxLength: 3,
    });
    const counts = { refused: 0, taken: 0 };
    await check(
      1000,
      message,
      fc.array(edits, { minLength: 10, maxLength: 10 }),
      fc.constantFrom('participant', 'node'),
      (sent, variants, writer) => {
        const sound = rewrite(read(sent), {
          destinations: 'RJ_JAL.OUT',
          turns: [1],
          packing: { size: 9, checksum: 9 },
        });
        for (const variant of variants) {
          const input = [...sound];
          for (const [at, removed, added] of variant) input.splice(at % input.length, removed, ...added);
          let envelope;
          try {
            envelope = readEnvelope(Buffer.from(input), writer);
          } catch (error) {
            if (!(error instanceof Refusal)) throw error;
            counts.refused++;
            continue;
          }
          counts.taken++;
          for (const name of ['subject', 'JMSMessageID', 'JMSCorrelationID', 'group_sequence', 'absent', 'é'])
            fieldOf(envelope, name);
          originalBody(envelope);
          if (envelope.idKey === undefined) envelope.addId('added');
          readEnvelope(rewrite(envelope, { notes: { 'x-opt-note': 'n' } }), 'node');
          const stored = new Writer();
          appendStoredHead(stored, envelope);
          const again = readEnvelope(Buffer.concat([stored.take(), envelope.body]), 'node');
          const essence = ({ idKey, source, recipientList, ttlMs, turns, packing }) => [
            idKey,
            source,
            recipientList,
            ttlMs,
            turns,
            packing,
          ];
          expect(essence(again)).toEqual(essence(envelope));
          expect(checksumOf(again)).toBe(checksumOf(envelope));
        }
      },
    );
    expect(Math.min(counts.refused, counts.taken)).toBeGreaterThan(1000);
  });
});

test('a footer passes with the body, whether it follows it or, as rhea writes it, goes before', () => {
  const { bytes, body } = read({});
  const footer = Buffer.from('005378c10702a10161a10162', 'hex');
  for (const sent of [Buffer.concat([bytes, footer]), encode({ body: 'text', footer: { a: 'b' } })]) {
    expect(decode(rewrite(readEnvelope(sent, 'participant')))).toMatchObject({ body: 'text', footer: { a: 'b' } });
  }
  expect(() => readEnvelope(Buffer.concat([bytes, footer, body]), 'participant')).toThrow('out of order');
});

describe('what a participant cannot do', () => {
  test("set a neighbour's annotations", () => {
    const forged = rewrite(read({}), {
      destinations: 'WS_CAAS.OUT',
      topic: 'a.b',
      turns: [3],
      packing: { size: 1, checksum: 2 },
    });
    expect(readEnvelope(forged, 'node')).toMatchObject({ destinations: 'WS_CAAS.OUT', topic: 'a.b', turns: [3] });
    const unset = { destinations: undefined, topic: undefined, turns: [], packing: undefined };
    expect(readEnvelope(forged, 'participant')).toMatchObject(unset);
  });

  test('give a second source, in another case or behind the body', () => {
    const source = { application_properties: { APAC_SOURCE: 'WS_CAAS' } };
    expect(() => read({ application_properties: { APAC_SOURCE: 'RJ_JAL', apac_source: 'WS_CAAS' } })).toThrow(
      'given twice',
    );
    const { bytes, propertiesEnd, headBytes } = read(source);
    const hidden = Buffer.concat([encode({ body: 'text' }), bytes.subarray(propertiesEnd, headBytes)]);
    expect(() => readEnvelope(hidden, 'participant')).toThrow('repeated or out of order');
  });

  test('send a head of more than 64 KiB', () => {
    expect(() => read({ subject: 'x'.repeat(65_536) })).toThrow('more than 65536 bytes');
  });
});

test('a source as people type it is written in its one spelling, and a list may be a list', () => {
  const envelope = read({ application_properties: { apac_source: ' rj_jal ', APAC_RECIPIENT_LIST: ['A_A', 'B_B'] } });
  expect(envelope).toMatchObject({ source: 'RJ_JAL', recipientList: 'A_A,B_B' });
  expect(decode(rewrite(envelope)).application_properties).toEqual({
    APAC_SOURCE: 'RJ_JAL',
    APAC_RECIPIENT_LIST: ['A_A', 'B_B'],
    APAC_TIMESTAMP: HOP.stamps,
  });
});

describe('packing', () => {
  const packed = (body) => {
    const envelope = read({ body });
    const original = envelope.body;
    pack(envelope);
    return { original, envelope: readEnvelope(rewrite(envelope, { packing: envelope.packing }), 'node') };
  };

  test('a large body crosses packed, and is restored to the byte', async () => {
    await check(50, text, fc.integer({ min: 4096, max: 200_000 }), (pattern, size) => {
      const { original, envelope } = packed(data(Buffer.alloc(size, pattern)));
      expect(envelope.body.length).toBeLessThan(size / 2);
      expect(originalBody(envelope).equals(original)).toBe(true);
    });
  });

  test('a small body is left alone', () => expect(packed('x'.repeat(4000)).envelope.packing).toBeUndefined());

  test.each([{ size: 100 }, { checksum: 1 }])('a packed body that belies %j gives nothing', (claim) => {
    const { envelope } = packed('x'.repeat(100_000));
    Object.assign(envelope.packing, claim);
    expect(originalBody(envelope)).toBeUndefined();
  });
});
