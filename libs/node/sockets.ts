import { connect, createServer, isIP, type Server, type Socket } from 'node:net';
import { connect as connectTls, createServer as createTlsServer, TLSSocket } from 'node:tls';
import type { Connection, Transport } from '../amqp/index.js';
import type { NeighbourSettings, NodeSettings } from '../config/index.js';
import { endpointOf, usesTls } from '../endpoint/index.js';
import type { Network } from '../federation/index.js';
import { attachSocket } from '../network/index.js';
import { clientTlsOptions, type Doorkeeper, type Doors, serverTlsOptions } from '../security/index.js';
import type { Log } from '../telemetry/index.js';

/** A node's real network: the ports that it listens on, and its calls to neighbours. */
export class Sockets implements Network {
  readonly random = Math.random;
  private readonly servers: Server[] = [];
  private readonly open = new Set<Socket>();

  constructor(
    private settings: NodeSettings,
    private readonly log: Log,
    private readonly doors: Doors,
    /** When it aborts, every connection is cut at once, with nothing more said. */
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.cut());
  }

  dial(neighbour: NeighbourSettings, url: URL, make: (transport: Transport) => Connection): void {
    const endpoint = endpointOf(url);
    const servername = isIP(endpoint.host) ? undefined : endpoint.host;
    // A link that outlives a reload has the settings that it started with, and its CA may have changed since.
    const callee = this.settings.neighbours.find(({ id }) => id === neighbour.id) ?? neighbour;
    const socket = usesTls(url)
      ? connectTls({ ...endpoint, servername, ...clientTlsOptions(this.settings, callee) })
      : connect(endpoint);
    if (socket instanceof TLSSocket) socket.once('secureConnect', () => this.doors.watch(socket, callee));
    this.track(socket);
    attachSocket(socket, make);
  }

  /** Each protocol's function takes a socket whose TLS handshake, if any, is done. */
  async listen(protocols: Record<string, ((socket: Socket, door: Doorkeeper) => void) | undefined>): Promise<void> {
    for (const url of this.settings.listen) {
      const serve = protocols[url.protocol.replace(/s?:$/, '')];
      // The HTTP gateway opens the https:// addresses.
      if (!serve) continue;
      const accept = (socket: Socket) => socket.destroyed || serve(socket, this.doors.visitOf(socket));
      const server = usesTls(url) ? createTlsServer(serverTlsOptions(this.settings), accept) : createServer(accept);
      this.servers.push(server);
      server.on('secureConnection', (socket: Socket) => this.track(socket));
      server.on('connection', (socket: Socket) => this.track(socket));
      // Node leaves the socket open after a handshake has timed out.
      server.on('tlsClientError', (error: Error, socket: Socket) => {
        const fields = { audit: true, address: socket.remoteAddress, cause: error.message.trim() };
        if (server.listening) this.log.info(fields, 'TLS handshake failed');
        socket.destroy();
      });
      await this.doors.listen(server, url);
    }
  }

  reconfigure(settings: NodeSettings): void {
    this.settings = settings;
  }

  /** Takes no more connections. Those that are open go on. */
  close(): void {
    for (const server of this.servers) server.close();
  }

  /** Ends every connection, those still in their handshake too. */
  cut(): void {
    this.close();
    for (const socket of this.open) socket.destroy();
  }

  private track(socket: Socket): void {
    if (this.signal.aborted) socket.destroy();
    else this.open.add(socket.once('close', () => this.open.delete(socket)));
  }
}
