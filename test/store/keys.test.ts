import { expect, test } from 'vitest';
import { referral } from '../../libs/store/redis/connection.js';
import { configFolder, EDGE } from '../config/files.js';

const { edge } = configFolder();
const storeOf = (keys) => edge(`${EDGE}store: { ${keys} }`).store;

test('addresses get their default ports, and a group is the same in any case', () => {
  const store = storeOf('redis: "REDISS://a.example, rediss://b.example:7000/", group: " rj "');
  expect([store.group, ...store.redis.map(({ host }) => host)]).toEqual(['RJ', 'a.example:6379', 'b.example:7000']);
  expect(storeOf('redis: "redis://localhost", group: RJ, sentinel: { primary: ems }').redis[0].port).toBe('26379');
});

test.each([
  ['redis: "redis://a.example", group: RJ', 'only on a loopback address; use rediss://'],
  ['redis: "rediss://u:secret@a.example", group: RJ', 'must not hold a user name or a password'],
  ['redis: ["redis://localhost", "rediss://a.example"], group: RJ', 'mixes'],
  ['redis: [], group: RJ', 'store.redis: is empty'],
  ['redis: "redis://localhost"', 'store.group: is missing'],
  ['redis: "redis://localhost", group: "R}J"', 'letters, digits'],
  ['redis: "redis://localhost", group: RJ, user: ems', 'store.user: needs a password'],
  ['redis: "rediss://localhost", group: RJ, ca: none.crt', 'store.ca: cannot read'],
])('%s is refused', (keys, problem) => expect(() => storeOf(keys)).toThrow(problem));

test('a server cannot send a node to another host in plain text', () => {
  const store = storeOf('redis: "redis://127.0.0.1:1", group: RJ');
  const [plain] = store.redis;
  expect([':2', '::1:3'].map((address) => referral(plain, address).host)).toEqual(['127.0.0.1:2', '[::1]:3']);
  expect(() => referral(plain, 'a.example:6379')).toThrow('only on a loopback address');
});
