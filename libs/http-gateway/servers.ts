import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NodeSettings } from '../config/index.js';
import { type Doors, serverTlsOptions } from '../security/index.js';
import type { Log } from '../telemetry/index.js';
import type { Convoy } from './convoy.js';
import { Pipeline } from './pipeline.js';
import { Problem, rawProblem } from './problem.js';

const HEADERS_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 60_000;
/** Above the longest poll for messages. */
const SILENCE_MS = 75_000;
const CHECK_INTERVAL_MS = 1000;
const STOP_GRACE_MS = 5000;
const STOP_POLL_MS = 10;
/** Node stops reading from a connection only when answers pile up, and requests that wait have none. */
const MAX_PIPELINED_REQUESTS = 128;

const SERVER_OPTIONS = {
  keepAliveTimeout: KEEP_ALIVE_MS,
  connectionsCheckingInterval: CHECK_INTERVAL_MS,
  requireHostHeader: false,
  optimizeEmptyRequests: true,
};

const CLIENT_ERRORS: Record<string, [number, string]> = {
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'the request did not arrive in time'],
  HPE_HEADER_OVERFLOW: [431, 'the request line and headers are too long'],
};

/** The HTTPS ports, with a bound on every wait. */
export class Servers {
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Duplex>();
  private readonly pipelines = new WeakMap<Socket, Pipeline>();

  constructor(
    private readonly settings: NodeSettings,
    private readonly log: Log,
    private readonly doors: Doors,
    private readonly arrivals: Convoy,
    private readonly onRequest: RequestListener,
  ) {}

  async listen(urls: URL[]): Promise<void> {
    const { settings } = this;
    for (const url of urls) {
      const server = createServer({ ...serverTlsOptions(settings), ...SERVER_OPTIONS });
      // Every request must come to takeInTurn, with all of its headers. So Node refuses none itself, and cuts none short.
      for (const event of ['request', 'checkExpectation']) server.on(event, this.takeInTurn.bind(this));
      server.maxHeadersCount = 0;
      this.servers.push(server);
      applyLimits(server, settings);
      server.on('connection', (socket: Duplex) => {
        this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
      });
      server.on('clientError', (error: NodeJS.ErrnoException, socket: Socket) => {
        const pipeline = error.code === 'ERR_HTTP_REQUEST_TIMEOUT' && this.pipelines.get(socket);
        if (pipeline) pipeline.reconsider(server.requestTimeout, () => this.dismiss(error, socket));
        else this.dismiss(error, socket);
      });
      await this.doors.listen(server, url);
    }
  }

  reconfigure(settings: NodeSettings): void {
    for (const server of this.servers) applyLimits(server, settings);
  }

  /** Requests under way get a moment to end. */
  async close(): Promise<void> {
    for (const server of this.servers) server.close();
    for (let waitedMs = 0; this.sockets.size > 0 && waitedMs < STOP_GRACE_MS; waitedMs += STOP_POLL_MS) {
      await sleep(STOP_POLL_MS);
      for (const server of this.servers) server.closeIdleConnections();
    }
    for (const socket of this.sockets) socket.destroy();
  }

  /** A pipelined request waits for its connection, since only then can it hear of its loss. */
  private takeInTurn(request: IncomingMessage, response: ServerResponse): void {
    const { socket } = request;
    // The handlers would wait for ever for the end of a connection that has already gone.
    const start = () => this.arrivals.add(() => socket.destroyed || this.onRequest(request, response));
    const pipeline = this.pipelines.get(socket) ?? (response.socket ? undefined : new Pipeline(socket));
    if (!pipeline) return start();
    this.pipelines.set(socket, pipeline);
    pipeline.add(request, response, start);
    if (pipeline.length === MAX_PIPELINED_REQUESTS + 1) {
      this.dismiss(new Error(`more than ${MAX_PIPELINED_REQUESTS} requests are pipelined`), socket);
    }
  }

  /** For a fault of the connection: in its handshake, in its HTTP, or in how slowly or how far ahead it sends. */
  private dismiss({ code = '', message }: NodeJS.ErrnoException, socket: Socket & { _httpMessage?: ServerResponse }) {
    const answer =
      CLIENT_ERRORS[code] ?? (code.startsWith('HPE_') ? [400, 'the request is not valid HTTP'] : undefined);
    // Node's own handler reads this field too: an answer must not land inside a response.
    if (answer && socket.writable && !socket._httpMessage?.headersSent) {
      socket.write(rawProblem(this.settings.id, new Problem(...answer)));
    }
    if (code !== 'ECONNRESET') {
      this.log.info({ audit: true, address: socket.remoteAddress, cause: message.trim() }, 'HTTPS connection dropped');
    }
    socket.destroy();
  }
}

function applyLimits(server: Server, { limits }: NodeSettings): void {
  server.headersTimeout = Math.min(HEADERS_TIMEOUT_MS, limits.httpTimeoutMs);
  // These two come after a forwarded request's own deadline, which gives the better answer.
  server.requestTimeout = limits.httpTimeoutMs + CHECK_INTERVAL_MS;
  server.timeout = Math.max(SILENCE_MS, server.requestTimeout);
}
