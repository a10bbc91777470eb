import { expect, test } from 'vitest';
import { deliveryKey } from '../../libs/broker/duplicates.js';

test.each([0, 7, 10, 2 ** 31, 2 ** 32 - 1])('a key spells the checksum %d as stored marks have it', (checksum) => {
  const envelope = { packing: { size: 5000, checksum }, idKey: 's1' };
  expect(deliveryKey(envelope, 'WS_CAAS.OUT')).toBe(`WS_CAAS.OUT 5000 ${checksum} s1`);
});
