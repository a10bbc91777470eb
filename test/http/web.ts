import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer, request } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect } from 'vitest';
import { until } from '../support/region.js';

export const FILING = '/apac/jp/jcab/filing/fixm-4-3';
export const SCHEMES = { schemes: ['amqps', 'https'] };

async function echo(incoming, response) {
  const body = await buffer(incoming).catch(() => undefined);
  incoming.body = body;
  response.end(body);
}

/** A service's instance under /base. It keeps each request in `seen`, and echoes those that `routes` has no key for. */
export async function backend(region, routes = {}, { port = region.port(), tls = undefined } = {}) {
  const seen = [];
  const serve = (incoming, response) => {
    seen.push(incoming);
    (routes[incoming.url.slice('/base'.length).split('?')[0]] ?? echo)(incoming, response);
  };
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  region.onClose(close);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const at = (suffix) => seen.filter(({ url }) => url.endsWith(suffix));
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}/base`, port, seen, at, close };
}

/** `who` is a name to issue a certificate for, PEM texts, or undefined for no certificate. */
async function tlsOf(node, who) {
  const pem = typeof who === 'string' ? await node.region.credentials(who) : who;
  return { ...pem, ca: node.region.authority.ca, host: '127.0.0.1', port: node.ports.https };
}

/** A request that has not been ended. Its path goes out exactly as given. */
export async function open(node, who, path, options = {}) {
  return request({ ...(await tlsOf(node, who)), path, agent: false, ...options }).on('error', () => {});
}

export async function answerTo(outgoing) {
  const [response] = await once(outgoing, 'response');
  const body = await buffer(response);
  const json = /json/.test(response.headers['content-type']) && body.length > 0 ? JSON.parse(String(body)) : undefined;
  return { status: response.statusCode, headers: response.headers, body, text: String(body), json };
}

export async function call(node, who, path, { body = undefined, headers = {}, ...options } = {}) {
  const method = body === undefined ? 'GET' : 'POST';
  const outgoing = await open(node, who, path, {
    method,
    headers: { connection: 'keep-alive', ...headers },
    ...options,
  });
  return answerTo(outgoing.end(body));
}

export function untilStatus(status, ...words) {
  return until(async () => (await call(...words)).status === status, `${words[2]} gives ${status}`);
}

export const dial = async (node, who) => connect(await tlsOf(node, who));

/** Writes text to the port, and resolves with all that comes back until the node closes the connection. */
export async function talk(node, who, text) {
  const socket = await dial(node, who);
  socket.write(text);
  return String(await buffer(socket));
}

export function expectProblem(answer, status, node, detail = /./) {
  expect({ status: answer.status, type: answer.headers['content-type'], document: answer.json }).toMatchObject({
    status,
    type: 'application/problem+json',
    document: { status, node, title: expect.any(String), detail: expect.stringMatching(detail) },
  });
  expect(answer.text).not.toMatch(/127\.0\.0\.1|ECONN|\.js/);
}
