import type { Socket } from 'node:net';
import { type Porch, Visit } from './visit.js';

export interface PortLimits {
  maxConnections: number;
  maxConnectionsBeforeLogin: number;
}

/** The connections of one listening address. Those that have not logged in give way to newcomers, the oldest first. */
export class Port {
  /** By both ends' addresses, which are all that a TLS socket is known to share with the socket under it. */
  readonly visits = new Map<string, Visit>();
  /** Those that have not logged in, the oldest first, each with its key in `visits`. */
  private readonly strangers = new Map<Visit, string>();
  private readonly porch: Porch;

  constructor(
    private readonly url: URL,
    private readonly limits: () => PortLimits,
    porch: Omit<Porch, 'admitted'>,
  ) {
    this.porch = { ...porch, admitted: (visit) => this.strangers.delete(visit) };
  }

  enter(socket: Socket): void {
    if (socket.remoteAddress === undefined || !this.makeRoom(socket)) return void socket.destroy();
    const key = keyOf(socket);
    const visit = new Visit(socket, this.url.protocol.slice(0, -1), this.porch);
    this.visits.set(key, visit);
    this.strangers.set(visit, key);
    socket.once('close', () => this.forget(visit, key));
  }

  /** Undefined for a socket that has gone. */
  visitOf(socket: Socket): Visit | undefined {
    return this.visits.get(keyOf(socket));
  }

  private makeRoom({ remoteAddress }: Socket): boolean {
    const { maxConnections, maxConnectionsBeforeLogin } = this.limits();
    if (this.visits.size < maxConnections && this.strangers.size < maxConnectionsBeforeLogin) return true;
    const fields = { audit: true, url: this.url.href };
    const [oldest] = this.strangers;
    if (!oldest) {
      this.porch.log.warn({ ...fields, address: remoteAddress }, 'connection refused: limits.connections is reached');
      return false;
    }
    const [visit, key] = oldest;
    this.porch.log.info({ ...fields, address: visit.address }, 'connection dropped: it had not logged in');
    this.forget(visit, key);
    visit.socket.destroy();
    return true;
  }

  private forget(visit: Visit, key: string): void {
    this.strangers.delete(visit);
    if (this.visits.get(key) === visit) this.visits.delete(key);
  }
}

function keyOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
