import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createTestAuthority } from '../../libs/security/index.js';
import { backend, call, FILING, untilStatus } from '../http/web.js';
import { Region, until } from '../support/region.js';
import { atAdmin, onEachProtocol, outcomesOf, SCHEMES } from './callers.js';
import { cheapHash } from './cheap-hash.js';

const region = new Region(SCHEMES);
afterAll(() => region.close());
const edge = region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_LOST', 'RJ_GONE'], { operators: { RJ_OPS: {}, RJ_EXOPS: {} } });
const parent = region.edge('WS_EEMS', ['WS_CAAS']);
region.uplink(edge, parent);
edge.config.admin = edge.config.admin.replace('http', 'https');
const fileOf = (node, name) => join(node.folder, name);
const closed = (sockets) => until(() => sockets.every(({ destroyed }) => destroyed), 'the connections end');
const linkCount = () => edge.findLogs('link up').length;

async function revoke(node, holders) {
  writeFileSync(fileOf(node, 'ca.crl'), await region.authority.revoke(holders.map(({ cert }) => cert)));
  node.config.tls.crl = 'ca.crl';
  expect(await node.reload()).toMatchObject({ msg: 'reloaded' });
}

let bystanders;
beforeAll(async () => {
  edge.config.participants.RJ_WORD = { passwordHash: cheapHash('old') };
  parent.config.services = { [FILING]: { backends: (await backend(region)).url, allow: 'RJ_*' } };
  await region.start();
  await untilStatus(200, edge, 'RJ_JAL', FILING);
  bystanders = await Promise.all(onEachProtocol(edge, 'RJ_JAL').slice(0, 2));
});

async function expectNobodyElseDisturbed() {
  expect(await outcomesOf([...onEachProtocol(edge, 'RJ_JAL'), atAdmin(edge, 'RJ_OPS')])).not.toContain('refused');
  expect(bystanders.map(({ destroyed }) => destroyed)).toEqual([false, false]);
  expect(edge.findLogs({ msg: 'disconnected', client: 'RJ_JAL' })).toEqual([]);
  expect(linkCount()).toBe(1);
}

describe('clients', () => {
  test('a new CA, participant or limit takes effect and disturbs nobody', async () => {
    const authority = await createTestAuthority('Second CA');
    writeFileSync(fileOf(edge, 'both.crt'), region.authority.ca + authority.ca);
    edge.config.tls.ca = 'both.crt';
    edge.config.participants.RJ_NEW = {};
    edge.config.limits = { perParticipant: { links: 500 } };
    await edge.reload();
    const { cert, key } = await authority.issue('RJ_NEW');
    const newcomer = await edge.connect('RJ_NEW', { cert, key });
    await expectNobodyElseDisturbed();

    edge.config.tls.ca = region.certificateFiles('').ca;
    await edge.reload();
    await newcomer.ended();
    await expectNobodyElseDisturbed();
  });

  test('a revoked certificate is cut off and kept out on every protocol, and its successor is let in', async () => {
    const logIn = () => [...onEachProtocol(edge, 'RJ_LOST'), atAdmin(edge, 'RJ_EXOPS')];
    const sockets = await Promise.all(logIn());
    await revoke(edge, [await region.credentials('RJ_LOST'), await region.credentials('RJ_EXOPS')]);
    await closed(sockets);
    expect(edge.findLogs({ audit: true, msg: 'disconnected', cause: 'is revoked' })).toHaveLength(4);
    expect(await outcomesOf(logIn())).toEqual(Array(4).fill('refused'));
    await region.credentials('RJ_LOST', { again: true });
    expect(await outcomesOf(logIn())).toEqual(['in', 'in', 'in', 'refused']);
    await expectNobodyElseDisturbed();
  });

  test('a bad file leaves all the old settings in force, and says why', async () => {
    writeFileSync(fileOf(edge, 'forged.crl'), await (await createTestAuthority()).revoke([]));
    const sound = edge.config;
    edge.config = { ...sound, participants: {}, tls: { ...sound.tls, crl: 'forged.crl' } };
    expect((await edge.reload()).cause).toMatch(/node.yaml:\d+: tls.crl.*no CA in this config has signed/);
    edge.config = sound;
    await expect(atAdmin(edge, 'RJ_EXOPS')).rejects.toThrow('401');
    await expectNobodyElseDisturbed();
  });

  test('whoever is removed, or has a new password, is disconnected on every protocol', async () => {
    const logIn = () => [...onEachProtocol(edge, 'RJ_GONE'), ...onEachProtocol(edge, 'RJ_WORD', 'old')];
    const sockets = await Promise.all(logIn());
    delete edge.config.participants.RJ_GONE;
    edge.config.participants.RJ_WORD.passwordHash = cheapHash('new');
    await edge.reload();
    await closed(sockets);
    expect(await outcomesOf(logIn())).toEqual(Array(6).fill('refused'));
    await expectNobodyElseDisturbed();
  });
});

