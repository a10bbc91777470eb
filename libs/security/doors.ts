import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { type TLSSocket, Server as TlsServer } from 'node:tls';
import type { NodeSettings } from '../config/index.js';
import { endpointOf } from '../endpoint/index.js';
import { Condition, Refusal } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import { type Finding, Logins } from './logins.js';
import { Port, type PortLimits } from './port.js';
import { RecentCount } from './recent-count.js';
import { type Callee, problemOfCallee, serverTlsOptions } from './tls-options.js';
import { type Chain, chainOf } from './trust.js';
import type { Visit } from './visit.js';

/** Every connection of a process, in or out and whatever its protocol: who is at the other end, and whether they may stay. */
export class Doors {
  readonly logins: Logins;
  private readonly ports = new Map<Server, Port>();
  private readonly visits = new WeakMap<Socket, Visit>();
  private readonly dialled = new Map<TLSSocket, { callee: Callee; chain: Chain }>();
  private readonly failures = new RecentCount();

  constructor(
    private settings: NodeSettings,
    private readonly log: Log,
  ) {
    this.logins = new Logins(settings);
  }

  /** The logins refused within the last minute. */
  get failureCount(): number {
    return this.failures.total;
  }

  async listen(server: Server, url: URL): Promise<void> {
    this.guard(server, url);
    await once(server.listen(endpointOf(url)), 'listening').catch((cause: Error) => {
      throw new Error(`cannot listen on ${url.href}: ${cause.message}`);
    });
    server.on('error', (error) => this.log.error({ url: url.href, cause: error.message }, 'cannot accept'));
  }

  /** Takes charge of a server's connections and certificates, before it listens. */
  guard(server: Server, url: URL, limits: () => PortLimits = () => this.settings.limits): void {
    const port = new Port(url, limits, { logins: this.logins, log: this.log, refused: () => this.failures.add() });
    this.ports.set(server, port);
    server.once('close', () => this.ports.delete(server));
    const welcome = (socket: Socket) => {
      const visit = port.visitOf(socket);
      if (visit) this.visits.set(socket, visit);
      else socket.destroy();
      return visit;
    };
    if (server instanceof TlsServer) {
      // There may have been a reload since its owner read the settings.
      server.setSecureContext(serverTlsOptions(this.settings));
      server.prependListener('secureConnection', (socket) => welcome(socket)?.secured(socket));
      server.on('connection', (socket: Socket) => port.enter(socket));
    } else {
      server.prependListener('connection', (socket) => {
        port.enter(socket);
        welcome(socket);
      });
    }
  }

  /** For a socket that a guarded server has handed out. Throws a Refusal if it was closed at the door. */
  visitOf(socket: Socket): Visit {
    const visit = this.visits.get(socket);
    if (!visit) throw new Refusal(Condition.resourceLimit, 'the connection has been closed');
    return visit;
  }

  /** For a socket that this node has dialled, once its handshake is done. */
  watch(socket: TLSSocket, callee: Callee): void {
    this.dialled.set(socket, { callee, chain: chainOf(socket.getPeerCertificate(true)) });
    socket.once('close', () => this.dialled.delete(socket));
    this.reviewDialled(socket);
  }

  /** Ends the connections of whoever has been revoked or removed, and no others. */
  reconfigure(settings: NodeSettings): void {
    this.settings = settings;
    this.logins.reconfigure(settings);
    // One certificate may have thousands of connections.
    const findings = new Map<string, Finding>();
    const judge = (chain: Chain) =>
      findings.getOrInsertComputed(Buffer.concat(chain).toString('latin1'), () => this.logins.byCertificate(chain));
    for (const [server, { visits }] of this.ports) {
      if (server instanceof TlsServer) server.setSecureContext(serverTlsOptions(settings));
      for (const visit of visits.values()) visit.review(judge);
    }
    for (const socket of this.dialled.keys()) this.reviewDialled(socket);
  }

  private reviewDialled(socket: TLSSocket): void {
    const { settings, logins, log } = this;
    const { callee, chain } = this.dialled.get(socket)!;
    const current = settings.neighbours.find(({ id }) => id === callee.id) ?? callee;
    const cause = problemOfCallee(settings, logins.trust, current, chain);
    if (!cause) return;
    log.warn({ audit: true, client: callee.id, address: socket.remoteAddress, cause }, 'disconnected');
    socket.destroy(new Error(cause));
  }
}
