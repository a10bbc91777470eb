import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import { BasicConstraintsExtension, X509CertificateGenerator, X509CrlGenerator } from '@peculiar/x509';
import { expect, test } from 'vitest';
import { parseCertificates } from '../../libs/config/index.js';
import { createTestAuthority, Logins } from '../../libs/security/index.js';
import { configFolder, EDGE } from '../config/files.js';

const { folder, write, edge, problems } = configFolder();
// The same name on both, so that only signatures tell them apart.
const [ours, other] = await Promise.all(['CA', 'CA'].map((name) => createTestAuthority(name)));
const branch = await ours.intermediate('Branch');
const twig = await branch.intermediate('Twig');
await ours.writeFiles(folder, ['RJ_EEMS']);
const [first, second, ofBranch, ofTwig] = await Promise.all([ours, ours, branch, twig].map((ca) => ca.issue('RJ_JAL')));

function settingsWith(lists, authorities = ours.ca, keys = {}) {
  write('all.crt', authorities);
  const names = lists.map((list, at) => write(`${at}.crl`, list));
  const tls = JSON.stringify({ cert: 'RJ_EEMS.crt', key: 'RJ_EEMS.key', ca: 'all.crt', crl: names, ...keys });
  return edge(`${EDGE}tls: ${tls}\nparticipants: { RJ_JAL: }`);
}

function whoIsLetIn(settings, holders) {
  const logins = new Logins(settings);
  const chainIn = ({ cert }) => parseCertificates(cert).map(({ raw }) => raw);
  return holders.map((holder) => logins.byCertificate(chainIn(holder)).identity !== undefined);
}

const derOf = (pem) => Buffer.from(pem.replace(/-----[^-]+-----/g, ''), 'base64');

test('every list counts, in one file or several, in PEM or DER', async () => {
  const lists = [await ours.revoke([first.cert]), await branch.revoke([ofBranch.cert])];
  const windows = `\uFEFFIssued on Monday\n${lists.join('')}`.replaceAll('\n', '\r\n');
  for (const files of [lists, [windows], lists.map(derOf), [Buffer.concat(lists.map(derOf))]]) {
    const settings = settingsWith(files, ours.ca + branch.intermediates);
    expect(whoIsLetIn(settings, [first, second, ofBranch, ofTwig])).toEqual([false, true, false, true]);
  }
});

test('a revoked intermediate takes all below it, whether or not it is in tls.ca', async () => {
  const list = await ours.revoke([branch.intermediates]);
  for (const authorities of [ours.ca, ours.ca + branch.intermediates, twig.intermediates + ours.ca]) {
    expect(whoIsLetIn(settingsWith([list], authorities), [first, ofBranch, ofTwig])).toEqual([true, false, false]);
  }
});

test("one CA cannot revoke another's certificate, and a CA without a list locks nobody out", async () => {
  expect(whoIsLetIn(settingsWith([await other.revoke([first.cert])], ours.ca + other.ca), [first])).toEqual([true]);
});

test('a list that has expired still revokes, and locks nobody else out', async () => {
  expect(whoIsLetIn(settingsWith([await ours.revoke([first.cert], -0.5)]), [first, second])).toEqual([false, true]);
});

test('with requireCrl, every CA above a certificate needs a list that is not out of date', async () => {
  const [current, late, ofBranchList] = [await ours.revoke([]), await ours.revoke([], -0.5), await branch.revoke([])];
  for (const [lists, expected] of [
    [[current], [true, false, false]],
    [[ofBranchList], [false, false, false]],
    [
      [late, ofBranchList],
      [false, false, false],
    ],
    [
      [late, current, ofBranchList],
      [true, true, false],
    ],
  ]) {
    const settings = settingsWith(lists, ours.ca + branch.intermediates, { requireCrl: true });
    expect(whoIsLetIn(settings, [first, ofBranch, ofTwig])).toEqual(expected);
  }
});

test('requireCrl is refused where no list could count', () => {
  const tls = 'tls: { cert: RJ_EEMS.crt, key: RJ_EEMS.key, ca: ca.crt, requireCrl: true }';
  expect(problems(() => edge(`${EDGE}${tls}\noauth: { issuer: a, audience: b, jwks: "https://localhost/" }`))).toEqual([
    expect.stringMatching(/5: tls.requireCrl: .*names no list/),
    expect.stringMatching(/6: oauth.0..jwks: needs a ca/),
  ]);
});

test('a list that is forged, changed, cut short or no list at all is an error', async () => {
  const sound = await ours.revoke([first.cert]);
  const changed = derOf(sound);
  changed[changed.indexOf(Buffer.from(parseCertificates(first.cert)[0].serialNumber, 'hex')) + 3] ^= 1;
  for (const [list, problem] of [
    [await other.revoke([]), 'no CA in this config has signed'],
    [changed, 'no CA in this config has signed'],
    [sound + sound.slice(0, 100), 'does not hold whole revocation lists'],
    [derOf(sound).subarray(0, -1), 'does not hold whole revocation lists'],
    [ours.ca, 'does not hold whole revocation lists'],
    [derOf(ours.ca), 'does not hold whole revocation lists'],
    ['', 'is empty'],
  ]) {
    expect(problems(() => settingsWith([list]))).toEqual([expect.stringMatching(`5: tls.crl.*0.crl .*${problem}`)]);
  }
});

const RSA = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256', modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1) };

async function selfSigned(signingAlgorithm) {
  const keys = await crypto.subtle.generateKey(signingAlgorithm, true, ['sign', 'verify']);
  const extensions = [new BasicConstraintsExtension(true)];
  const made = await X509CertificateGenerator.createSelfSigned({
    name: 'CN=RJ_EEMS',
    keys,
    signingAlgorithm,
    extensions,
  });
  return { cert: `${made}\n`, signingKey: keys.privateKey };
}

test.each([
  [RSA, true],
  [{ ...RSA, name: 'RSA-PSS', hash: 'SHA-384', saltLength: 48 }, true],
  [{ name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-384' }, true],
  [{ name: 'Ed25519' }, true],
  [{ name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-1' }, false],
])('a list signed in way %#', async (signingAlgorithm, isTaken) => {
  const { cert, signingKey } = await selfSigned(signingAlgorithm);
  const list = await X509CrlGenerator.create({ issuer: 'CN=RJ_EEMS', signingKey, signingAlgorithm });
  const found = problems(() => settingsWith([Buffer.from(list.rawData)], ours.ca + cert));
  expect(found).toEqual(isTaken ? [] : [expect.stringContaining('SHA-256 or better')]);
});

test('a weak key is refused', async () => {
  const { cert, signingKey } = await selfSigned({ ...RSA, modulusLength: 1024 });
  write('weak.crt', cert);
  write('weak.key', KeyObject.from(signingKey).export({ type: 'pkcs8', format: 'pem' }));
  const found = problems(() => edge(`${EDGE}tls: { cert: weak.crt, key: weak.key, ca: ca.crt }`));
  expect(found).toEqual([expect.stringMatching(/tls.cert: .*key too small/)]);
});
