import { expect, test } from 'vitest';
import { answer, connect, crash, KEPT, numbers, publish, Scripted, startModule, textsOf, until } from './cabin.js';

test('each QoS arrives in order, at the lower of the two, between both versions [MQTT-3.8.4-8]', async () => {
  const node = await startModule();
  for (const [from, to] of [
    [5, 4],
    [4, 5],
  ]) {
    const oven = await connect(node, 'AC_OVEN', { protocolVersion: from });
    for (const [sent, wanted] of [
      [0, 2],
      [1, 0],
      [1, 1],
      [2, 1],
      [2, 2],
    ]) {
      const seat = await connect(node, 'AC_SEAT', {
        protocolVersion: to,
        clientId: `s${to}${sent}${wanted}`,
        clean: false,
      });
      const topic = `v1/data/${from}/${sent}/${wanted}`;
      await seat.listen(topic, { qos: wanted });
      await Promise.all(numbers(1500).map((n) => oven.send(topic, n, { qos: sent })));
      const got = await seat.take(1500);
      expect(textsOf(got)).toEqual(numbers(1500));
      expect(new Set(got.map(({ qos }) => qos))).toEqual(new Set([Math.min(sent, wanted)]));
    }
  }
});

test('refusals keep their place among acknowledgements, and say why [MQTT-4.6.0-2]', async () => {
  const oven = await Scripted.connect(await startModule(), 'AC_OVEN');
  const cases = [
    [publish('v1/a', 'x'), 0],
    [publish('elsewhere', 'x'), 0x87],
    [publish('v1/+', 'x'), 0x90],
    [publish('v1/a*b', 'x'), 0x90],
    [publish('v1/*', 'x'), 0x90],
    [publish('$SYS/a', 'x'), 0x90],
    [publish('v1/a', Buffer.of(0xff), { properties: { payloadFormatIndicator: true } }), 0x99],
    [publish('v1/a', 'x', { properties: { userProperties: { apac_source: 'AC_SEAT' } } }), 0x87],
    [publish('v1/a', 'x', { properties: { userProperties: { APAC_SOURCE: ['AC_OVEN', 'AC_SEAT'] } } }), 0x87],
    [publish('v1/command/AC_OVEN/a', 'x', { retain: true }), 0x83],
    [publish('elsewhere', 'x', { qos: 2 }), 0x87],
    [publish('v1/a', 'x'), 0],
  ];
  oven.send(...cases.map(([packet], n) => ({ ...packet, messageId: n + 1 })));
  const answers = await oven.take(cases.length);
  expect(answers.map((each) => [each.messageId, each.reasonCode])).toEqual(cases.map(([, code], n) => [n + 1, code]));
  expect(answers[1].properties.reasonString).toBe('AC_OVEN may not publish to the topic "elsewhere"');
});

test('where there is no negative acknowledgement, a refusal ends the connection: 3.1.1 [MQTT-3.3.5-2]', async () => {
  const node = await startModule();
  const old = await Scripted.connect(node, 'AC_OVEN', { protocolVersion: 4 });
  old.send(publish('v1/a', 'x'), publish('elsewhere', 'x', { messageId: 2 }), publish('v1/a', 'x', { messageId: 3 }));
  await old.closed();
  expect(old.arrived).toMatchObject([{ cmd: 'puback', messageId: 1 }]);
  const oven = await Scripted.connect(node, 'AC_OVEN');
  expect(await oven.ask(publish('elsewhere', 'x', { qos: 0 }))).toMatchObject({ cmd: 'disconnect', reasonCode: 0x87 });
});

test('user properties keep their order, repeats and empty values, also in a will [MQTT-3.3.2-18]', async () => {
  const node = await startModule();
  const pairs = (list) =>
    list.flatMap((pair) => [0x26, ...pair.flatMap((text) => [0, text.length, ...Buffer.from(text)])]);
  const own = pairs([
    ['a', ''],
    ['b', '1'],
    ['a', '2'],
    ['1', 'x'],
  ]);
  const topic = [0, 4, ...Buffer.from('v1/a')];
  const packet = (first, body) => [first, body.length, ...body];
  const seat = await Scripted.connect(node, 'AC_SEAT');
  await seat.subscribe('v1/a', { qos: 0 });
  seat.bytes = [];
  const oven = await Scripted.open(node, 'AC_OVEN');
  const head = [0, 4, ...Buffer.from('MQTT'), 5, 0b110, 0, 0, 0, 0, 0];
  oven.send(packet(0x10, [...head, own.length, ...own, ...topic, 0, 0]), packet(0x30, [...topic, own.length, ...own]));
  oven.socket.end();
  await seat.take(2);
  const all = [...own, ...pairs([['APAC_SOURCE', 'AC_OVEN']])];
  const expected = packet(0x30, [...topic, all.length, ...all]);
  expect([...Buffer.concat(seat.bytes)]).toEqual([...expected, ...expected]);
});

