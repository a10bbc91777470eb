import { expect, test } from 'vitest';
import { answer, connect, crash, GRANTS, KEPT, numbers, publish, Scripted, startModule, textsOf } from './cabin.js';

test('wildcards match as §4.7 says, and never a topic that starts with $ [MQTT-4.7.2-1]', async () => {
  const node = await startModule({ participants: { AC_OVEN: { publish: ['#'] }, AC_SEAT: GRANTS } });
  const oven = await node.connect('AC_OVEN');
  const topics = ['sport', 'sport/', 'sport/a.b', 'sport/a/b', '/finance', '$app/a'];
  const cases = {
    '#': topics.slice(0, 5),
    'sport/#': topics.slice(0, 4),
    'sport/+': ['sport/', 'sport/a.b'],
    '+/+': ['sport/', 'sport/a.b', '/finance'],
    '+': ['sport'],
    '$app/#': ['$app/a'],
  };
  for (const [filter, expected] of Object.entries(cases)) {
    const seat = await Scripted.connect(node, 'AC_SEAT');
    await seat.subscribe(filter);
    for (const topic of topics) await oven.send(topic, { body: 'x' });
    expect((await seat.drain()).map(({ topic }) => topic)).toEqual(expected);
  }
});

test('each filter of a SUBSCRIBE gets its own answer (§3.9.3)', async () => {
  const node = await startModule({ participants: { AC_SEAT: { subscribe: ['v1/#'] } } });
  const refused = ['v1/#/a', 'v1/a+', 'v1/a#', 'v1/*', '', '$share/a', '$share/+/v1', 'AC_SEAT.OUT', 'v1/\0'];
  const subscriptions = ['v1/a', '$share/g/v1/a', '#', ...refused].map((topic) => ({ topic, qos: 2 }));
  const granted = async (protocolVersion) => {
    const seat = await Scripted.connect(node, 'AC_SEAT', { protocolVersion });
    return (await seat.ask({ cmd: 'subscribe', messageId: 1, subscriptions })).granted;
  };
  expect(await granted(5)).toEqual([2, 1, 0x87, ...refused.map(() => 0x8f)]);
  expect(await granted(4)).toEqual([2, 1, 0x80, ...refused.map(() => 0x80)]);
});

test('overlapping filters give one message, with the highest QoS and every identifier (§3.3.4)', async () => {
  const node = await startModule();
  const seat = await Scripted.connect(node, 'AC_SEAT');
  await seat.subscribe('v1/#', { qos: 0 }, { subscriptionIdentifier: 7 });
  await seat.subscribe('v1/+', { qos: 1 }, { subscriptionIdentifier: 268_435_455 });
  const oven = await connect(node, 'AC_OVEN');
  await oven.send('v1/a', 'x');
  const [got, ...more] = await seat.drain();
  expect([got.qos, got.properties.subscriptionIdentifier.toSorted(), more]).toEqual([1, [268_435_455, 7], []]);

  const unsuback = await seat.ask({ cmd: 'unsubscribe', messageId: 2, unsubscriptions: ['v1/+', 'v1/a'] });
  expect(unsuback.granted).toEqual([0, 0x11]);
  await oven.send('v1/a', 'x');
  expect(await seat.drain()).toMatchObject([{ qos: 0, properties: { subscriptionIdentifier: 7 } }]);
});

test("no-local leaves out a session's own messages, and not its participant's other ones [MQTT-3.8.3-3]", async () => {
  const node = await startModule();
  const [first, second] = [await connect(node, 'AC_OVEN'), await connect(node, 'AC_OVEN')];
  await first.listen('v1/#', { nl: true });
  await first.send('v1/a', 'own');
  await second.send('v1/a', 'other');
  expect(await first.texts(1)).toEqual(['other']);
});

