import rhea from 'rhea';
import { expect, test } from 'vitest';
import { oneEdge } from '../node/one-edge.js';
import { noise, range } from '../node/traffic.js';
import { all, clientOf, texts } from './rig.js';

const TOPIC = 'apac.rj.jcab.met.metar.v1.report';

async function start(config = {}) {
  const edge = await oneEdge(config).start();
  const [jal, jcab] = [await clientOf(edge, 'RJ_JAL'), await clientOf(edge, 'RJ_JCAB')];
  const fill = (count) => Promise.all(range(count).map((number) => jcab.send({ to: 'RJ_JAL', body: `${number}` })));
  return { edge, jal, jcab, fill };
}

test('a loop accepts what its body has finished, and gives back the one at which it breaks', async () => {
  const { jal, fill } = await start();
  await fill(4);
  for await (const { body } of await jal.receive()) if (String(body) === '2') break;
  expect(await texts(await jal.receive(), 2)).toEqual(['2', '3']);
});

test('a signal ends a loop after the message in hand, and closing ends one that waits', async () => {
  const { jal, fill } = await start();
  await fill(3);
  const stop = new AbortController();
  for await (const _ of await jal.receive({ signal: stop.signal })) stop.abort();
  const rest = await jal.receive();
  expect(await texts(rest, 2)).toEqual(['1', '2']);
  const waiting = all(rest);
  await jal.close();
  expect(await waiting).toEqual([]);
  await expect(jal.send({ to: 'RJ_JCAB', body: 'x' })).rejects.toMatchObject({ code: 'closed' });
});

test('different outcomes in one tick each reach the Edge as they were given', async () => {
  const { edge, jal, jcab, fill } = await start();
  const ids = await fill(6);
  const inbox = await jal.receive();
  const held = [];
  for (const _ of range(6)) held.push(await inbox.take());
  for (const [at, outcome] of ['accept', 'reject', 'accept', 'retry', 'reject', 'accept'].entries())
    held[at][outcome]();
  expect(await texts(inbox, 1)).toEqual(['3']);
  const reports = await jcab.reports();
  expect([(await reports.take()).correlationId, (await reports.take()).correlationId]).toEqual([ids[1], ids[4]]);
  await edge.waitForMetric('queue_depth', 'RJ_JAL.OUT', 0);
});

test('5,000 messages go in order past one that is held, and holding too many is an error, not a stall', async () => {
  const { edge, jal, fill } = await start();
  await fill(5003);
  const inbox = await jal.receive({ prefetch: 3 });
  const held = [await inbox.take()];
  expect(await texts(inbox, 5000)).toEqual(range(5000).map((number) => `${number + 1}`));
  held.push(await inbox.take(), await inbox.take());
  await expect(inbox.take()).rejects.toThrow('You hold 3 messages');
  for (const message of held) message.accept();
  await edge.waitForMetric('queue_depth', 'RJ_JAL.OUT', 0);
});

test('a body is never decoded, and one past the limit is refused without harm to those around it', async () => {
  const { edge, jal, jcab } = await start({ limits: { messageSize: '4MiB' } });
  const sends = [noise(1, 3 << 20), noise(2, 5 << 20), 'small'].map((body) => jcab.send({ to: 'RJ_JAL', body }));
  expect((await Promise.allSettled(sends)).map(({ reason }) => reason?.condition)).toEqual([
    undefined,
    'amqp:link:message-size-exceeded',
    undefined,
  ]);
  // An AMQP value that declares an array of 2^31 nulls.
  const array = Buffer.from('005377f0000000057fffffff40', 'hex');
  const head = rhea.message.encode({ message_id: 'array' }).subarray(0, -4);
  const outsider = await edge.connect('RJ_JCAB');
  const link = outsider.connection.open_sender('RJ_JAL.OUT');
  link.once('sendable', () => link.send(Buffer.concat([head, array]), undefined, 0));
  const inbox = await jal.receive();
  expect((await inbox.take()).body.equals(noise(1, 3 << 20))).toBe(true);
  expect([String((await inbox.take()).body), (await inbox.take()).body]).toEqual(['small', array]);
});

