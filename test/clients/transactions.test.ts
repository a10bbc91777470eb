import { expect, test } from 'vitest';
import { range } from '../node/traffic.js';
import { until } from '../support/until.js';
import { bodyOf, encode, inTransaction, request, source, state, types } from './replay.js';
import { shareEdge, topicOf } from './shared-edge.js';

const { edge, replay } = shareEdge((config) => {
  config.limits = { messageSize: '200 KiB' };
});
const ACCEPTED = { is: 'accepted' };
const rolledBack = (text) => ({
  is: 'rejected',
  condition: 'amqp:transaction:rollback',
  description: expect.stringContaining(text),
});

/** A transaction that has accepted `request` and posted `reply`, both on the client's own queue. */
async function working({ settled = true } = {}) {
  const client = await replay();
  const [coordinator, to] = [await client.coordinator(), await client.sender(`${client.name}.OUT`)];
  await client.send(to, { body: 'request' });
  const from = await client.receiver(`${client.name}.OUT`, { credit: 1 });
  const [id, delivery] = [await client.declare(coordinator), await client.receive(from)];
  client.settle(delivery, inTransaction(id, state('accepted')), settled);
  const post = (message, fields = {}) => client.transfer(to, message, { state: inTransaction(id), ...fields });
  await client.outcomeOf(await post({ body: 'reply' }));
  return {
    client,
    coordinator,
    to,
    from,
    id,
    delivery,
    post,
    discharge: (fails = false) => client.discharge(coordinator, id, fails),
  };
}

test('nothing shows before the commit, which then settles what the client left unsettled', async () => {
  const { client, delivery, discharge } = await working({ settled: false });
  expect(await client.browse()).toEqual([]);
  expect(client.unread.filter(({ is }) => is === 'disposition')).toEqual([]);
  expect(await discharge()).toEqual(ACCEPTED);
  expect(await client.next('disposition')).toMatchObject({
    role: false,
    first: delivery.delivery_id,
    settled: true,
    outcome: 'accepted',
  });
  expect(await client.browse()).toEqual(['reply']);
  expect(await discharge()).toMatchObject({ is: 'rejected', condition: 'amqp:transaction:unknown-id' });
});

test('a refusal inside a transaction is audited and counted, and so is the commit that it spoils', async () => {
  const { client, post, discharge } = await working();
  const before = await edge.metric('refused_total');
  await client.outcomeOf(await post({ application_properties: { APAC_SOURCE: 'RJ_FORGED' } }));
  await discharge();
  for (const msg of ['message refused', 'transaction refused']) {
    await edge.waitForLog({ msg, audit: true, client: client.name, cause: 'RJ_FORGED' });
  }
  expect(await edge.metric('refused_total')).toBe(before + 1);
});

test('after a rollback an unsettled delivery stays with the client, for another transaction', async () => {
  const { client, coordinator, from, delivery, discharge } = await working({ settled: false });
  expect(await discharge(true)).toEqual(ACCEPTED);
  expect(await client.browse()).toEqual([]);
  const id = await client.declare(coordinator);
  client.settle(delivery, inTransaction(id, state('accepted')));
  await client.discharge(coordinator, id);
  await client.detach(from);
  expect(await client.browse()).toEqual([]);
});

test.each([
  [true, false, ['reply']],
  [false, false, ['reply']],
  [true, true, ['request']],
  [false, true, ['request']],
])('a consumer detaches before the discharge (settled %s, rollback %s)', async (settled, fails, left) => {
  const { client, from, discharge } = await working({ settled });
  await client.detach(from);
  expect(await client.browse()).toEqual([]);
  expect(await discharge(fails)).toEqual(ACCEPTED);
  expect(await client.browse()).toEqual(left);
});

test.each([
  ['its coordinator detaches', ({ client, coordinator }) => client.detach(coordinator)],
  ['its session ends', ({ client }) => client.write('end')],
  ['its socket is lost', ({ client }) => client.socket.destroy()],
])('a transaction is rolled back when %s', async (_when, end) => {
  const work = await working();
  await end(work);
  const other = await replay({}, work.client.name);
  await until(async () => (await other.browse()).length > 0, 'the request is back');
  expect(await other.browse()).toEqual(['request']);
});

