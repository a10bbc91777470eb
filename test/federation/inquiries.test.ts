import { expect, test } from 'vitest';
import { encodeControlMessage } from '../../libs/federation/control-message.js';
import { scriptNeighbour } from '../node/scripted-neighbour.js';
import { until, useRegion } from '../support/region.js';

const CONTROL = '$ems/1/control';

test('replies do not pile up for a neighbour that asks and does not read', async () => {
  const region = useRegion();
  const edge = region.edge('RJ_EEMS', ['RJ_JAL']);
  const gateway = await scriptNeighbour(region, edge, 'RJ_GEMS');
  await edge.start();
  const { session } = await until(() => gateway.lanes.at(-1), 'the Edge dials');
  const control = session.find_receiver(({ target }) => target?.address === CONTROL);
  let toldCount = 0;
  control.on('message', () => toldCount++);

  // It has given credit for 1,000 control messages.
  const sender = session.open_sender(CONTROL);
  let [askedCount, settledCount] = [0, 0];
  sender.on('settled', () => settledCount++);
  sender.on('sendable', () => {
    while (askedCount < 5000 && sender.sendable()) {
      const inquiry = { id: String(askedCount++), subject: 'status', text: '', prefixes: [], budgetMs: 0 };
      sender.send(encodeControlMessage({ inquiry }), undefined, 0);
    }
  });
  await until(() => settledCount === 5000, 'all are taken');

  control.add_credit(10_000);
  await until(() => toldCount >= 3000, 'those that waited come');
  await gateway.forward({ body: 'a round trip' });
  expect(toldCount).toBeLessThan(3100);
});
