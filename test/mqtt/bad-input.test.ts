import * as fc from 'fast-check';
import { generate } from 'mqtt-packet';
import { expect, test } from 'vitest';
import { Framer } from '../../dist/libs/mqtt/framer.js';
import { answer, connect, KEPT, numbers, publish, Scripted, startModule } from './cabin.js';

const bytesOf = (packet) => generate(packet, { protocolVersion: 5 });
const TOPIC = [0, 4, ...Buffer.from('v1/a')];
const withProperties = (...bytes) => [0x30, 7 + bytes.length, ...TOPIC, bytes.length, ...bytes];

test('packets are found wherever the reads are cut', async () => {
  const sizes = fc.array(fc.constantFrom(0, 1, 121, 122, 300, 17_000), { minLength: 1, maxLength: 5 });
  const cuts = fc.array(fc.constantFrom(1, 2, 3, 130, 20_000), { minLength: 1 });
  const property = fc.property(sizes, cuts, (payloadSizes, readSizes) => {
    const packets = payloadSizes.flatMap((size) =>
      [publish('a', Buffer.alloc(size, 0x80)), { cmd: 'pingreq' }].map(bytesOf),
    );
    const stream = Buffer.concat(packets);
    const found = [];
    const framer = new Framer(
      () => {},
      (packet) => found.push(packet.toString('hex')),
    );
    for (let at = 0, n = 0; at < stream.length; at += readSizes[n++ % readSizes.length]) {
      framer.push(stream.subarray(at, at + readSizes[n % readSizes.length]));
    }
    expect(found).toEqual(packets.map((packet) => packet.toString('hex')));
  });
  await fc.assert(property, { seed: 853, numRuns: 200 });
});

test('each breach of the protocol ends its connection with its reason (§4.13)', async () => {
  const node = await startModule();
  const subscribe = (subscription, properties) => ({
    cmd: 'subscribe',
    messageId: 1,
    subscriptions: [subscription],
    properties,
  });
  const cases = {
    'a declared length past the limit, with no body': [0x95, [0x30, 0xff, 0xff, 0xff, 0x7f]],
    'a large SUBSCRIBE': [0x95, [0x82, 0xff, 0xff, 0x7f]],
    'a length of five bytes': [0x81, [0x30, 0x80, 0x80, 0x80, 0x80, 0]],
    'reserved flags [MQTT-2.1.3-1]': [0x81, [0x60, 2, 0, 1]],
    "a server's packet": [0x81, [0xd0, 0]],
    'a second CONNECT [MQTT-3.1.0-2]': [0x82, { cmd: 'connect', protocolVersion: 5, clientId: 'a' }],
    'QoS 3 [MQTT-3.3.1-4]': [0x81, [0x36, 9, ...TOPIC, 0, 1, 0]],
    'identifier zero [MQTT-2.2.1-3]': [0x82, [0x32, 9, ...TOPIC, 0, 0, 0]],
    'a surrogate [MQTT-1.5.4-1]': [0x81, [0x30, 6, 0, 3, 0xed, 0xa0, 0x80, 0]],
    'a null character [MQTT-1.5.4-2]': [0x81, publish('v1/\0', 'x')],
    'no topic': [0x82, publish('', 'x')],
    'alias zero [MQTT-3.3.2-8]': [0x94, withProperties(0x23, 0, 0)],
    'an alias past the maximum [MQTT-3.3.2-9]': [0x94, withProperties(0x23, 1, 1)],
    'an alias that is not set': [0x82, publish('', 'x', { properties: { topicAlias: 1 } })],
    'a repeated property': [0x82, withProperties(1, 0, 1, 0)],
    'a property of CONNECT': [0x81, withProperties(0x21, 0, 1)],
    'a wildcard to respond to [MQTT-3.3.2-14]': [0x82, publish('v1/a', 'x', { properties: { responseTopic: 'a/#' } })],
    'no filter [MQTT-3.8.3-2]': [0x82, [0x82, 3, 0, 1, 0]],
    'nothing to unsubscribe [MQTT-3.10.3-2]': [0x82, [0xa2, 3, 0, 1, 0]],
    'a property that is cut short': [0x81, [0xe0, 4, 0, 2, 0x11, 0]],
    'subscription identifier zero': [0x82, [0x82, 12, 0, 1, 2, 0x0b, 0, ...TOPIC, 0]],
    'shared and no-local [MQTT-3.8.3-4]': [0x82, subscribe({ topic: '$share/g/v1', qos: 0, nl: true })],
    'an expiry only at DISCONNECT': [
      0x82,
      { cmd: 'disconnect', reasonCode: 0, properties: { sessionExpiryInterval: 1 } },
    ],
  };
  for (const [name, [reasonCode, packet]] of Object.entries(cases)) {
    const client = await Scripted.connect(node, 'AC_OVEN');
    expect(await client.ask(packet), name).toMatchObject({ cmd: 'disconnect', reasonCode });
    await client.closed();
  }
  const greedy = await Scripted.connect(node, 'AC_OVEN');
  const { receiveMaximum } = greedy.connack.properties;
  greedy.send(...numbers(receiveMaximum + 1).map((n) => publish('v1/a', '', { qos: 2, messageId: +n + 1 })));
  await greedy.closed();
  expect(greedy.arrived.at(-1)).toMatchObject({ cmd: 'disconnect', reasonCode: 0x93 });
});

