import rhea from 'rhea';
import { expect, test } from 'vitest';
import { allows, widen } from '../../libs/routing/index.js';
import { DURABLE, reasonsOf, reportsIn, startEdge, TOPIC } from './rig.js';

const WITH_UPLINK = { uplinks: [{ id: 'RJ_GEMS' }] };
const KILOBYTE = 'x'.repeat(1000);
const acceptAll = ({ messages }) => messages.splice(0).map((message) => message.settle('accepted'));

function sendAs({ node }, name, address, message = {}) {
  const [client, result] = [{ name, kind: 'participant' }, {}];
  const { broker } = node.core;
  broker.submit(
    client,
    broker.openInlet(client, address),
    rhea.message.encode({ body: 'x', ...message }),
    (refusal) => {
      result.outcome = refusal?.condition ?? 'accepted';
    },
  );
  return result;
}

test("a link's queue that one sender has filled still takes another's message", async () => {
  const edge = await startEdge({ ...WITH_UPLINK, limits: { queueMessages: 200 } });
  for (let i = 0; i <= 200; i++) sendAs(edge, 'RJ_ANA', 'WS_CAAS.OUT', { message_id: `bulk ${i}` });
  edge.send('WS_CAAS.OUT', { message_id: 'plan' });
  await edge.pass();
  expect(edge.read('DLQ').ids()).toEqual(['bulk 200']);
});

test('an abandoned subscription cannot fill the store, and each failure is still reported', async () => {
  const edge = await startEdge({ limits: { queueSize: '40 KiB', storeSize: '160 KiB' } });
  edge.read(TOPIC, DURABLE).consumer.close();
  const reports = edge.read('RJ_JAL.REPORTS');
  let reportCount = 0;
  for (let i = 0; i < 300; i++) {
    edge.send(TOPIC, { body: KILOBYTE });
    await edge.pass();
    reportCount += acceptAll(reports).length;
  }
  const other = sendAs(edge, 'RJ_ANA', 'RJ_JAL.OUT');
  await edge.pass();
  expect(other.outcome).toBe('accepted');
  expect(reportCount + edge.read(TOPIC, DURABLE).messages.length).toBe(300);
  expect(new Set(reasonsOf(edge.read('DLQ')))).toEqual(new Set(['queue-full']));
});

test('one stuck subscriber does not keep the rows of 500 others, and gets all that is its own', async () => {
  const edge = await startEdge();
  const readers = Array.from({ length: 500 }, () => edge.read(TOPIC));
  edge.read(TOPIC, DURABLE).consumer.close();
  const ids = Array.from({ length: 20 }, (_, i) => `m${i}`);
  for (const id of ids) {
    edge.send(TOPIC, { message_id: id });
    await edge.pass();
    readers.forEach(acceptAll);
  }
  await edge.pass(5000);
  const stored = () => [...edge.node.store.records].filter(([key]) => /^(index|bodies)/.test(key));
  expect(stored().reduce((bytes, [, value]) => bytes + value.length, 0)).toBeLessThan(20 * 1000);

  await edge.restart();
  const stuck = edge.read(TOPIC, DURABLE);
  await edge.pass();
  expect(stuck.ids()).toEqual(ids);
  acceptAll(stuck);
  await edge.pass();
  expect([stored(), edge.node.core.broker.context.journal.copies.storedBytes]).toEqual([[], 0]);
});

test("a neighbour's message with the longest head that is taken is still reported", async () => {
  const { node, read, pass, restart } = await startEdge(WITH_UPLINK);
  const application_properties = { APAC_SOURCE: 'WS_A', APAC_RECIPIENT_LIST: 'RJ_NO', APAC_TIMESTAMP: 'RJ_GEMS_OUT:1' };
  const withId = (length) => rhea.message.encode({ message_id: 'i'.repeat(length), application_properties, body: 'x' });
  const answers = [];
  const bytes = withId(196_608 - (withId(1000).length - 1000));
  node.core.broker.forward(node.settings.neighbours[0], bytes, (refusal) => answers.push(refusal));
  await pass();
  await restart();
  const dead = read('DLQ');
  const uplink = read('', {}, (outlet) => node.core.broker.openLane(node.settings.neighbours[0], outlet, {}));
  await pass();
  expect([answers, reasonsOf(dead), reportsIn(uplink).map((each) => each.slice(-23))]).toEqual([
    [undefined],
    ['unknown-recipient'],
    ['RJ_NO unknown-recipient'],
  ]);
});

