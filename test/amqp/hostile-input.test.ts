import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ACCEPTED } from '../../libs/amqp/index.js';
import {
  AMQP_HEADER,
  attachFields,
  EMPTY,
  frame,
  rawFrame,
  recorder,
  SASL_HEADER,
  ScriptedPeer,
  source,
  state,
  transfer,
  types,
  WINDOWS,
} from './scripted-peer.js';

const SEED = 20_270_102;
const filter = {
  selector: types.wrap_described('a = 1', 0x0000_468c_0000_0004),
  map: types.wrap_described({ a: [1] }, 0x174),
};
const error = { condition: 'amqp:not-found', description: 'gone' };
const LONG = Buffer.from(Array.from({ length: 3000 }, (_, i) => i));

const LOGIN = [
  SASL_HEADER,
  frame('sasl_init', { mechanism: 'PLAIN', initial_response: Buffer.from('\0user\0secret') }),
  AMQP_HEADER,
  frame('open', { container_id: 'peer', idle_time_out: 9000, properties: { a: 'b' }, desired_capabilities: ['x'] }),
];
const TRAFFIC = [
  frame('begin', WINDOWS),
  frame('attach', attachFields(0, false, { initial_delivery_count: 0 })),
  frame(
    'attach',
    attachFields(1, true, { source: source({ address: 'q', filter, default_outcome: state('released') }) }),
  ),
  frame('flow', { ...WINDOWS, handle: 1, link_credit: 3, drain: true, echo: true }),
  transfer(0, 0, 'first'),
  rawFrame(EMPTY),
  transfer(0, 1, LONG, { more: true }),
  transfer(0, 1, LONG),
  transfer(0, 2, 'aborted', { aborted: true }),
  frame('disposition', { role: true, first: 0, last: 1, state: state('rejected', { error }) }),
  frame('detach', { handle: 1, closed: true, error }),
  frame('end', { error }),
];
const CONVERSATION = Buffer.concat([...LOGIN, ...TRAFFIC, frame('close')]);

/** Runs an owner that uses its links, and checks what must hold whatever the input. */
function run(chunks, ticksBetween = true) {
  const records = [];
  const accept = (link) => {
    const record = recorder(link);
    record.sendable = () => {
      if (link.sendable) link.send(EMPTY, LONG, 0);
      link.idle();
    };
    records.push(record);
    link.accept(record, { source: { filters: link.source?.filters ?? [] } });
    link.setCredit?.(10);
  };
  const peer = new ScriptedPeer({}, { receiverRequested: accept, senderRequested: accept });
  for (const chunk of chunks) {
    peer.connection.receive(chunk);
    for (const { messages } of records) messages.at(-1)?.delivery.settle(ACCEPTED);
    if (ticksBetween) peer.clock.advance();
  }
  peer.connection.transportClosed();
  peer.read();
  expect(peer.closes).toHaveLength(1);
  expect(peer.closes[0]?.cause).toBeUndefined();
  for (const record of records) expect(record.end).toBeDefined();
  return { peer, records };
}

function split(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(Buffer.from(bytes.subarray(at, at + sizes[chunks.length % sizes.length])));
  }
  return chunks;
}

const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 5000 })), { minLength: 1 });

test('how the stream is split changes nothing', async () => {
  const property = fc.property(sizes, fc.boolean(), (chunkSizes, ticksBetween) => {
    const { peer, records } = run(split(CONVERSATION, chunkSizes), ticksBetween);
    expect(records[0].messages.map(({ bytes }) => bytes.toString('hex'))).toEqual(
      [Buffer.from('first'), Buffer.concat([LONG, LONG])].map((bytes) => bytes.toString('hex')),
    );
    expect(peer.closes).toEqual([undefined]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 200, examples: [[[1], true]] });
});

test('changed bytes are never an error of ours', async () => {
  const parts = [...LOGIN, ...TRAFFIC];
  const byte = fc.oneof(
    fc.nat(255),
    fc.constantFrom(0, 0x40, 0x41, 0x43, 0x45, 0x53, 0x56, 0xa0, 0xa3, 0xc1, 0xe0, 0xff),
  );
  const changes = fc.array(fc.tuple(fc.nat(parts.length - 1), fc.nat(180), byte), { minLength: 1, maxLength: 3 });
  const property = fc.property(changes, (list) => {
    const chunks = parts.map((part) => Buffer.from(part));
    for (const [index, at, value] of list) chunks[index][at % chunks[index].length] = value;
    run(chunks);
  });
  await fc.assert(property, { seed: SEED, numRuns: 3000 });
});

test('nor are valid frames in any order', async () => {
  const property = fc.property(fc.nat(4), fc.array(fc.constantFrom(...TRAFFIC), { maxLength: 30 }), (count, parts) => {
    run([...LOGIN, ...TRAFFIC.slice(0, count), ...parts]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 500 });
});

test('nor performatives with fields of any type', async () => {
  const values = [fc.nat(3), fc.integer(), fc.boolean(), fc.string(), fc.constantFrom(null, 0.5, 2 ** 40, EMPTY)];
  const value = fc.oneof(...values, fc.anything({ maxDepth: 2, values }));
  const property = fc.property(
    fc.integer({ min: 0x10, max: 0x18 }),
    fc.array(value, { maxLength: 14 }),
    (code, fields) => {
      const writer = new types.Writer();
      writer.write(types.wrap_described(fields, code));
      run([...LOGIN, ...TRAFFIC.slice(0, 4), rawFrame(writer.toBuffer())]);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 1000 });
});

test('nor random bytes at any stage', async () => {
  const parts = [...LOGIN, ...TRAFFIC];
  const property = fc.property(
    fc.nat(parts.length),
    fc.uint8Array({ maxLength: 200 }),
    fc.boolean(),
    (count, noise, isFramed) => {
      run([...parts.slice(0, count), isFramed ? rawFrame(noise) : Buffer.from(noise)]);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 500 });
});

test('a map that inherits from binary data is not taken for it', () => {
  const response = types.Map32([types.wrap_string('__proto__'), types.wrap_binary(Buffer.from('\0user\0secret'))]);
  const writer = new types.Writer();
  writer.write(types.described(types.wrap_ulong(0x41), types.List32([types.wrap_symbol('PLAIN'), response])));
  const init = rawFrame(writer.toBuffer());
  init[5] = 1;
  expect(run([SASL_HEADER, init]).peer.closes[0].description).toBe('initial-response must be binary');
});
