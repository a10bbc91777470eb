import rhea from 'rhea';
import { expect, test } from 'vitest';
import { startEdge } from './rig.js';

/** An Edge that is the uplink of another, so that what comes from below for elsewhere is in transit. */
async function startMiddle() {
  const edge = await startEdge({
    uplinks: [{ id: 'RJ_GEMS' }],
    edges: { VT_EEMS: {} },
  });
  const { node, read } = edge;
  const neighbour = (name) => node.settings.neighbours.find(({ id }) => id === name);
  const answers = [];
  node.store.latencyMs = () => 100;
  return {
    ...edge,
    answers,
    onward: () => read('', {}, (outlet) => node.core.broker.openLane(neighbour('RJ_GEMS'), outlet, {})),
    fromBelow(message_id, APAC_RECIPIENT_LIST) {
      const application_properties = { APAC_SOURCE: 'VT_THAI', APAC_RECIPIENT_LIST, APAC_TIMESTAMP: 'VT_EEMS_OUT:1' };
      const bytes = rhea.message.encode({ message_id, application_properties, body: 'text' });
      node.core.broker.forward(neighbour('VT_EEMS'), bytes, (refusal) =>
        answers.push(refusal?.condition ?? 'accepted'),
      );
    },
  };
}

test('a copy in transit goes on at once and in order, but its answer and a recipient here wait for the commit', async () => {
  const { fromBelow, onward, read, pass, answers } = await startMiddle();
  const [next, here] = [onward(), read('RJ_JCAB.OUT')];
  fromBelow('both', 'RJ_JCAB,WS_CAAS');
  fromBelow('through', 'WS_CAAS');
  await pass(50);
  expect([next.ids(), here.ids(), answers]).toEqual([['both', 'through'], [], []]);
  await pass(300);
  expect([next.ids(), here.ids(), answers]).toEqual([['both', 'through'], ['both'], ['accepted', 'accepted']]);
});

test("a participant's message leaves only after its commit", async () => {
  const { send, onward, pass } = await startMiddle();
  const next = onward();
  send('WS_CAAS.OUT', { message_id: 'own' });
  await pass(50);
  expect(next.ids()).toEqual([]);
  await pass(300);
  expect(next.ids()).toEqual(['own']);
});

test('what was accepted in transit outlasts a crash, unless the next node has accepted it', async () => {
  const { fromBelow, onward, pass, restart, answers } = await startMiddle();
  const next = onward();
  for (const id of ['taken', 'left']) fromBelow(id, 'WS_CAAS');
  await pass(1);
  next.messages[0].settle('accepted');
  await pass(300);
  expect(answers).toEqual(['accepted', 'accepted']);
  await restart();
  const again = onward();
  await pass();
  expect(again.ids()).toEqual(['left']);
});

test('if the commit fails, the node before keeps its copy, and its next try is not taken for a repeat', async () => {
  const { node, fromBelow, onward, read, pass, answers } = await startMiddle();
  const [next, here] = [onward(), read('RJ_JCAB.OUT')];
  node.isDiskFailing = true;
  fromBelow('m', 'RJ_JCAB,WS_CAAS');
  await pass(300);
  next.messages[0].settle('accepted');
  node.isDiskFailing = false;
  await pass(2000);
  fromBelow('m', 'RJ_JCAB,WS_CAAS');
  await pass(300);
  expect([answers, here.ids()]).toEqual([['amqp:resource-limit-exceeded', 'accepted'], ['m']]);
});