test('every field of a message arrives as it was given, however long its headers are', async () => {
  const { jal, jcab } = await start();
  const inbox = await jal.receive();
  const fields = {
    correlationId: '東京',
    subject: 'plan',
    contentType: 'text/xml',
    contentEncoding: 'gzip',
    priority: 0,
  };
  for (const length of [0, 300, 30_000]) {
    const [body, note] = [noise(length, length), 'é'.repeat(length)];
    const id = await jcab.send({ to: 'RJ_JAL', body, ...fields, headers: { note, isLate: true, offset: -1.5 } });
    expect(await inbox.take()).toMatchObject({
      id,
      body,
      ...fields,
      headers: { note, isLate: 'true', offset: '-1.5' },
    });
  }
});

test('live subscriptions each get what their selector matches, and the retained value', async () => {
  const { jal, jcab } = await start();
  await jcab.publish(TOPIC, { body: 'current', retain: true });
  const everything = await jal.subscribe('apac.rj.#');
  const windy = await jal.subscribe('apac.*.jcab.#', { selector: 'knots > 30' });
  for (const knots of [10, 40]) await jcab.publish(TOPIC, { body: `${knots} kt`, headers: { knots } });
  expect(await texts(everything, 3)).toEqual(['current', '10 kt', '40 kt']);
  expect(await windy.take()).toMatchObject({ topic: TOPIC, from: 'RJ_JCAB', headers: { knots: '40' } });
});

test('a durable subscription outlasts its client, is lost to a newer reader, and ends at unsubscribe', async () => {
  const { edge, jal, jcab } = await start();
  const options = { name: 'weather', durable: true };
  await (await jal.subscribe(TOPIC, options)).close();
  await jal.close();
  await jcab.publish(TOPIC, { body: 'while away' });
  const older = await (await clientOf(edge, 'RJ_JAL')).subscribe(TOPIC, options);
  expect(await texts(older, 1)).toEqual(['while away']);
  const again = await clientOf(edge, 'RJ_JAL');
  const newer = await again.subscribe(TOPIC, options);
  await expect(all(older)).rejects.toMatchObject({ code: 'refused', condition: 'amqp:link:stolen' });
  await newer.unsubscribe();
  await jcab.publish(TOPIC, { body: 'for nobody' });
  const fresh = await again.subscribe(TOPIC, options);
  await jcab.publish(TOPIC, { body: 'new' });
  expect(await texts(fresh, 1)).toEqual(['new']);
});

test('the readers of a shared subscription split its messages', async () => {
  const { edge, jal, jcab } = await start();
  const options = { name: 'workers', shared: true, prefetch: 1 };
  const readers = [
    await jal.subscribe(TOPIC, options),
    await (await clientOf(edge, 'RJ_JAL')).subscribe(TOPIC, options),
  ];
  for (const body of ['a', 'b']) await jcab.publish(TOPIC, { body });
  const taken = await Promise.all(readers.map((reader) => reader.take()));
  expect(taken.map(({ body }) => String(body)).sort()).toEqual(['a', 'b']);
});

test('a refusal or a mistake names its cause, and the client goes on', async () => {
  const { jal } = await start();
  const mistakes = [
    [() => jal.publish(TOPIC, { body: 'x' }), 'refused', 'RJ_JAL may not publish'],
    [() => jal.subscribe('private.#'), 'refused', 'amqp:unauthorized-access'],
    [() => jal.receive({ selector: 'a = ' }), 'refused', 'amqp:invalid-field'],
    [() => jal.send({ to: 'JCAB', body: 'x' }), 'invalid', 'PREFIX_ORGANISATION'],
    [() => jal.request({ to: [], body: 'x' }), 'invalid', 'names nobody'],
    [() => jal.send({ to: 'RJ_JCAB', body: {} }), 'invalid', 'body'],
    [() => jal.send({ to: 'RJ_JCAB', body: 'x', priority: 10 }), 'invalid', 'priority'],
    [() => jal.send({ to: 'RJ_JCAB', body: 'x', headers: { mass: 1e20 } }), 'invalid', 'cannot be encoded'],
    [() => jal.subscribe('RJ_JAL.OUT'), 'invalid', 'not a topic'],
    [() => jal.subscribe(TOPIC, { durable: true }), 'invalid', 'needs a name'],
  ];
  for (const [call, code, text] of mistakes) {
    await expect(call()).rejects.toMatchObject({ code, message: expect.stringContaining(text) });
  }
  expect(await jal.send({ to: 'RJ_JCAB', body: 'x', id: 'one' })).toBe('one');
});
