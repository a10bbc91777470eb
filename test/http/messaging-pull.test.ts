import { once } from 'node:events';
import { expect, test } from 'vitest';
import { hashPassword } from '../../libs/security/index.js';
import { until } from '../support/region.js';
import { Caller, startEdge } from './messaging-caller.js';

const MIB = 1024 * 1024;
const bodiesOf = (messages) => messages.map(({ body }) => body);
const untilStatus = (send, status) =>
  until(async () => {
    const answer = await send();
    return answer.status === status && answer;
  }, `the status is ${status}`);

test('batches come by priority and in order, and each settlement does what it does over AMQP', async () => {
  const { edge, jal, jcab, ana, operator } = await startEdge();
  for (const body of ['a', 'b', 'c']) await jal.submit('RJ_JCAB', body);
  await jal.submit('RJ_JCAB', 'urgent', { query: { priority: 9 } });
  const [urgent, a, b] = await jcab.pull('out', { max: 3 });
  expect(bodiesOf([urgent, a, b])).toEqual(['urgent', 'a', 'b']);
  expect(a.redelivered).toBe(false);

  expect((await ana.settle('acknowledge', a)).status).toBe(409);
  await jcab.settle('release', a);
  await jcab.settle('reject', b);
  expect(await jcab.settle('acknowledge', a, urgent)).toMatchObject({
    status: 409,
    json: { detail: expect.stringMatching(/^1 of 2/) },
  });
  expect((await jal.next('REPORTS')).properties.EMS_OUTCOME).toBe('rejected');
  expect(await operator.next('DLQ')).toMatchObject({
    body: 'b',
    annotations: { 'x-opt-dead-letter-reason': 'rejected' },
  });

  const rest = await jcab.pull('RJ_JCAB.OUT', { max: 10 });
  expect(rest).toMatchObject([{ body: 'a', redelivered: true, delivery_count: 0 }, { body: 'c' }]);
  await jcab.settle('acknowledge', rest[0]);
  await edge.kill();
  await edge.start();
  expect(bodiesOf(await jcab.pull('OUT', { max: 10 }))).toEqual(['c']);
});

test('a caller pulls only its own queues, and a selector leaves what it does not choose', async () => {
  const { jal, jcab } = await startEdge();
  const refusals = { 'RJ_JCAB.OUT': 403, DLQ: 403, IN: 404, 'SUB.NONE': 404, 'apac.%23': 404 };
  for (const [queue, status] of Object.entries(refusals))
    await expect(jal.pull(queue)).rejects.toMatchObject({ status });
  for (const query of [{ max: 0 }, { max: 501 }, { lock: 0 }, { selector: 'a = ' }, { limit: 5 }]) {
    await expect(jal.pull('OUT', query)).rejects.toMatchObject({ status: 400 });
  }
  expect((await jal.call('GET', '/queues/OUT/pull')).json.detail).toMatch(/^there is no GET/);
  for (const body of ['JAL1', 'JAL2']) await jal.submit('RJ_JCAB', body, { query: { 'property.ACID': body } });
  expect(bodiesOf(await jcab.pull('OUT', { max: 5, selector: "ACID = 'JAL2'" }))).toEqual(['JAL2']);
  expect(bodiesOf(await jcab.pull('OUT', { max: 5 }))).toEqual(['JAL1']);
  expect(await jcab.pull('OUT', { wait: 0.1 })).toEqual([]);
});

test('a lock that times out gives its message to a waiting poll, and counts an attempt', async () => {
  const { jal, jcab } = await startEdge();
  const polling = jcab.next('OUT', { lock: 1 });
  await jal.submit('RJ_JCAB', 'plan');
  const first = await polling;
  const second = await jcab.next();
  expect(second).toMatchObject({ message_id: first.message_id, delivery_count: 1, redelivered: true });
  expect((await jcab.settle('acknowledge', first)).status).toBe(409);
  expect((await jcab.settle('acknowledge', second)).status).toBe(200);
});

test('a caller that goes away in mid-answer loses nothing, and need not wait for the lock', async () => {
  const { jal, jcab } = await startEdge();
  await jal.submit('RJ_JCAB', Buffer.alloc(15 * MIB));
  const socket = await jcab.open(['/queues/OUT/pull?lock=3600']);
  await once(socket, 'readable');
  socket.destroy();
  const message = await jcab.next();
  expect(message).toMatchObject({ redelivered: true, delivery_count: 0 });
  expect(message.body_base64).toHaveLength(20 * MIB);
});