test('the other properties arrive unchanged, and a payload may be empty or large (§3.3.2.3)', async () => {
  const node = await startModule();
  const [oven, seat] = [await connect(node, 'AC_OVEN'), await connect(node, 'AC_SEAT')];
  await seat.listen('v1/#');
  const properties = {
    payloadFormatIndicator: true,
    contentType: 'text/日本語',
    responseTopic: 'no.slash',
    correlationData: Buffer.of(0, 255),
    messageExpiryInterval: 400 * 86_400,
  };
  await oven.send('v1//csmim.obj/é.1/', '\ufeff暖', { properties });
  const got = await seat.next();
  expect(got).toMatchObject({ topic: 'v1//csmim.obj/é.1/', payload: Buffer.from('\ufeff暖') });
  expect(got.properties).toMatchObject({ ...properties, messageExpiryInterval: expect.closeTo(400 * 86_400, -2) });
  for (const payload of [Buffer.alloc(0), Buffer.alloc(3 << 20, 'cabin')]) {
    await oven.send('v1/a', payload);
    expect((await seat.next()).payload.equals(payload)).toBe(true);
  }
});

test('an expired message is not delivered, and a command expires unasked [MQTT-3.3.2-5]', async () => {
  const node = await startModule();
  const away = await Scripted.connect(node, 'AC_SEAT', KEPT);
  await away.subscribe('v1/#');
  await away.disconnect();
  const oven = await connect(node, 'AC_OVEN');
  await oven.send('v1/a', 'brief', { properties: { messageExpiryInterval: 1 } });
  await oven.send('v1/a', 'lasting', { properties: { messageExpiryInterval: 100 } });
  await node.waitForMetric('dropped_total', 'expired', 1);
  await oven.send('v1/command/AC_OVEN/airline/seat/move', 'command');
  const got = await (await Scripted.connect(node, 'AC_SEAT', KEPT)).drain();
  expect(textsOf(got)).toEqual(['lasting', 'command']);
  expect(got[0].properties.messageExpiryInterval).toBeLessThan(100); // [MQTT-3.3.2-6]
  expect(got[1].properties.messageExpiryInterval).toBeLessThanOrEqual(10);
  expect(await node.metric('dead_letters_total')).toBe(0);
});

test('topic aliases work both ways (§3.3.2.3.4)', async () => {
  const node = await startModule();
  const seat = await Scripted.connect(node, 'AC_SEAT', { properties: { topicAliasMaximum: 1 } });
  await seat.subscribe('v1/#');
  const oven = await Scripted.connect(node, 'AC_OVEN');
  for (const topic of ['v1/a', '', 'v1/b', '']) await oven.ask(publish(topic, 'x', { properties: { topicAlias: 9 } }));
  const got = (await seat.take(4)).map(({ topic, properties }) => [topic, properties.topicAlias]);
  expect(got).toEqual([
    ['v1/a', 1],
    ['', 1],
    ['v1/b', undefined],
    ['v1/b', undefined],
  ]);
});

test("a client's receive maximum and packet size are kept to [MQTT-3.3.4-9] [MQTT-3.1.2-25]", async () => {
  const node = await startModule();
  const seat = await Scripted.connect(node, 'AC_SEAT', { properties: { receiveMaximum: 2, maximumPacketSize: 100 } });
  await seat.subscribe('v1/#');
  const oven = await connect(node, 'AC_OVEN');
  for (const payload of ['0', 'x'.repeat(100), '1', '2', '3']) await oven.send('v1/a', payload);
  const first = await seat.drain();
  expect(textsOf(first)).toEqual(['0', '1']);
  seat.send(answer('puback', first[0].messageId));
  expect(textsOf(await seat.drain())).toEqual(['2']);
  await node.waitForMetric('dead_letters_total', 'too-large', 1);
});

