import { once } from 'node:events';
import { connect } from 'node:tls';
import { Agent, request } from 'undici';
import { useRegion } from '../support/region.js';

/** A participant or an operator that has only an HTTP client. */
export class Caller {
  static async of(node, name) {
    return new Caller(node, await node.region.credentials(name));
  }

  constructor(node, credentials) {
    this.node = node;
    this.tls = { ...credentials, servername: 'localhost' };
    this.dispatcher = new Agent({ connect: this.tls });
    node.region.onClose(() => this.dispatcher.destroy());
  }

  async call(method, path, { json, ...options } = {}) {
    const { dispatcher } = this;
    const url = `${this.node.url('https')}/swim/v1${path}`;
    const response = await request(url, { method, dispatcher, body: json && JSON.stringify(json), ...options });
    const text = await response.body.text();
    return { status: response.statusCode, headers: response.headers, json: text && JSON.parse(text) };
  }

  submit(recipients, body, { headers, ...options } = {}) {
    return this.call('POST', '/messages', {
      body,
      headers: { 'APAC-Recipient-List': recipients, ...headers },
      ...options,
    });
  }

  publish(topic, body, query = {}) {
    return this.call('POST', '/messages', { body, query: { topic, ...query } });
  }

  async pull(queue = 'OUT', query = {}) {
    const { status, json } = await this.call('POST', `/queues/${queue}/pull`, { query });
    if (status !== 200) throw Object.assign(new Error(json.detail), { status });
    return json.messages;
  }

  /** The next message, under its lock. */
  async next(queue = 'OUT', query = {}) {
    const [message] = await this.pull(queue, { wait: 30, ...query });
    return message;
  }

  settle(action, ...messages) {
    return this.call('POST', `/${action}`, { json: { locks: messages.map(({ lock }) => lock) } });
  }

  /** A connection on which a request's head has been written, and from which nothing is read. */
  async open([path, ...headers]) {
    const socket = connect({ host: '127.0.0.1', port: this.node.ports.https, ...this.tls });
    this.node.region.onClose(() => socket.destroy());
    await once(socket, 'secureConnect');
    socket.on('error', () => {});
    socket.write([`POST /swim/v1${path} HTTP/1.1`, 'Host: localhost', ...headers, '', ''].join('\r\n'));
    return socket;
  }
}

export const bytesOf = ({ body, body_base64 }) =>
  body === undefined ? Buffer.from(body_base64, 'base64') : Buffer.from(body);

/** One running Edge, and a caller for each of its logins. */
export async function startEdge(config = {}) {
  const region = useRegion({ schemes: ['amqps', 'https'] });
  const edge = region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_JCAB', 'RJ_ANA'], { operators: { RJ_OPS: {} }, ...config });
  await region.start();
  const names = ['RJ_JAL', 'RJ_JCAB', 'RJ_ANA', 'RJ_OPS'];
  const [jal, jcab, ana, operator] = await Promise.all(names.map((name) => Caller.of(edge, name)));
  return { region, edge, jal, jcab, ana, operator };
}