test('answers that are not read hold back their caller alone, until their locks end', async () => {
  const { jal, jcab, ana } = await startEdge();
  for (let count = 0; count < 3; count++) await jal.submit('RJ_JCAB', Buffer.alloc(15 * MIB, 'x'));
  const sockets = await Promise.all([0, 1, 2].map(() => jcab.open(['/queues/OUT/pull?lock=3600'])));
  await Promise.all(sockets.map((socket) => once(socket, 'readable')));
  await expect(jcab.pull('REPORTS')).rejects.toMatchObject({
    status: 503,
    message: expect.stringMatching(/has not read/),
  });
  expect(await ana.pull()).toEqual([]);
  const untilRoom = () => untilStatus(() => jcab.call('POST', '/queues/REPORTS/pull'), 200);
  sockets[0].destroy();
  await untilRoom();
  await once(await jcab.open(['/queues/OUT/pull?lock=1']), 'readable');
  await untilRoom();
  expect((await jcab.next()).delivery_count).toBe(1);
});

test('a caller holds at most 1,000 locks, and a waiting poll goes on when it settles one', async () => {
  const { edge, jal, jcab } = await startEdge();
  const sender = await edge.connect('RJ_JAL');
  await Promise.all(Array.from({ length: 1000 }, (_, body) => sender.submit('RJ_JCAB', { body: `${body}` })));
  const held = await jcab.pull('OUT', { max: 500 });
  const socket = await jcab.open(['/queues/OUT/pull?wait=60&selector=JMSType%3D%27late%27']);
  await jcab.pull('REPORTS');
  expect(await jcab.pull('OUT', { max: 500 })).toHaveLength(500);
  await expect(jcab.pull()).rejects.toMatchObject({ status: 503, message: expect.stringMatching(/1000 locks/) });
  await jal.submit('RJ_JCAB', 'the last', { query: { subject: 'late' } });
  await jcab.settle('acknowledge', held[0]);
  expect(String(await once(socket, 'data'))).toContain('the last');
});

test('waiting polls and uploads are bounded for each caller, and its share comes back when it goes', async () => {
  const { jal, jcab } = await startEdge();
  const polls = [];
  // A few over the limit, since one may be refused while the check below holds a place.
  while (polls.length < 520) polls.push(await jal.open(['/queues/OUT/pull?wait=60']));
  expect((await untilStatus(() => jal.call('GET', '/subscriptions'), 503)).json.detail).toMatch(/512 requests/);
  expect((await jcab.submit('RJ_JAL', 'kept')).status).toBe(202);
  for (const poll of polls) poll.destroy();
  await untilStatus(() => jal.call('GET', '/subscriptions'), 200);

  const upload = ['/messages?to=RJ_JCAB.OUT', `Content-Length: ${16 * MIB}`];
  const uploads = await Promise.all([0, 1, 2, 3].map(() => jal.open(upload)));
  expect((await untilStatus(() => jal.submit('RJ_ANA', 'plan'), 503)).json.detail).toMatch(/uploads/);
  expect((await jcab.submit('RJ_ANA', 'plan')).status).toBe(202);
  for (const socket of uploads) socket.end('the start of a body');
  await untilStatus(() => jal.submit('RJ_ANA', 'plan'), 202);
  expect(await jcab.pull()).toEqual([]);
});

test('a node that stops answers whoever waits, and keeps what was locked', async () => {
  const { edge, jal, jcab, ana } = await startEdge();
  const polling = ana.pull('OUT', { wait: 60 }).catch((error) => error);
  const asking = jal.submit('RJ_JCAB', 'plan', { query: { wait: 60 } });
  await jcab.next('OUT', { lock: 3600 });
  await jal.open(['/messages?to=RJ_JCAB.OUT', 'Content-Length: 100']);
  await ana.pull('REPORTS', { wait: 0.2 });
  expect(await edge.stop()).toBe(0);
  expect(await polling).toMatchObject({ status: 503, message: expect.stringMatching(/stopping/) });
  expect(await asking).toMatchObject({ status: 200, json: { replies: [], pending: ['RJ_JCAB'] } });
  await edge.start();
  expect(await jcab.pull('OUT', { max: 5 })).toMatchObject([{ body: 'plan', delivery_count: 0 }]);
});

test('a waiting poll gets nothing once a reload has changed its password', async () => {
  const participants = { RJ_JAL: {}, RJ_JCAB: { passwordHash: await hashPassword('old password') } };
  const { edge, jal, jcab } = await startEdge({ participants });
  const headers = { authorization: `Basic ${btoa('RJ_JCAB:old password')}` };
  const stale = new Caller(edge, { ca: jcab.tls.ca });
  const poll = (wait) => stale.call('POST', '/queues/OUT/pull', { headers, query: { wait } });
  const polling = poll(60);
  expect((await poll(0.2)).status).toBe(200);
  participants.RJ_JCAB.passwordHash = await hashPassword('new password');
  await edge.reload();
  await jal.submit('RJ_JCAB', 'plan');
  expect((await polling).status).toBe(401);
  expect((await jcab.next()).body).toBe('plan');
});
