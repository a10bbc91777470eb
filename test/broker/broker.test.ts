import rhea from 'rhea';
import { describe, expect, test } from 'vitest';
import { DURABLE, reasonsOf, reportsIn, startEdge, TOPIC } from './rig.js';

const TO = 'RJ_JCAB.OUT';
const FULL = 'amqp:resource-limit-exceeded';
const listed = (names) => ({ application_properties: { APAC_RECIPIENT_LIST: names } });

describe('accepting', () => {
  test('neither a message nor its duplicate is answered or delivered before the commit ends', async () => {
    const { node, send, read, pass } = await startEdge();
    node.store.latencyMs = () => 100;
    const inbox = read(TO);
    const first = send(TO, { message_id: 'm' });
    await pass(50);
    const second = send(TO, { message_id: 'm' });
    await pass(49);
    expect([first, second, inbox.ids()]).toEqual([{}, {}, []]);
    await pass();
    expect([first.outcome, second.outcome, inbox.ids()]).toEqual(['accepted', 'accepted', ['m']]);
  });

  test('a failed commit refuses its messages and their duplicates, and a resend is then new', async () => {
    const { node, send, read, pass } = await startEdge();
    node.store.latencyMs = () => 100;
    node.isDiskFailing = true;
    const inbox = read(TO);
    const first = send(TO, { message_id: 'm' });
    await pass(50);
    const second = send(TO, { message_id: 'm' });
    await pass();
    node.isDiskFailing = false;
    await pass(2000);
    expect([first.outcome, second.outcome, inbox.ids()]).toEqual([FULL, FULL, []]);
    send(TO, { message_id: 'm' });
    await pass();
    expect(inbox.ids()).toEqual(['m']);
  });

  test.each([
    ['is known as a duplicate afterwards', false],
    ['is not lost as the duplicate of a message that was refused', true],
  ])("a transaction's message that outlasts a failed commit %s", async (_, isSentBefore) => {
    const { node, send, read, pass, restart } = await startEdge();
    const { broker } = node.core;
    const client = { name: 'RJ_JAL', kind: 'participant' };
    const bytes = rhea.message.encode({ body: 'text', message_id: 'm' });
    node.isDiskFailing = true;
    if (isSentBefore) send(TO, { message_id: 'm' });
    broker.transact(
      client,
      [broker.admit(client, broker.openInlet(client, TO), bytes)],
      () => {},
      () => {},
    );
    await pass();
    node.isDiskFailing = false;
    await pass(2000);
    await restart();
    const inbox = read(TO);
    await pass();
    expect(inbox.ids()).toEqual(['m']);
    send(TO, { message_id: 'm' });
    await pass();
    expect(inbox.ids()).toEqual(['m']);
  });

  test('a full store refuses, and takes messages again once it is read', async () => {
    const { send, read, pass } = await startEdge({ limits: { storeSize: '20 KiB' } });
    const results = ['a', 'b', 'c'].map((id) => send(TO, { message_id: id, body: 'x'.repeat(11_000) }));
    await pass();
    expect(results.map(({ outcome }) => outcome)).toEqual(['accepted', 'accepted', FULL]);
    for (const message of read(TO).messages) message.settle('accepted');
    await pass();
    const later = send(TO, { message_id: 'c' });
    await pass();
    expect(later.outcome).toBe('accepted');
  });

  test('a duplicate has the same id, type of id, body and recipient', async () => {
    const { send, read, pass, restart } = await startEdge();
    send(TO, { message_id: '1' });
    await pass();
    await restart();
    send(TO, { message_id: 1 });
    send(TO, { message_id: '1', body: 'the counter has started again' });
    send('RJ_JAL.IN', { message_id: '1', ...listed('RJ_JCAB,RJ_ANA') });
    const inboxes = [read(TO), read('RJ_ANA.OUT')];
    await pass();
    expect(inboxes.map(({ ids }) => ids())).toEqual([['1', 1, '1'], ['1']]);
  });
});

