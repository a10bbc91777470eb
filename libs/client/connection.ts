import { connect as connectPlain, isIP, type Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import rhea from 'rhea';
import { endpointOf, isLoopback, usesTls } from '../endpoint/index.js';
import { Condition } from '../swim/index.js';
import { type AmqpError, EmsError, refusal } from './errors.js';
import type { Login } from './login.js';
import { Session } from './session.js';
import { type TlsError, tlsProblem } from './tls-problem.js';

const MAX_HANDSHAKE_MS = 5000;
const CLOSE_TIMEOUT_MS = 2000;
const MAX_FAILOVER_URLS = 16;

/** One socket to one Edge. rhea's own reconnection is off, because it forgets what was unsettled. */
export class Connection {
  readonly session: Session;
  /** Resolves with false if the connection ends first. */
  readonly opened: Promise<boolean>;
  /** Resolves with the cause. */
  readonly ended: Promise<Error>;
  private readonly amqp: rhea.Connection;
  private socket!: Socket;
  private cause: Error | undefined;

  constructor(
    readonly url: URL,
    { name, password, secureContext, maxSilenceMs }: Login,
  ) {
    const endpoint = endpointOf(url);
    const servername = isIP(endpoint.host) ? undefined : endpoint.host;
    const mechanisms = rhea.sasl.client_mechanisms();
    if (password === undefined) mechanisms.enable_external();
    // rhea's own PLAIN counts characters for bytes, and so cuts a password that is not ASCII.
    else Object.assign(mechanisms, { PLAIN: () => plainLogin(name, password) });
    const connect = (_port: number, _host: string, _options: unknown, onConnect: () => void) => {
      this.socket = usesTls(url)
        ? connectTls({ ...endpoint, servername, secureContext }, onConnect)
        : connectPlain(endpoint, onConnect);
      return this.socket.setNoDelay();
    };
    const options = {
      ...endpoint,
      connection_details: () => ({ ...endpoint, connect }),
      sasl_mechanisms: mechanisms,
      reconnect: false,
      idle_time_out: Math.ceil(maxSilenceMs / 2),
    };
    this.amqp = rhea.create_container({ id: name }).connect(options);
    this.session = new Session(this.amqp, this.socket);
    this.ended = new Promise((resolve) =>
      this.socket.once('close', () => resolve(this.cause ?? new Error('the connection was lost'))),
    );
    this.opened = new Promise((resolve) => {
      this.amqp.once('connection_open', () => resolve(true));
      void this.ended.then(() => resolve(false));
    });
    this.watchSilence(maxSilenceMs);
    this.watchFailures(name);
  }

  /** The other members of the Edge's pair, less any that would take the login out of TLS. */
  get failoverUrls(): URL[] {
    const servers: unknown = this.amqp.properties?.['failover-server-list'];
    return (Array.isArray(servers) ? servers : []).slice(0, MAX_FAILOVER_URLS).flatMap((server) => {
      const { 'network-host': host, port, scheme = this.url.protocol.slice(0, -1) } = server ?? {};
      const url = URL.parse(`${scheme}://${isIP(host) === 6 ? `[${host}]` : host}:${port}`);
      const mayBePlain = url?.protocol === 'amqp:' && !usesTls(this.url) && isLoopback(url);
      return url && (url.protocol === 'amqps:' || mayBePlain) ? [url] : [];
    });
  }

  /** Outcomes that were given before this call reach the Edge first. */
  async close(): Promise<void> {
    if (this.amqp.is_open()) this.amqp.close();
    else this.socket.destroy();
    const timer = setTimeout(() => this.socket.destroy(), CLOSE_TIMEOUT_MS);
    await this.ended;
    clearTimeout(timer);
  }

  private drop(cause: Error | undefined): void {
    this.cause ??= cause;
    this.socket.destroy();
  }

  /** rhea's own timer misses a peer that never speaks, or that stops in the middle of a frame. */
  private watchSilence(maxSilenceMs: number): void {
    const giveUp = () => this.drop(new Error('it does not answer'));
    const silence = setTimeout(giveUp, maxSilenceMs);
    const handshake = setTimeout(giveUp, MAX_HANDSHAKE_MS);
    this.socket.on('data', () => silence.refresh());
    void this.opened.then(() => clearTimeout(handshake));
    void this.ended.then(() => clearTimeout(silence));
  }

  private watchFailures(name: string): void {
    const { amqp, socket } = this;
    amqp.on('connection_close', ({ error }: { error?: AmqpError }) => {
      if (error?.condition !== Condition.unauthorized) return this.drop(new Error(error?.description ?? 'it closed'));
      this.drop(refusal(`the login of ${name}`, { ...error, description: 'check the name and its credentials' }));
    });
    amqp.on('disconnected', ({ error }: { error?: TlsError }) => {
      const isOfTls = error && ((socket as TLSSocket).authorizationError || error.code?.startsWith('ERR_SSL_'));
      this.drop(isOfTls ? new EmsError('refused', `TLS with ${this.url.host} failed: ${tlsProblem(error)}`) : error);
    });
    amqp.on('session_close', () => this.drop(new Error('it ended the session')));
    // Among these is the 2^32nd delivery, whose id rhea cannot wrap. A new connection counts from zero.
    for (const event of ['error', 'protocol_error']) amqp.on(event, (error: Error) => this.drop(error));
    // rhea stops its timers and its writing when a socket ends or fails, but not when it is destroyed.
    socket.once('close', () => Object.assign(amqp, { socket_ready: false }).eof());
  }
}

/** RFC 4616. */
function plainLogin(name: string, password: string) {
  return {
    start: (done: (error: undefined, response: Buffer) => void) =>
      done(undefined, Buffer.from(`\0${name}\0${password}`)),
  };
}
