import { describe, expect, test } from 'vitest';
import { ACCEPTED, RELEASED } from '../../libs/amqp/index.js';
import { EMPTY, names, ScriptedPeer, source, state } from './scripted-peer.js';

const BODY = Buffer.from('body');
const settle = (peer, fields) => peer.send('disposition', { role: true, settled: true, ...fields });

function sendAll(link, count, body = BODY) {
  let sent = 0;
  while (sent < count && link.sendable) link.send(EMPTY, body, sent++);
  return sent;
}

describe('credit', () => {
  test('is never overshot, and allows for transfers that the peer has not seen', () => {
    const peer = new ScriptedPeer().open();
    const { link } = peer.attachReceiver(0, 3);
    expect(sendAll(link, 10)).toBe(3);
    expect(() => link.send(EMPTY, BODY, 0)).toThrow(/not sendable/);
    peer.flow({ handle: 0, delivery_count: 1, link_credit: 4 });
    expect(link.credit).toBe(2);
    peer.flow({ handle: 0, link_credit: 1 });
    expect(link.credit).toBe(0);
  });

  test.each([0, 2, 5])('a drain of 5 with %i to send ends in one flow with no credit', (count) => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver(0, 0);
    record.sendable = () => {
      sendAll(record.link, count);
      record.link.idle();
    };
    const replies = peer.flow({ handle: 0, delivery_count: 0, link_credit: 5, drain: true });
    expect(names(replies)).toEqual([...Array(count).fill('transfer'), 'flow']);
    expect(replies.at(-1)).toMatchObject({ delivery_count: 5, link_credit: 0, drain: true });
  });

  test('idle keeps the credit unless a drain was asked', () => {
    const peer = new ScriptedPeer().open();
    const { link } = peer.attachReceiver(0, 5);
    link.idle();
    expect([peer.read(), link.credit]).toEqual([[], 5]);
  });

  test('a link stops at 65,536 unsettled deliveries, and its sibling does not', () => {
    const peer = new ScriptedPeer().open();
    const [record, sibling] = [peer.attachReceiver(0, 2 ** 32 - 1), peer.attachReceiver(1)];
    let sent = 0;
    record.sendable = () => {
      sent += sendAll(record.link, 100_000);
    };
    record.sendable();
    peer.clock.advance();
    expect([sent, sibling.link.sendable]).toEqual([65_536, true]);
    settle(peer, { first: 1, last: 10, state: state('accepted') });
    expect(sent).toBe(65_546);
  });
});

describe('outcomes', () => {
  test('each kind arrives, and what is left comes back in order', () => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver();
    sendAll(record.link, 7);
    const error = { condition: 'amqp:decode-error', description: 'not XML' };
    settle(peer, { first: 5, state: state('rejected', { error }) });
    settle(peer, { first: 1, state: state('modified', { delivery_failed: true }) });
    settle(peer, { first: 1, last: 2, state: state('released') });
    settle(peer, { first: 3, settled: false, state: state('received', { section_number: 0, section_offset: 0 }) });
    settle(peer, { first: 4, role: false, state: state('accepted') });
    peer.connection.transportClosed();
    expect(record.outcomes).toEqual([
      [5, { kind: 'rejected', error }],
      [1, { kind: 'modified', deliveryFailed: true, undeliverableHere: false }],
      [2, RELEASED],
    ]);
    expect(record.unsettled).toEqual([0, 3, 4, 6]);
  });

  test('a range may cross the end of the delivery ids', () => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver();
    record.link.session.outgoing.nextId = 2 ** 32 - 2;
    sendAll(record.link, 6);
    const ids = peer.read().flatMap(({ delivery_id: id }) => id ?? []);
    expect(ids).toEqual([2 ** 32 - 2, 2 ** 32 - 1, 0, 1, 2, 3]);
    settle(peer, { first: 2 ** 32 - 1, last: 0, state: state('accepted') });
    settle(peer, { first: 2, state: state('accepted') });
    settle(peer, { first: 2 ** 32 - 9, last: 1, state: state('accepted') });
    expect(record.outcomes.map(([sent]) => sent)).toEqual([1, 2, 4, 0, 3]);
  });

  test('one that comes unsettled is settled by us', () => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver(0, 5, { rcv_settle_mode: 1 });
    sendAll(record.link, 1);
    peer.read();
    const replies = settle(peer, { first: 0, settled: false, state: state('accepted') });
    expect(replies).toMatchObject([{ role: false, first: 0, settled: true, outcome: 'accepted' }]);
    expect(record.outcomes).toEqual([[0, ACCEPTED]]);
  });

  test("settling with no state means the source's default, or else released", () => {
    const peer = new ScriptedPeer().open();
    const withDefault = peer.attachReceiver(0, 5, { source: source({ default_outcome: state('accepted') }) });
    const without = peer.attachReceiver(1);
    for (const { link } of [withDefault, without]) sendAll(link, 1);
    settle(peer, { first: 0, last: 1 });
    expect([withDefault.outcomes, without.outcomes]).toEqual([[[0, ACCEPTED]], [[0, RELEASED]]]);
  });

  test('a range of four billion settles what was sent, and not what its handlers send', () => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver();
    sendAll(record.link, 3);
    record.settled = () => record.link.send(EMPTY, BODY, 'later');
    settle(peer, { first: 0, last: 2 ** 32 - 1, state: state('accepted') });
    record.link.close();
    expect(record.unsettled).toEqual(['later', 'later', 'later']);
  });

  test('a settled send is accepted after its last frame, and not inside send', () => {
    const peer = new ScriptedPeer().open({ max_frame_size: 512 }, { incoming_window: 1 });
    const record = peer.attachReceiver(0, 0, { snd_settle_mode: 1 });
    peer.flow({ handle: 0, link_credit: 5, incoming_window: 2 });
    record.link.send(EMPTY, BODY, 'small');
    record.link.send(EMPTY, Buffer.alloc(600), 'large');
    expect(record.outcomes).toEqual([]);
    expect(peer.read()).toMatchObject([{ settled: true }, { more: true }]);
    expect(record.outcomes).toEqual([['small', ACCEPTED]]);
    peer.flow({ next_incoming_id: 2 });
    expect(record.outcomes).toHaveLength(2);
  });
});