describe('delivering', () => {
  test('goes by priority and then by arrival, also for what was given back and after a restart', async () => {
    const { send, read, pass, restart } = await startEdge();
    for (const [id, priority] of Object.entries({ a: 1, b: 8, c: undefined, d: 8, e: 200 }))
      send(TO, { message_id: id, priority });
    await pass();
    const first = read(TO);
    for (const message of first.messages.toReversed()) message.settle('released');
    await pass();
    await restart();
    const second = read(TO);
    await pass();
    expect([first.ids().join(''), second.ids().join('')]).toEqual(['ebdcaebdca', 'ebdca']);
    const firstAcquirers = [...first.messages, ...second.messages].map((message) => Number(message.first_acquirer));
    expect(firstAcquirers.join('')).toBe('111110000000000');
  });

  test('only the message on which a consumer keeps crashing is dead-lettered, whatever count its sender put', async () => {
    const { send, read, pass } = await startEdge();
    send(TO, { message_id: 'poison' });
    send(TO, { message_id: 'sound', delivery_count: 10 });
    for (let attempt = 0; attempt < 10; attempt++) {
      await pass();
      const { messages, consumer } = read(TO);
      expect(messages.map((message) => message.delivery_count)).toEqual([attempt, 10]);
      consumer.close({ isSuspect: true });
    }
    await pass();
    expect([read(TO).ids(), reasonsOf(read('DLQ'))]).toEqual([['sound'], ['too-many-attempts']]);
  });

  test('ttl runs on while the node is down, and an absolute-expiry-time of zero is unset', async () => {
    const { send, read, pass, restart } = await startEdge();
    send(TO, { message_id: 'short', ttl: 3000, absolute_expiry_time: new Date(0) });
    send(TO, { message_id: 'long', ttl: 10_000, absolute_expiry_time: new Date(0) });
    send(TO, { message_id: 'dated', absolute_expiry_time: new Date(1_800_000_002_000) });
    await pass(1000);
    await restart(4000);
    const [inbox, reports] = [read(TO), read('RJ_JAL.REPORTS')];
    await pass();
    expect(inbox.messages).toMatchObject([{ message_id: 'long', ttl: 5000 }]);
    expect(reportsIn(reports)).toEqual(['short RJ_JCAB expired', 'dated RJ_JCAB expired']);
  });

  test('a durable subscription gathers while its reader and the node are away', async () => {
    const { send, read, pass, restart } = await startEdge();
    read('apac.rj.#', DURABLE).consumer.close();
    await pass();
    await restart();
    for (const id of ['a', 'a', 'b']) send(TOPIC, { message_id: id });
    await pass();
    await restart();
    const subscription = read('apac.rj.#', DURABLE);
    await pass();
    expect(subscription.ids()).toEqual(['a', 'b']);
  });
});

describe('giving up', () => {
  test('an unknown recipient and a full queue stop nobody else', async () => {
    const { send, read, pass } = await startEdge({ limits: { queueMessages: 2 } });
    for (const id of ['a', 'b']) send(TO, { message_id: id });
    send('RJ_JAL.IN', { message_id: 'm', ...listed('RJ_JCAB,RJ_NOBODY,RJ_ANA') });
    await pass();
    expect(read('RJ_ANA.OUT').ids()).toEqual(['m']);
    expect(reportsIn(read('RJ_JAL.REPORTS')).sort()).toEqual(['m RJ_JCAB queue-full', 'm RJ_NOBODY unknown-recipient']);
  });

  test('a prefix that nobody serves waits a minute', async () => {
    const { send, read, pass } = await startEdge();
    const reports = read('RJ_JAL.REPORTS');
    send('ZZ_NOWHERE.OUT', { message_id: 'm' });
    await pass(59_000);
    expect(reportsIn(reports)).toEqual([]);
    await pass(2000);
    expect(reportsIn(reports)).toEqual(['m ZZ_NOWHERE no-route']);
  });

  test('a dead letter stays, may be sent again, and its report causes no report', async () => {
    const { send, read, pass, restart } = await startEdge();
    send(TO, { message_id: 'm' });
    for (const address of [TO, 'RJ_JAL.REPORTS']) {
      await pass();
      read(address).messages[0].settle('rejected');
    }
    await pass();
    await restart();
    send(TO, { message_id: 'm' });
    const [inbox, reports, dead] = [TO, 'RJ_JAL.REPORTS', 'DLQ'].map((address) => read(address));
    await pass();
    expect([inbox.ids(), reports.ids(), reasonsOf(dead)]).toEqual([['m'], [], ['rejected', 'rejected']]);
  });

  test('a delivery whose report could not be stored is not forgotten in a crash', async () => {
    const { node, send, read, pass, restart } = await startEdge();
    send(TO, { message_id: 'm', body: 'x'.repeat(20_000), application_properties: { EMS_REPORT: 'all' } });
    await pass();
    node.store.refuses = (changes) => changes.some(({ value }) => value);
    read(TO).messages[0].settle('accepted');
    await pass(3000);
    await restart();
    const [inbox, reports] = [read(TO), read('RJ_JAL.REPORTS')];
    await pass();
    expect(inbox.messages.length + reports.messages.length).toBe(1);
  });
});

describe('damage in the store', () => {
  const spoil = ({ store }, prefix) => {
    const [, record] = [...store.records].find(([key]) => key.startsWith(prefix));
    record[record.length - 1] ^= 1;
  };

  test.each(['bodies:', 'index:'])(
    'to %s makes a dead letter, and a resend is not taken for a duplicate',
    async (prefix) => {
      const { node, send, read, pass, restart } = await startEdge();
      send(TO, { message_id: 'm' });
      await pass();
      spoil(node, prefix);
      await restart();
      const [inbox, dead] = [read(TO), read('DLQ')];
      await pass();
      expect([inbox.ids(), reasonsOf(dead)]).toEqual([[], ['damaged']]);
      send(TO, { message_id: 'm' });
      await pass();
      expect(inbox.messages).toMatchObject([{ body: 'text' }]);
    },
  );

  test('to a durable subscription makes dead letters of its backlog', async () => {
    const { node, send, read, pass, restart } = await startEdge();
    read('apac.rj.#', DURABLE).consumer.close();
    send(TOPIC, { message_id: 'm' });
    await pass();
    spoil(node, 'document:subscription:');
    await restart();
    const dead = read('DLQ');
    await pass();
    expect(dead.ids()).toEqual(['m']);
  });
});
