import { expect, test, vi } from 'vitest';
import { startEdge } from './rig.js';

const TO = 'RJ_JCAB.OUT';

test('a release makes a selector look at that copy again, and not at the backlog behind it', async () => {
  const { node, send, read, pass } = await startEdge();
  const sendFor = (kind, id) => send(TO, { message_id: id, application_properties: { kind } });
  for (let n = 0; n < 100; n++) sendFor('wanted', n);
  for (let n = 0; n < 1000; n++) sendFor('other', `other ${n}`);
  await pass();
  const reader = read(TO, { selector: "kind = 'wanted'" });
  const reads = vi.spyOn(node.core.broker.context.journal.copies, 'envelope');
  for (const message of reader.messages.splice(0)) {
    message.settle('released');
    await pass(10);
  }
  expect(reader.ids()).toEqual([...Array(100).keys()]);
  expect(reads.mock.calls.length).toBe(100);
});

test('copies that come back behind a selector go out in their order, to whoever takes them', async () => {
  const { send, read, pass } = await startEdge();
  for (const id of ['a1', 'b1', 'a2', 'b2']) send(TO, { message_id: id, application_properties: { kind: id[0] } });
  await pass();
  const first = read(TO, { selector: "kind <> 'c'" });
  send(TO, { message_id: 'c', application_properties: { kind: 'c' } });
  await pass();
  const [forA, forB] = ['a', 'b'].map((kind) => read(TO, { selector: `kind = '${kind}'` }));
  for (const message of first.messages.reverse()) message.settle('released');
  first.consumer.close();
  await pass();
  expect([forA.ids(), forB.ids(), read(TO).ids()]).toEqual([['a1', 'a2'], ['b1', 'b2'], ['c']]);
});

test.each([false, true])(
  'dead letters that an operator cannot take are offered once and stay (browsing %s)',
  async (isBrowser) => {
    const { node, send, read, pass } = await startEdge();
    for (const id of ['a', 'b']) send(TO, { message_id: id });
    await pass();
    const [first, second] = read(TO).messages;
    const outlet = { isReady: true, idle() {}, end() {}, send: vi.fn(() => false) };
    node.core.broker.sources.consume({ name: 'RJ_OPS', kind: 'operator' }, { address: 'DLQ', isBrowser }, outlet);
    for (const message of [second, first]) {
      message.settle('rejected');
      await pass();
    }
    // A browser does not go back.
    expect([outlet.send.mock.calls.length, read('DLQ').ids()]).toEqual([isBrowser ? 1 : 2, ['a', 'b']]);
  },
);