test('a client that does not begin with a whole CONNECT is dropped [MQTT-3.1.0-1]', async () => {
  const node = await startModule();
  const openings = [
    [],
    [0x10, 20, 0],
    [0x10, 0xff, 0xff, 0x7f],
    publish('v1/a', 'x'),
    Buffer.from('GET / HTTP/1.1\r\n'),
  ];
  const dropped = openings.map(async (opening) => {
    const client = await Scripted.open(node, 'AC_OVEN');
    expect(await client.ask(opening)).toBeUndefined();
  });
  await Promise.all(dropped);
});

test('mutated conversations harm neither the node nor its other clients', async () => {
  const node = await startModule();
  const [crew, seat] = [await connect(node, 'AC_CREW'), await connect(node, 'AC_SEAT')];
  await seat.listen('#');
  const properties = {
    contentType: 'a/b',
    responseTopic: 'v1/r',
    messageExpiryInterval: 9,
    userProperties: { a: ['1', '2'] },
  };
  const subscriptions = ['v1/+', '$share/g/v1/#'].map((topic) => ({ topic, qos: 2 }));
  const script = [
    { cmd: 'connect', protocolVersion: 5, clientId: 'm', ...KEPT, will: { topic: 'v1/w', payload: 'w', properties } },
    { cmd: 'subscribe', messageId: 1, subscriptions, properties: { subscriptionIdentifier: 300 } },
    publish('v1/a', 'one', { retain: true, properties: { ...properties, topicAlias: 1 } }),
    publish('', 'two', { qos: 2, messageId: 2, properties: { topicAlias: 1 } }),
    ...['pubrel', 'puback', 'pubrec', 'pubcomp'].map((cmd) => answer(cmd, 2)),
    { cmd: 'unsubscribe', messageId: 3, unsubscriptions: ['$share/g/v1/#'] },
    { cmd: 'disconnect', reasonCode: 4, properties: { sessionExpiryInterval: 5 } },
  ];
  const stream = Buffer.concat(script.map(bytesOf));
  const edit = fc.tuple(fc.noBias(fc.nat(stream.length - 1)), fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x80, 0xff)));
  for (const edits of await fc.sample(fc.array(edit, { minLength: 1, maxLength: 3 }), { seed: 853, numRuns: 300 })) {
    const mutated = Buffer.from(stream);
    for (const [at, byte] of edits) mutated[at] = byte;
    const client = await Scripted.open(node, 'AC_OVEN');
    // A mutated version would have the answers read in the wrong one.
    client.socket.removeAllListeners('data').resume().end(mutated);
    await client.closed();
  }
  const heard = new Promise((resolve) => seat.on('message', (topic) => topic === 'v1/last' && resolve(true)));
  await crew.send('v1/last', 'x');
  expect(await heard).toBe(true);
  expect(seat.arrived.length).toBeGreaterThan(50);
  expect([node.findLogs('a connection failed'), node.errors]).toEqual([[], '']);
});