test('retained values are replaced, deleted, replayed as asked, and outlive a crash (§3.3.1.3)', async () => {
  const node = await startModule();
  const oven = await connect(node, 'AC_OVEN');
  for (const [topic, payload] of [
    ['v1/a', 'old'],
    ['v1/a', 'new'],
    ['v1/b', 'gone'],
    ['v1/b', ''],
  ]) {
    await oven.send(topic, payload, { retain: true });
  }
  await crash(node);
  const seat = await Scripted.connect(node, 'AC_SEAT');
  const replayed = async (topic, rh) => {
    await seat.subscribe(topic, { rh });
    return (await seat.drain()).map(({ payload, retain }) => [String(payload), retain]);
  };
  expect(await replayed('v1/#', 2)).toEqual([]);
  expect(await replayed('v1/#', 1)).toEqual([]);
  expect(await replayed('v1/#', 0)).toEqual([['new', true]]);
  expect(await replayed('v1/+', 1)).toEqual([['new', true]]);

  await seat.subscribe('v1/kept', { rap: true });
  const crew = await connect(node, 'AC_CREW');
  for (const topic of ['v1/c', 'v1/kept']) await crew.send(topic, 'live', { retain: true });
  expect((await seat.take(2)).map(({ retain }) => retain)).toEqual([false, true]); // [MQTT-3.3.1-12] [MQTT-3.3.1-13]

  crew.subscribe('v1/a');
  crew.unsubscribe('v1/a');
  expect(await crew.texts(1)).toEqual(['new']);
});

test('a full store holds publishers back, while their acknowledgements still make room', async () => {
  const node = await startModule({ limits: { storeSize: '1MiB' } });
  const oven = await Scripted.connect(node, 'AC_OVEN', { protocolVersion: 4 });
  await oven.subscribe('v1/#');
  oven.send(...numbers(30).map((n) => publish('v1/a', n.padEnd(50_000), { messageId: +n + 1 })));
  await node.waitForLog(/limits.storeSize/);
  const got = [];
  for (let count = 0; count < 60; count++) {
    const packet = await oven.next();
    if (packet.cmd !== 'publish') continue;
    got.push(String(packet.payload).trim());
    oven.send(answer('puback', packet.messageId));
  }
  expect(got).toEqual(numbers(30));
});

test("a participant's rate slows it and refuses nothing, and its connections are counted", async () => {
  const node = await startModule({ limits: { perParticipant: { perSecond: 100, connections: 1 } } });
  const oven = await Scripted.connect(node, 'AC_OVEN');
  oven.send(...numbers(250).map((n) => publish('v1/a', n, { messageId: +n + 1 })));
  expect((await oven.take(250)).map(({ reasonCode }) => reasonCode)).toEqual(Array(250).fill(0));
  expect((await Scripted.connect(node, 'AC_OVEN', { clientId: 'second' })).connack.reasonCode).toBe(0x97);
  expect((await Scripted.connect(node, 'AC_OVEN')).connack.reasonCode).toBe(0);
  await until(() => oven.isClosed, 'the first connection is taken over');
});

test.each([
  ['says DISCONNECT', (oven) => oven.disconnect(), []],
  ['just ends its socket', (oven) => oven.socket.end(), ['will']],
])('QoS 0 messages that wait for the rate are still taken when their client %s', async (_, leave, wills) => {
  const node = await startModule({ limits: { perParticipant: { perSecond: 50 } } });
  const seat = await connect(node, 'AC_SEAT');
  await seat.listen('v1/a');
  const oven = await Scripted.connect(node, 'AC_OVEN', { will: { topic: 'v1/a', payload: 'will' } });
  oven.send(...numbers(150).map((n) => publish('v1/a', n, { qos: 0 })));
  await leave(oven);
  expect(await seat.texts(150 + wills.length)).toEqual([...numbers(150), ...wills]);
  await seat.send('v1/a', 'last');
  expect(await seat.texts(1)).toEqual(['last']);
});

test('a takeover ends that wait: what is beyond the rate is refused, and a DISCONNECT has still dropped the will', async () => {
  const node = await startModule({ limits: { perParticipant: { perSecond: 2 } } });
  const seat = await Scripted.connect(node, 'AC_SEAT');
  await seat.subscribe('v1/will');
  const oven = await Scripted.connect(node, 'AC_OVEN', { will: { topic: 'v1/will', payload: 'will' } });
  oven.send(...numbers(500).map((n) => publish('v1/a', n, { qos: 0 })));
  await oven.disconnect();
  expect((await Scripted.connect(node, 'AC_OVEN')).connack.reasonCode).toBe(0);
  await node.waitForLog({ msg: 'message refused', cause: '2 messages a second' });
  expect([await seat.drain(), await node.metric('refused_total')]).toEqual([[], 1]);
});

test('a client that leaves while its own backlog fills the store does not keep it full', async () => {
  const node = await startModule({ limits: { storeSize: '1MiB' } });
  const oven = await Scripted.connect(node, 'AC_OVEN');
  await oven.subscribe('v1/#');
  oven.send(...numbers(30).map((n) => publish('v1/a', n.padEnd(50_000), { messageId: +n + 1 })));
  await node.waitForMetric('store_has_room', undefined, 0);
  oven.socket.end();
  await node.waitForMetric('store_has_room', undefined, 1);
  expect(await node.metric('subscriptions')).toBe(0);
});