test("a no-local filter lends neither its QoS nor its identifier to a session's own message", async () => {
  const node = await startModule();
  const oven = await Scripted.connect(node, 'AC_OVEN');
  await oven.subscribe('v1/#', { nl: true }, { subscriptionIdentifier: 1 });
  await oven.subscribe('v1/a', { qos: 0 }, { subscriptionIdentifier: 2 });
  oven.send({ cmd: 'publish', topic: 'v1/a', payload: 'own', qos: 1, messageId: 1 });
  expect((await oven.drain()).filter(({ cmd }) => cmd === 'publish')).toMatchObject([
    { qos: 0, properties: { subscriptionIdentifier: 2 } },
  ]);
  await (await connect(node, 'AC_OVEN')).send('v1/a', 'other');
  expect(await oven.next()).toMatchObject({
    qos: 1,
    properties: { subscriptionIdentifier: expect.arrayContaining([1, 2]) },
  });
});

test("a share group divides its messages, takes back a lost member's, and is its participant's own (§4.8.2)", async () => {
  const node = await startModule();
  const member = async (name, clientId) => {
    const client = await Scripted.connect(node, name, { clientId });
    await client.subscribe('$share/g/v1/#');
    return client;
  };
  const [one, two, other] = [await member('AC_SEAT', '1'), await member('AC_SEAT', '2'), await member('AC_CREW', '3')];
  const oven = await connect(node, 'AC_OVEN');
  for (const n of numbers(10)) await oven.send('v1/a', n);
  const [ofOne, ofTwo] = [await one.drain(), await two.drain()];
  expect([ofOne.length, ofTwo.length]).toEqual([5, 5]);
  expect(textsOf(await other.drain())).toEqual(numbers(10));
  one.send(answer('puback', ofOne[0].messageId));
  await one.disconnect();
  expect(textsOf(await two.drain())).toEqual(textsOf(ofOne.slice(1)));

  await two.ask({ cmd: 'unsubscribe', messageId: 2, unsubscriptions: ['$share/g/v1/#'] });
  await oven.send('v1/a', 'after the last has left');
  expect(await two.subscribe('$share/g/v1/#')).toBe(1);
  await oven.send('v1/a', 'new');
  expect(textsOf(await two.drain())).toEqual(['new']);
});

test('a share group keeps messages for a member that is away, through a crash', async () => {
  const node = await startModule();
  await (await Scripted.connect(node, 'AC_SEAT', KEPT)).subscribe('$share/g/v1/#');
  await (await Scripted.connect(node, 'AC_CREW')).subscribe('$share/g/v1/#');
  await crash(node);
  await (await Scripted.connect(node, 'AC_OVEN')).ask(publish('v1/a', 'kept'));
  expect(textsOf(await (await Scripted.connect(node, 'AC_SEAT', KEPT)).drain())).toEqual(['kept']);
  const crew = await Scripted.connect(node, 'AC_CREW');
  await crew.subscribe('$share/g/v1/#');
  expect(await crew.drain()).toEqual([]);
});

test('a subscriber that stops reading costs little memory, slows nobody, and loses nothing', async () => {
  const node = await startModule();
  const seat = await Scripted.connect(node, 'AC_SEAT');
  await seat.subscribe('v1/#', { qos: 0 });
  seat.socket.pause();
  const oven = await connect(node, 'AC_OVEN');
  for (const n of numbers(300)) await oven.send('v1/a', n.padEnd(200_000));
  // What the socket has not taken is still in the queue, whose bodies are on disk.
  expect(await node.metric('delivered_total')).toBeLessThan(100);
  seat.socket.resume();
  expect(textsOf(await seat.take(300)).map((text) => text.trim())).toEqual(numbers(300));
});

test('a session that is not kept ends when its queue is full, and is told so', async () => {
  const node = await startModule({ limits: { queueMessages: 10 } });
  const seat = await Scripted.connect(node, 'AC_SEAT', { properties: { receiveMaximum: 1 } });
  await seat.subscribe('v1/#');
  const oven = await connect(node, 'AC_OVEN');
  for (const n of numbers(20)) await oven.send('v1/a', n);
  await seat.closed();
  expect(seat.arrived).toMatchObject([{ cmd: 'publish' }, { cmd: 'disconnect', reasonCode: 0x97 }]);
});
