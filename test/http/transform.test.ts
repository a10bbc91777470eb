import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { conversionOf } from '../../libs/http-gateway/conversion.js';
import { Region } from '../support/region.js';
import { backend, call, expectProblem, FILING, open, SCHEMES } from './web.js';

const DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>';
const toXml = (text) => String(conversionOf('application/json', 'xml').convert(Buffer.from(text)));
const toJson = (body, type = 'text/xml') => JSON.parse(String(conversionOf(type, 'json').convert(Buffer.from(body))));

describe('JSON and XML', () => {
  test('attributes, text, repeats and prefixes', () => {
    const xml =
      '<fx:plan xmlns:fx="urn:x" id="0711"><leg>RJAA</leg><leg>WSSS</leg><fuel unit="kg">1.50</fuel></fx:plan>';
    const json = {
      'fx:plan': {
        '@xmlns:fx': 'urn:x',
        '@id': '0711',
        leg: ['RJAA', 'WSSS'],
        fuel: { '@unit': 'kg', '#text': '1.50' },
      },
    };
    expect(toJson(xml)).toEqual(json);
    expect(toXml(JSON.stringify(json))).toBe(DECLARATION + xml);
  });

  test('numbers keep their digits', () => {
    expect(toXml('{"a":{"b":[12345678901234567890,1.50,-1e400,true,null,"\\"1"]}}')).toBe(
      `${DECLARATION}<a><b>12345678901234567890</b><b>1.50</b><b>-1e400</b><b>true</b><b></b><b>"1</b></a>`,
    );
  });

  test('any text stays text, there and back', async () => {
    const unit = fc.constantFrom(...'<>&"\'\n\t\r ]a;#東😀', '&amp;', '&#60;', '<![CDATA[', '<!DOCTYPE', '$&');
    const check = (middle) => {
      const document = { a: { '@b': `x${middle}x`, c: `x${middle}x` } };
      expect(toJson(toXml(JSON.stringify(document)))).toEqual(document);
    };
    await fc.assert(fc.property(fc.string({ unit }), check), { seed: 4 });
  });

  test('references, CDATA and character sets', () => {
    expect(toJson('<a>&#233;&#x6771;<![CDATA[<&amp;>]]></a>')).toEqual({ a: 'é東<&amp;>' });
    expect(toJson(`<a>${'&lt;'.repeat(100_000)}</a>`).a).toBe('<'.repeat(100_000));
    const latin = (head) => Buffer.from(`${head}<a>é</a>`, 'latin1');
    expect(toJson(latin('<?xml version="1.0" encoding="ISO-8859-1"?>'))).toEqual({ a: 'é' });
    expect(toJson(latin(''), 'text/xml; charset=ISO-8859-1')).toEqual({ a: 'é' });
    expect(toJson(Buffer.from('\uFEFF<a>é</a>', 'utf16le'))).toEqual({ a: 'é' });
    expect(() => toJson(latin(''))).toThrow('utf-8');
  });

  test.each([
    ['{"a":1,"b":2}', 'one key'],
    ['[1]', 'one key'],
    ['{"a><b":1}', 'not an XML name'],
    ['{"a":{"@b=\\"\\" c":1}}', 'not an XML name'],
    ['{"a":{"b":[[1]]}}', 'needs text'],
    ['{"a":"\\u0000"}', 'cannot hold'],
    [`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`, 'levels deep'],
    [`{"a":{"${'b'.repeat(10_000)}":[${'1,'.repeat(10_000)}1]}}`, 'too large'],
  ])('JSON that XML cannot hold (%#)', (text, reason) => expect(() => toXml(text)).toThrow(reason));

  test.each([
    ['<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', 'DOCTYPE'],
    ['<a><b></a>', 'well-formed'],
    [`${'<a>'.repeat(200)}${'</a>'.repeat(200)}`, 'nested'],
  ])('XML that is refused (%#)', (text, reason) => expect(() => toJson(text)).toThrow(reason));
});