test.each([
  ['dials', edge, parent],
  ['is dialled', parent, edge],
])(
  'a revoked neighbour that %s is cut off, comes back with a new certificate, and nothing is lost',
  async (_, revoked, judge) => {
    await untilStatus(200, edge, 'RJ_JAL', FILING);
    const [jal, caas] = [await edge.connect('RJ_JAL'), await parent.connect('WS_CAAS')];
    const send = (from) => Array.from({ length: 100 }, (_, n) => jal.submit('WS_CAAS', { body: from + n }));
    const from = judge.logs.length;
    const sent = send(0);
    await revoke(judge, [await region.credentials(revoked.id)]);
    await judge.waitForLog('link down', { from });
    await judge.waitForLog({ msg: /^login refused|^cannot reach/, cause: 'is revoked' }, { from });
    expect((await call(edge, 'RJ_JAL', FILING)).status).not.toBe(200);
    expect(await Promise.all([...sent, ...send(100)])).toEqual(Array(200).fill({ outcome: 'accepted' }));
    expect(judge.findLogs('link up', from)).toEqual([]);

    const { cert } = await region.credentials(revoked.id, { again: true });
    await revoked.reload();
    const bodies = await (await caas.receiver()).bodies(200);
    expect(bodies.sort((a, b) => a - b)).toEqual([...Array(200).keys()]);
    await untilStatus(200, edge, 'RJ_JAL', FILING);
    for (const socket of await Promise.all(onEachProtocol(revoked, revoked === edge ? 'RJ_JAL' : 'WS_CAAS'))) {
      expect(socket.getPeerCertificate().serialNumber).toBe(new X509Certificate(cert).serialNumber);
    }
    await Promise.all([jal.close(), caas.close()]);
  },
);

test.each([
  ['dials', edge, () => edge.config.uplinks[0]],
  ['is dialled', parent, () => parent.config.edges.RJ_EEMS],
])("a change to a neighbour's ca, at the end that %s, makes a new link and loses nothing", async (_, node, entry) => {
  const [jal, caas] = [await edge.connect('RJ_JAL'), await parent.connect('WS_CAAS')];
  const receiver = await caas.receiver();
  let count = 0;
  entry().ca = 'theirs.crt';
  for (const added of ['', (await createTestAuthority('Next CA')).ca]) {
    writeFileSync(fileOf(node, 'theirs.crt'), region.authority.ca + added);
    const from = node.logs.length;
    const reloading = node.reload();
    while (node.findLogs('link up', from).length === 0) {
      await Promise.all(Array.from({ length: 20 }, () => jal.submit('WS_CAAS', { body: count++ })));
    }
    expect(await reloading).toMatchObject({ msg: 'reloaded' });
  }
  await jal.submit('WS_CAAS', { body: count++ });
  expect((await receiver.bodies(count)).sort((a, b) => a - b)).toEqual([...Array(count).keys()]);
  await Promise.all([jal.close(), caas.close()]);
});

test("a backend's revoked certificate ends the answer that it is giving, and it is not called again", async () => {
  const tls = await region.authority.issue('backend');
  const { url, seen } = await backend(region, { '/slow': (_, response) => response.write('half') }, { tls });
  parent.config.services[FILING] = { backends: url, allow: 'WS_CAAS' };
  await parent.reload();
  const underWay = outcomesOf([
    call(parent, 'WS_CAAS', `${FILING}/slow`).then(({ status }) => expect(status).toBe(200)),
  ]);
  await until(() => seen.length === 1, 'the backend is called');
  await revoke(parent, [tls]);
  expect(await underWay).toEqual(['refused']);
  expect([(await call(parent, 'WS_CAAS', FILING)).status, seen.length]).toEqual([502, 1]);
});