test.each([
  [
    'a message in it was refused',
    ({ post }) => post({ application_properties: { APAC_SOURCE: 'RJ_X' } }),
    'APAC_SOURCE',
  ],
  ['a message in it is half sent', ({ post }) => post(encode({ body: 'half' }), { more: true }), 'not arrived whole'],
  [
    'its link was detached for a message over the limit',
    async ({ client, to, post }) => {
      await post(Buffer.alloc(120_000), { more: true });
      client.continue(to, Buffer.alloc(120_000));
    },
    'not arrived whole',
  ],
  [
    'it has too many messages',
    async ({ post }) => {
      for (const body of range(10_000)) await post({ body });
    },
    'at most 10000',
  ],
  [
    'it has too many bytes',
    async ({ post }) => {
      for (const _ of range(600)) await post({ body: 'x'.repeat(120_000) });
    },
    'limit of 67108864 bytes',
  ],
])('a commit is refused and changes nothing if %s', async (_if, spoil, cause) => {
  const work = await working();
  await spoil(work);
  expect(await work.discharge()).toEqual(rolledBack(cause));
  const { client, coordinator } = work;
  expect(await client.browse()).toEqual(['request']);
  const id = await client.declare(coordinator);
  await client.send(
    await client.sender(`${client.name}.OUT`),
    { body: 'y'.repeat(120_000) },
    { state: inTransaction(id) },
  );
  expect(await client.discharge(coordinator, id)).toEqual(ACCEPTED);
});

test('an aborted transfer does not spoil its transaction', async () => {
  const { client, to, post, discharge } = await working();
  await post(encode({ body: 'half' }), { more: true });
  client.continue(to, undefined, { aborted: true });
  expect([await discharge(), await client.browse()]).toEqual([ACCEPTED, ['reply']]);
});

test('a commit is refused if its subscription has been taken over, and the new consumer has the message', async () => {
  const client = await replay();
  const terms = { address: topicOf(client), durable: 2, expiry_policy: 'never' };
  const [coordinator, from] = [await client.coordinator(), await client.receiver(terms, { name: 'durable' })];
  await client.send(await client.sender(topicOf(client)), { body: 'report' });
  const id = await client.declare(coordinator);
  client.settle(await client.receive(from), inTransaction(id, state('accepted')));
  await client.send(await client.sender(`${client.name}.OUT`), { body: 'reply' }, { state: inTransaction(id) });
  const heir = await replay({}, client.name);
  expect(bodyOf(await heir.receive(await heir.receiver(terms, { name: 'durable' })))).toBe('report');
  expect([await client.discharge(coordinator, id), await client.browse()]).toEqual([rolledBack('gone back'), []]);
});

test("another connection's transaction is unknown, and naming it loses nothing", async () => {
  const { client, id } = await working();
  const other = await replay();
  const to = await other.sender(`${other.name}.OUT`);
  const unknown = { condition: 'amqp:transaction:unknown-id' };
  expect(await other.send(to, { body: 'lost' }, { state: inTransaction(id) })).toMatchObject(unknown);
  await other.send(to, { body: 'kept' });
  const from = await other.receiver(`${other.name}.OUT`);
  other.settle(await other.receive(from), inTransaction(id, state('accepted')));
  expect((await other.detached(from)).error).toMatchObject(unknown);
  expect([await other.browse(), await client.browse()]).toEqual([['kept'], []]);
});

test('a coordinator refuses what it cannot do, by a detach if its source takes no rejection', async () => {
  const client = await replay();
  const coordinator = await client.coordinator();
  const global = request(0x31, [types.wrap_binary(Buffer.from('xid'))]);
  expect(await client.send(coordinator, global)).toMatchObject({ condition: 'amqp:not-implemented' });
  expect(await client.send(coordinator, { body: 'text' })).toMatchObject({ condition: 'amqp:decode-error' });
  const ids = [];
  for (const _ of range(1025)) ids.push(await client.transfer(coordinator, request(0x31, [])));
  expect(await client.outcomeOf(ids.at(-2))).toMatchObject({ is: 'declared' });
  expect(await client.outcomeOf(ids.at(-1))).toMatchObject({ condition: 'amqp:resource-limit-exceeded' });
  const strict = await client.coordinator({ source: source({ outcomes: ['amqp:accepted:list'] }) });
  await client.transfer(strict, global);
  expect((await client.detached(strict)).error.condition).toBe('amqp:not-implemented');
});
