import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { decodeJwt, SignJWT, UnsecuredJWT } from 'jose';
import Provider from 'oidc-provider';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTestAuthority } from '../../libs/security/index.js';
import { Region } from '../support/region.js';
import { backend, call, expectProblem, FILING, SCHEMES, untilStatus } from './web.js';

const AUDIENCE = 'https://eems.example/';
const region = new Region(SCHEMES);
const authorisationServer = { region, ports: { https: region.port() } };
const issuer = `https://127.0.0.1:${authorisationServer.ports.https}`;
const gateway = region.gateway('RJ_GEMS');
const [rj, ws] = [region.edge('RJ_EEMS'), region.edge('WS_EEMS', ['WS_CAAS', 'WS_SIA'])];
let service;
let signingKey;
let serve;

/** Starts oidc-provider afresh, with a new key. */
function rotateKey(kid) {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  signingKey = { privateKey, kid };
  const client = (id, keys = {}) => ({ client_id: id, client_secret: 'secret', ...keys });
  serve = new Provider(issuer, {
    jwks: { keys: [{ ...privateKey.export({ format: 'jwk' }), kid }] },
    clientDefaults: { grant_types: ['client_credentials'], response_types: [], id_token_signed_response_alg: 'ES256' },
    clients: [
      client('WS_CAAS'),
      client('WS_GEMS'),
      client('WS_SIA', { tls_client_certificate_bound_access_tokens: true }),
    ],
    ttl: { ClientCredentials: 600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      mTLS: {
        enabled: true,
        certificateBoundAccessTokens: true,
        getCertificate: ({ socket }) => socket.getPeerX509Certificate(),
      },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: () => ({
          scope: 'swim filing',
          accessTokenFormat: 'jwt',
          jwt: { sign: { alg: 'ES256' } },
        }),
      },
    },
  }).callback();
}

async function tokenFor(client, { scope = 'swim filing', resource = AUDIENCE, certificate = undefined } = {}) {
  const { json } = await call(authorisationServer, certificate, '/token', {
    auth: `${client}:secret`,
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: String(new URLSearchParams({ grant_type: 'client_credentials', scope, resource })),
  });
  expect(json).toHaveProperty('access_token');
  return json.access_token;
}

/** A token of the provider's, with other claims than it would give. */
async function altered(claims, { privateKey, kid } = signingKey) {
  const payload = { ...decodeJwt(await tokenFor('WS_CAAS')), ...claims };
  return new SignJWT(payload).setProtectedHeader({ alg: 'ES256', kid }).sign(privateKey);
}

const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const use = (token, certificate = undefined) => call(ws, certificate, FILING, bearer(token));

beforeAll(async () => {
  rotateKey('first');
  const tls = { ...(await region.credentials('ISSUER')), requestCert: true, rejectUnauthorized: false };
  const server = createServer(tls, (incoming, response) => serve(incoming, response));
  await once(server.listen(authorisationServer.ports.https, '127.0.0.1'), 'listening');
  region.onClose(() => server.close().closeAllConnections());
  service = await backend(region);
  rj.config.services = { [FILING]: { backends: service.url, allow: 'WS_*', scopes: 'filing' } };
  ws.config.oauth = [
    { issuer, audience: AUDIENCE, jwks: `${issuer}/jwks`, ca: ws.config.tls.ca, scopes: 'swim', participants: 'WS_*' },
    { issuer: 'airline', audience: AUDIENCE, jwks: `${issuer}/jwks`, ca: ws.config.tls.ca, participants: 'ws_sia' },
    {
      issuer: 'strict',
      audience: AUDIENCE,
      jwks: `${issuer}/jwks`,
      ca: ws.config.tls.ca,
      certificateBinding: 'required',
      participants: '*',
    },
    { issuer: 'unverified', audience: AUDIENCE, jwks: `${issuer}/jwks`, participants: '*' },
  ];
  for (const edge of [rj, ws]) region.uplink(edge, gateway);
  await region.start();
  await untilStatus(200, ws, 'WS_CAAS', FILING);
});
afterAll(() => region.close());

test('a token logs its client in, and stays at the first Edge', async () => {
  const token = await tokenFor('WS_CAAS');
  expect([(await use(token)).status, (await use(token)).status]).toEqual([200, 200]);
  expect(service.seen.at(-1).headers).toMatchObject({ 'apac-source': 'WS_CAAS', 'apac-scope': 'swim filing' });
  expect(service.seen.at(-1).rawHeaders.join()).not.toContain(token);
  expect((await call(ws, undefined, '/swim/v1/topics', bearer(token))).status).toBe(200);
});