describe('room', () => {
  test("frames keep to the peer's size and window", () => {
    const peer = new ScriptedPeer().open({ max_frame_size: 512 });
    const { link } = peer.attachReceiver();
    peer.flow({ incoming_window: 2 });
    const [head, body] = [Buffer.alloc(700, 'head'), Buffer.alloc(3000, 'the body')];
    link.send(head, body, 0);
    const found = peer.read();
    while (found.at(-1).more) {
      expect(link.sendable).toBe(false);
      const more = peer.flow({ next_incoming_id: found.length, incoming_window: 2 });
      expect(more).toHaveLength(2);
      found.push(...more);
    }
    expect(Math.max(...found.map(({ size }) => size))).toBe(512);
    expect(Buffer.concat(found.map(({ payload }) => payload))).toEqual(Buffer.concat([head, body]));
    expect(peer.connection.framesAcknowledged).toBe(6);
  });

  test('a large body is written by reference', () => {
    const peer = new ScriptedPeer().open();
    const body = Buffer.alloc(5000);
    peer.attachReceiver().link.send(BODY, body, 0);
    peer.read();
    expect(peer.writes.at(-1).at(-1)).toBe(body);
  });

  test('congestion stops a link within a bound, until the transport drains', () => {
    const peer = new ScriptedPeer().open();
    const record = peer.attachReceiver();
    peer.isCongested = true;
    expect(sendAll(record.link, 10_000, Buffer.alloc(1024))).toBeLessThan(1024);
    record.sendableCount = 0;
    peer.read();
    expect([record.link.sendable, record.sendableCount]).toEqual([false, 0]);
    peer.connection.drained();
    peer.read();
    expect([record.link.sendable, record.sendableCount]).toEqual([true, 1]);
  });

  test('new room goes by precedence, even in mid-message, and in turn among equals', () => {
    const peer = new ScriptedPeer().open({ max_frame_size: 512 });
    const records = [0, 1, 2].map((handle) => peer.attachReceiver(handle));
    peer.flow({ incoming_window: 1 });
    const [first, second, urgent] = records;
    for (const record of [first, second]) record.sendable = () => sendAll(record.link, 99, Buffer.alloc(900));
    first.sendable();
    second.sendable();
    urgent.link.precedence = 8;
    expect(urgent.link.sendable).toBe(false);
    urgent.sendable = () => {
      urgent.link.send(EMPTY, BODY, 0);
      urgent.sendable = () => {};
    };
    const found = peer.read();
    while (found.length < 11) found.push(...peer.flow({ next_incoming_id: found.length, incoming_window: 1 }));
    expect(found.map(({ handle }) => handle)).toEqual([0, 2, 0, 0, 0, 1, 1, 0, 0, 1, 1]);
  });
});
