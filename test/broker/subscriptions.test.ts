import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TopicTree } from '../../libs/routing/index.js';
import { DURABLE, startEdge, TOPIC } from './rig.js';

const DAY_MS = 86_400_000;

describe('the durable subscription of a participant that is removed', () => {
  async function start() {
    const edge = await startEdge();
    const { node, read, send, pass } = edge;
    const { participants } = node.config;
    read(TOPIC, DURABLE).consumer.close();
    send(TOPIC, { message_id: 'before' });
    await pass();
    const reloadAfter = (days, isListed) => {
      node.skewMs += days * DAY_MS;
      node.config.participants = isListed ? participants : { RJ_JAL: {} };
      node.reload();
      return pass();
    };
    await reloadAfter(0, false);
    return { ...edge, reloadAfter };
  }

  test('draws nothing, and keeps what it holds for its return', async () => {
    const { node, read, send, pass, reloadAfter } = await start();
    expect(node.core.broker.bindings.interest()).toEqual([]);
    send(TOPIC, { message_id: 'meanwhile' });
    await reloadAfter(29, false);
    await reloadAfter(0, true);
    // Each absence is counted by itself.
    await reloadAfter(29, false);
    await reloadAfter(29, false);
    await reloadAfter(2, true);
    const reader = read(TOPIC, DURABLE);
    await pass();
    expect(reader.ids()).toEqual(['before']);
  });

  test.each(['reload', 'start'])('is deleted by a %s after 30 days', async (how) => {
    const { node, restart, pass, reloadAfter } = await start();
    node.settings = node.core.broker.context.settings;
    await restart();
    if (how === 'reload') await reloadAfter(31, false);
    else {
      node.skewMs += 31 * DAY_MS;
      await restart();
    }
    await pass();
    expect([...node.store.records.keys()].filter((key) => key.startsWith('document:subscription'))).toEqual([]);
    expect(node.core.broker.context.counts.dropped.get('unsubscribed')).toBe(1);
  });
});

test('filters that are added one at a time are each bound once', async () => {
  const { subscriptions, bindings } = (await startEdge()).node.core.broker;
  const add = vi.spyOn(TopicTree.prototype, 'add');
  onTestFinished(() => add.mockRestore());
  const subscription = subscriptions.create({ owner: 'RJ_JCAB', filters: [], isDurable: false, isShared: false });
  for (let n = 0; n < 1000; n++) {
    subscriptions.update(subscription, { filters: [...subscription.terms.filters, { pattern: ['apac', `n${n}`] }] });
  }
  expect(add.mock.calls.length).toBe(1000);
  subscriptions.update(subscription, { filters: subscription.terms.filters.slice(-1) });
  expect(bindings.interest()).toEqual([['apac', 'n999']]);
});
