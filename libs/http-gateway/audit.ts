import type { FastifyReply, FastifyRequest } from 'fastify';
import { destination } from 'pino';
import type { Clock } from '../clock/index.js';
import type { NodeSettings } from '../config/index.js';
import type { Log } from '../telemetry/index.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Who has logged in, which for a relayed request is a neighbour. */
    login?: string;
    /** In whose name it is made, once that is known. */
    caller?: string;
    /** Why it was refused or cut short. */
    problem?: string;
  }
}

const TURNED_AWAY = [401, 403, 429];
const FLUSH_MS = 50;
const MAX_BUFFERED_CHARACTERS = 32_768;
const MAX_PATH_CHARACTERS = 512;

/**
 * A line in the node's log for each request. They are written in batches: a write each would cost more than the checks.
 * A request that is turned away costs its caller nothing, so its line is an audit line, and those are bounded.
 */
export class Audit {
  private readonly output = destination({ sync: true });
  private buffered = '';
  private stamp = { now: 0, opening: '' };

  constructor(
    private readonly settings: NodeSettings,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  watch(request: FastifyRequest, { raw: response }: FastifyReply): void {
    const startMs = this.clock.elapsed();
    const address = request.socket.remoteAddress;
    response.on('close', () => {
      const { caller, login, method, url } = request;
      const queryAt = url.indexOf('?');
      const fields = {
        caller,
        address,
        method,
        // The query may hold secrets.
        path: url.slice(0, Math.min(queryAt < 0 ? url.length : queryAt, MAX_PATH_CHARACTERS)),
        status: response.headersSent ? response.statusCode : undefined,
        elapsedMs: Math.round(this.clock.elapsed() - startMs),
        problem: request.problem ?? (response.writableEnded ? undefined : 'the caller went away'),
      };
      if (login && !TURNED_AWAY.includes(response.statusCode)) this.addLine(fields);
      else this.log.warn({ audit: true, client: login, ...fields }, 'request refused');
    });
  }

  flush(): void {
    if (this.buffered !== '') this.output.write(this.buffered);
    this.buffered = '';
  }

  /** In the form that the node's log gives an info line. */
  private addLine(fields: object): void {
    const { clock, settings } = this;
    if (settings.logLevel !== 'info' && settings.logLevel !== 'debug') return;
    const now = clock.now();
    if (now !== this.stamp.now) {
      const common = { level: 'info', time: new Date(now).toISOString(), node: settings.id };
      this.stamp = { now, opening: JSON.stringify(common).slice(0, -1) };
    }
    if (this.buffered === '') clock.after(FLUSH_MS, () => this.flush());
    this.buffered += `${this.stamp.opening},${JSON.stringify(fields).slice(1, -1)},"msg":"request"}\n`;
    if (this.buffered.length > MAX_BUFFERED_CHARACTERS) this.flush();
  }
}