test('a consumer that waits for a reply does not search an old backlog', async () => {
  const { send, read, pass } = await startEdge();
  for (let i = 0; i < 3000; i++) send('RJ_JCAB.OUT', { message_id: i, correlation_id: i % 2999 ? 'other' : 'mine' });
  await pass();
  const waiting = read('RJ_JCAB.OUT', { selector: "JMSCorrelationID = 'mine'", isPreferred: true });
  await pass();
  expect(waiting.ids()).toEqual([2999]);
});

test('retained values count against their publisher', async () => {
  const edge = await startEdge({ limits: { perParticipant: { storeSize: '10 KiB' } } });
  edge.read('apac.#');
  const retained = { body: KILOBYTE, message_annotations: { 'x-opt-retain': true } };
  const results = Array.from({ length: 12 }, (_, i) => edge.send(TOPIC + i, retained));
  await edge.pass();
  expect([results[0].outcome, results[11].outcome]).toEqual(['accepted', 'amqp:resource-limit-exceeded']);
});

test("a node rejects what a neighbour brings of a source that has used up its share, and takes others'", async () => {
  const { node, pass } = await startEdge({ ...WITH_UPLINK, limits: { perParticipant: { storeSize: '2 KiB' } } });
  const answers = [];
  for (const [message_id, APAC_SOURCE] of ['WS_A', 'WS_A', 'WS_A', 'WS_B'].entries()) {
    const application_properties = { APAC_SOURCE, APAC_RECIPIENT_LIST: 'RJ_NO', APAC_TIMESTAMP: 'RJ_GEMS_OUT:1' };
    const bytes = rhea.message.encode({ message_id, application_properties, body: KILOBYTE });
    node.core.broker.forward(node.settings.neighbours[0], bytes, (refusal) => answers.push(refusal?.condition));
    await pass();
  }
  expect(answers).toEqual([undefined, undefined, 'amqp:unauthorized-access', undefined]);
});

test.each([10, 300, 5000, 1e6])(
  'interest is widened to fit %i characters, and still covers all that it did',
  (budget) => {
    const interest = Array.from({ length: 500 }, (_, i) => ['apac', `p${i % 7}`, `o${i}`, ...Array(i % 40).fill('x')]);
    const widened = widen(interest, budget);
    expect(JSON.stringify(widened).length).toBeLessThanOrEqual(1.5 * budget);
    expect(Math.max(...widened.map((pattern) => pattern.length))).toBeLessThanOrEqual(32);
    expect(interest.filter((topic) => !allows(widened, topic))).toEqual([]);
  },
);

test.each([
  ['alone', 0, 1000, false],
  ['beside a light sender', 1, 1000, true],
  ['answered by as many small messages', 100, 40_000, false],
])('100 messages %s are cut into short commits only if they flood it', async (_, otherCount, bytes, isCutShort) => {
  const { node, send, pass } = await startEdge();
  const sendMany = (count, size, name) => {
    for (let i = 0; i < count; i++) send('RJ_JCAB.OUT', { body: 'x'.repeat(size) }, name);
  };
  sendMany(100, bytes);
  sendMany(otherCount, 10, 'RJ_ANA');
  await pass(100);
  sendMany(40, 1000);
  const { commits } = node.core.broker;
  expect(commits.isBehind).toBe(isCutShort);
  let isResumed = false;
  commits.whenCaughtUp(() => (isResumed = true));
  await pass(1);
  expect(isResumed).toBe(!isCutShort);
  await pass(2);
  expect(isResumed).toBe(true);
});