test("the issuer's scopes are needed at the first Edge, and the service's at the last", async () => {
  expectProblem(await use(await tokenFor('WS_CAAS', { scope: 'filing' })), 403, 'WS_EEMS', /scopes: swim/);
  const { headers } = bearer(await tokenFor('WS_CAAS', { scope: 'swim' }));
  const refusal = await call(ws, undefined, FILING, { headers: { ...headers, 'apac-scope': 'filing' } });
  expectProblem(refusal, 403, 'RJ_EEMS', /scopes: filing/);
  expect(refusal.headers['www-authenticate']).toBe('Bearer error="insufficient_scope", scope="filing"');
});

test.each([
  ['for another audience', () => tokenFor('WS_CAAS', { resource: 'https://other.example/' }), /aud/],
  ['for no participant', () => tokenFor('WS_GEMS'), /not a participant/],
  ["for another issuer's participant", () => altered({ iss: 'airline' }), /issuer may not name "WS_CAAS"/],
  ['in the name of a neighbour', () => altered({ client_id: 'RJ_GEMS' }), /may not name/],
  ['of another issuer', () => altered({ iss: 'https://other.example' }), /issuer/],
  ['that has expired', () => altered({ exp: Math.floor(Date.now() / 1000) - 60 }), /exp/],
  ['that never expires', () => altered({ exp: undefined }), /exp/],
  ['that is bound by DPoP', () => altered({ cnf: { jkt: 'key' } }), /not bound/],
  ['that is unbound where binding is required', () => altered({ iss: 'strict' }), /not bound/],
  ['with no signature', async () => new UnsecuredJWT(decodeJwt(await altered({}))).encode(), /alg/],
  [
    'of another key',
    () => altered({}, { ...signingKey, ...generateKeyPairSync('ec', { namedCurve: 'P-256' }) }),
    /sign/,
  ],
  ['that is no JWT', () => 'opaque', /JWT/],
])('a token %s is refused', async (_, make, reason) => {
  const refusal = await use(await make());
  expectProblem(refusal, 401, 'WS_EEMS', reason);
  expect(refusal.headers['www-authenticate']).toBe('Bearer error="invalid_token"');
});

test('an issuer names its own participant', async () => {
  expect((await use(await altered({ iss: 'airline', client_id: 'WS_SIA' }))).status).toBe(200);
});

test('a remembered token still expires', async () => {
  const token = await altered({ exp: Math.floor(Date.now() / 1000) + 1 });
  expect((await use(token)).status).toBe(200);
  await untilStatus(401, ws, undefined, FILING, bearer(token));
});

test('a bound token works only with its certificate, whoever issued that', async () => {
  const certificate = await (await createTestAuthority('its own')).issue('anything');
  const token = await tokenFor('WS_SIA', { certificate });
  expect((await use(token, certificate)).status).toBe(200);
  for (const other of [undefined, 'WS_SIA']) expectProblem(await use(token, other), 401, 'WS_EEMS', /bound/);
});

test('keys from a server that does not prove itself are not used', async () => {
  expectProblem(await use(await altered({ iss: 'unverified' })), 503, 'WS_EEMS', /cannot be fetched/);
});

test('a new key is learned, and the old one forgotten, with no reload', async () => {
  const old = await altered({ jti: 'not yet used' });
  rotateKey('second');
  await untilStatus(200, ws, undefined, FILING, bearer(await tokenFor('WS_CAAS')));
  expectProblem(await use(old), 401, 'WS_EEMS', /key/);
});

test('a lone issuer names any participant, until a reload confines it', async () => {
  const token = await tokenFor('WS_CAAS');
  for (const [participants, status] of [
    ['WS_SIA', 401],
    [undefined, 200],
  ]) {
    expect((await use(token)).status).not.toBe(status);
    ws.config.oauth = [{ ...ws.config.oauth[0], participants }];
    await ws.reload();
    expect((await use(token)).status).toBe(status);
  }
});

test('no keys are taken from a server whose certificate has been revoked', async () => {
  const { cert } = await region.credentials('ISSUER');
  writeFileSync(join(ws.folder, 'ca.crl'), await region.authority.revoke([cert]));
  ws.config.tls.crl = 'ca.crl';
  await ws.reload();
  rotateKey('third');
  await untilStatus(503, ws, undefined, FILING, bearer(await tokenFor('WS_CAAS')));
  await ws.waitForLog({ msg: 'cannot fetch signing keys', cause: 'is revoked' });
});
