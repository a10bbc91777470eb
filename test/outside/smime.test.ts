import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bytesOf, Caller } from '../http/messaging-caller.js';
import { backend, call, FILING, SCHEMES, untilStatus } from '../http/web.js';
import { dataSection } from '../support/amqp-client.js';
import { Region } from '../support/region.js';

/** Large enough to be packed between nodes, with both kinds of line end and bytes that are no text. */
const PLAN = Buffer.concat([Buffer.from('<Point>RJTT</Point>\r\n<Level>350</Level>\n'.repeat(1000)), randomBytes(64)]);
const region = new Region(SCHEMES);
const { rj, ws } = region.figure1();
let service;

beforeAll(async () => {
  service = await backend(region);
  ws.config.services = { [FILING]: { backends: service.url, allow: 'RJ_JAL' } };
  await Promise.all([region.start(), region.credentials('RJ_JAL'), region.credentials('WS_CAAS')]);
  await untilStatus(200, rj, 'RJ_JAL', FILING);
});
afterAll(() => region.close());

const cms = (input, ...words) => execFileSync('openssl', ['cms', '-binary', ...words], { input, stdio: 'pipe' });
const [signer, reader] = ['RJ_JAL', 'WS_CAAS'].map((name) => region.certificateFiles(name));
const sign = (...words) => cms(PLAN, '-sign', '-signer', signer.cert, '-inkey', signer.key, ...words);
const verify = (message) => cms(message, '-verify', '-CAfile', signer.ca, '-purpose', 'any');
const encrypt = (message) => cms(message, '-encrypt', '-aes-256-gcm', reader.cert);
const decrypt = (message) => cms(message, '-decrypt', '-inkey', reader.key, '-recip', reader.cert);

// SWIM-TIYP-0112: the whole message is the body, with MIME-Version and its outer type beside it.
describe.each([
  ['signed', () => sign(), verify],
  ['signed and encrypted', () => encrypt(sign('-nodetach')), (message) => verify(decrypt(message))],
])('an S/MIME message that is %s crosses four nodes and opens', (_, seal, open) => {
  let body;
  let type;
  beforeAll(() => {
    body = seal();
    type = /^Content-Type: (.*)/m.exec(body)[1];
  });
  const expectIntact = (bytes, contentType, version) => {
    expect([contentType, version]).toEqual([type, '1.0']);
    expect(open(bytes).equals(PLAN)).toBe(true);
  };

  test('over AMQP', async () => {
    const [jal, caas] = [await rj.connect('RJ_JAL'), await ws.connect('WS_CAAS')];
    const application_properties = { 'MIME-Version': '1.0' };
    await jal.submit('WS_CAAS', { body: dataSection(body), content_type: type, application_properties });
    const { message } = await (await caas.receiver()).take();
    expectIntact(message.body.content, message.content_type, message.application_properties['MIME-Version']);
    await caas.close();
  });

  test('over HTTPS messaging', async () => {
    const [jal, caas] = [await Caller.of(rj, 'RJ_JAL'), await Caller.of(ws, 'WS_CAAS')];
    await jal.submit('WS_CAAS', body, { headers: { 'content-type': type, 'mime-version': '1.0' } });
    const message = await caas.next();
    await caas.settle('acknowledge', message);
    expectIntact(bytesOf(message), message.content_type, message.properties['MIME-Version']);
  });

  test('to an HTTP service', async () => {
    await call(rj, 'RJ_JAL', FILING, { body, headers: { 'content-type': type, 'mime-version': '1.0' } });
    const { body: bytes, headers } = service.seen.at(-1);
    expectIntact(bytes, headers['content-type'], headers['mime-version']);
  });
});
