import { describe, expect, test } from 'vitest';
import { verifyPassword } from '../../libs/security/index.js';
import manifest from '../../package.json' with { type: 'json' };
import { configFolder, EDGE, GATEWAY } from '../config/files.js';
import { swimEms } from './command.js';

const { folder, write } = configFolder();

test('--version', () => expect(swimEms(['--version']).stdout).toBe(`${manifest.version}\n`));

test.each(['a long secret \n', '\uFEFFa long secret \r\n', 'a long secret '])('passwd reads %j', async (input) => {
  expect(await verifyPassword('a long secret ', swimEms(['passwd'], input).stdout.trim())).toBe(true);
});

test.each(['too short', 'abababababababab'])('passwd refuses the weak %j', (input) => {
  expect(swimEms(['passwd'], input)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('12') });
});

test.each(['password1234', 'P@ssw0rd2027!', 'qwertyuiop[]', 'abcdefghijklmn'])(
  'passwd refuses the common %j',
  (input) => {
    expect(swimEms(['passwd'], input)).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('common'),
    });
  },
);

test.each(['', '\r\n'])('passwd refuses %j', (input) => {
  expect(swimEms(['passwd'], input)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('empty') });
});

test('a node given the wrong file says so in one line', () => {
  const path = write('gateway.yaml', GATEWAY);
  expect(swimEms(['edge', '--config', path])).toMatchObject({
    status: 1,
    stderr: `${path}:2: role: is gateway, so run this file with "swim-ems gateway"\n`,
  });
});

describe('check', () => {
  const check = (files) => {
    const { status, stderr } = swimEms(['check', ...Object.entries(files).map(([name, text]) => write(name, text))]);
    const problems = stderr.replaceAll(`${folder}/`, '').split('\n').filter(Boolean);
    expect(status).toBe(problems.length > 0 ? 1 : 0);
    return problems;
  };
  const child = `${EDGE}participants: { RJ_JAL: }\nuplinks: [{ id: RJ_GEMS, url: "amqp://127.0.0.1:1", password: a long secret }]`;
  const login = `{ passwordHash: ${swimEms(['passwd'], 'a long secret').stdout.trim()} }`;

  test('passes a region with its registry', () => {
    const registry = 'prefixes: { RJ: { country: JP } }';
    expect(check({ 'e.yaml': child, 'g.yaml': `${GATEWAY}edges: { RJ_EEMS: ${login} }`, 'r.yaml': registry })).toEqual(
      [],
    );
  });

  test('goes on after a faulty file', () => {
    expect(check({ 'e.yaml': `${EDGE}serves: 1`, 'g.yaml': `${GATEWAY}peers: 1` })).toHaveLength(2);
  });

  test('finds a link that cannot come up', () => {
    expect(check({ 'e.yaml': child, 'g.yaml': GATEWAY })).toEqual([
      'e.yaml:6: uplinks[0]: RJ_GEMS does not list RJ_EEMS under edges in g.yaml',
    ]);
    const parent = `${GATEWAY}edges: { RJ_EEMS: }`;
    expect(check({ 'e.yaml': child, 'g.yaml': parent })[0]).toContain('has no passwordHash in g.yaml');
    expect(check({ 'e.yaml': `${EDGE}uplinks: { id: RJ_GEMS }`, 'g.yaml': parent })[0]).toContain('nobody dials');
  });

  test('finds one participant on two Edges of a region', () => {
    const parent = `${GATEWAY}edges: { RJ_EEMS: ${login}, RJ_EEMS2: ${login} }`;
    expect(check({ 'e.yaml': child, 'e2.yaml': child.replace('RJ_EEMS', 'RJ_EEMS2'), 'g.yaml': parent })).toEqual([
      'e2.yaml:5: participants.RJ_JAL: is also a participant of RJ_EEMS, in e.yaml',
    ]);
  });

  test('finds active-active Gateways that are not peers', () => {
    const member = (id, peers, store = 'redis: "redis://127.0.0.1", group: RJ') =>
      `${GATEWAY.replace('RJ_GEMS', id)}store: { ${store} }\npeers: { ${peers} }`;
    const alone = member('RJ_GEMS', '');
    const advice = 'so the two are an active-active pair; list RJ_GEMS2 under peers, or give each its own group';
    expect(
      check({ 'a/g.yaml': alone, 'b/g.yaml': member('RJ_GEMS2', '', 'redis: "redis://localhost:6379", group: rj') }),
    ).toEqual([
      `a/g.yaml:5: store.group: RJ_GEMS2 in b/g.yaml has the same group and Redis, ${advice}`,
      expect.stringMatching(/^b.g.yaml:5: .*list RJ_GEMS under peers/),
    ]);
    for (const files of [
      [
        member('RJ_GEMS', 'RJ_GEMS2: { url: "amqp://127.0.0.1:1", password: x }'),
        member('RJ_GEMS2', `RJ_GEMS: ${login}`),
      ],
      [alone, alone],
      [alone, member('RJ_GEMS2', '', 'redis: "redis://127.0.0.1", group: WS')],
      [alone, member('RJ_GEMS2', '', 'redis: "redis://127.0.0.1:6380", group: RJ')],
    ]) {
      expect(check({ 'g.yaml': files[0], 'g2.yaml': files[1] })).toEqual([]);
    }
  });

  test('asks each of several OAuth issuers whom it may name', () => {
    const issuer = (name, more = '') => `\n  - { issuer: ${name}, audience: a, jwks: "https://localhost/", ${more} }`;
    expect(check({ 'e.yaml': `${EDGE}oauth:${issuer('a', 'participants: RJ_JAL')}${issuer('b')}` })).toEqual([
      expect.stringMatching(/^e.yaml:7: oauth.1..participants: is needed when there are several issuers/),
    ]);
  });

  test('joins folders only where one node dials the other', () => {
    const files = { 'a/e.yaml': child, 'b/e.yaml': `${EDGE.replace('RJ_EEMS', 'RJ_LAB')}participants: { RJ_JAL: }` };
    expect(check({ ...files, 'b/g.yaml': GATEWAY })).toEqual([]);
    expect(check({ ...files, 'b/g.yaml': `${GATEWAY}listen: amqp://127.0.0.1:1` })).toHaveLength(1);
  });
});