describe('a legacy service', () => {
  const region = new Region(SCHEMES);
  const edge = region.edge('RJ_EEMS', ['RJ_JAL']);
  const json = { 'content-type': 'application/json' };
  const answer =
    (body, headers = {}) =>
    (_, response) =>
      response.writeHead(200, { 'content-type': 'text/xml', server: 'old', etag: '"1"', ...headers }).end(body);
  const jal = (resource, options = {}) => call(edge, 'RJ_JAL', FILING + resource, options);
  let service;

  beforeAll(async () => {
    service = await backend(region, {
      '/cgi/fpl/1': answer('<ack status="ok"/>', { location: '/base/cgi/fpl/2' }),
      '/list': answer(`{"a":{"${'b'.repeat(400)}":[${'1,'.repeat(10_000)}1]}}`, { 'content-type': 'application/json' }),
      '/broken': answer('<ack>'),
      '/huge': answer(`<a>${'x'.repeat(2 << 20)}</a>`),
    });
    const transform = {
      backendFormat: 'xml',
      paths: [{ from: '/plans', to: '/cgi/fpl' }],
      requestHeaders: { set: { 'X-Api-Key': 'k' }, remove: ['Cookie'] },
      responseHeaders: { set: { 'Cache-Control': 'no-store' }, remove: ['Server'] },
    };
    edge.config.services = {
      [FILING]: { backends: service.url, allow: 'RJ_JAL', transform },
      [`${FILING}-json`]: { backends: service.url, allow: 'RJ_JAL', transform: { backendFormat: 'json' } },
    };
    await edge.start();
  });
  afterAll(() => region.close());

  test('paths and headers change both ways', async () => {
    const { text, headers } = await jal('/plans/1?a=1', { headers: { cookie: 'c', 'x-api-key': 'mine' } });
    expect(service.seen.at(-1)).toMatchObject({ url: '/base/cgi/fpl/1?a=1', headers: { 'x-api-key': 'k' } });
    expect([service.seen.at(-1).headers.cookie, headers.server]).toEqual([undefined, undefined]);
    expect(headers).toMatchObject({ 'cache-control': 'no-store', location: `${FILING}/plans/2`, vary: 'Accept' });
    expect(text).toBe('<ack status="ok"/>');
    await jal('/plansx');
    expect(service.seen.at(-1).url).toBe('/base/plansx');
  });

  test('a caller sends and gets the format of its choice', async () => {
    expect((await jal('/echo', { headers: json, body: '{"plan":"é"}' })).text).toBe(`${DECLARATION}<plan>é</plan>`);
    expect(service.seen.at(-1).headers).toMatchObject({ 'content-type': 'application/xml', accept: 'application/xml' });
    const converted = await jal('/plans/1', { headers: { accept: 'text/xml;q=0.5, application/json' } });
    expect([converted.json, converted.headers.etag]).toEqual([{ ack: { '@status': 'ok' } }, undefined]);
    const xml = { headers: { 'content-type': 'application/fixm+xml' }, body: '<a  b="1"/>' };
    expect((await jal('/echo', xml)).text).toBe(xml.body);
    expect((await jal('-json/echo', xml)).text).toBe('{"a":{"@b":"1"}}');
  });

  test('a whole response that its caller reads late outlasts the deadline', async () => {
    const headers = { accept: 'application/xml', 'apac-timeout': '1500' };
    const [response] = await once((await open(edge, 'RJ_JAL', `${FILING}-json/list`, { headers })).end(), 'response');
    await sleep(2000);
    expect([response.statusCode, (await buffer(response)).length > 8_000_000]).toEqual([200, true]);
  });

  test('what cannot be converted is refused, and blamed on the right side', async () => {
    expectProblem(await jal('/bad', { headers: json, body: '{"a":' }), 400, 'RJ_EEMS', /cannot be converted/);
    expectProblem(await jal('/bad', { headers: json, body: `{"a":"${'x'.repeat(2 << 20)}"}` }), 413, 'RJ_EEMS');
    const zipped = { headers: { ...json, 'content-encoding': 'gzip' }, body: gzipSync('{"a":1}') };
    expectProblem(await jal('/bad', zipped), 415, 'RJ_EEMS');
    expect(service.at('/bad')).toEqual([]);
    for (const resource of ['/broken', '/huge']) {
      expectProblem(await jal(resource, { headers: { accept: 'application/json' } }), 502, 'RJ_EEMS', /converted/);
    }
  });
});
