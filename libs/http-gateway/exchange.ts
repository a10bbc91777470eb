import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import { type Dispatcher, errors } from 'undici';
import type { Clock } from '../clock/index.js';
import type { NodeSettings } from '../config/index.js';
import { onwardHeaders, type ServiceCall } from './call.js';
import { type Conversion, MAX_CONVERTED_BYTES } from './conversion.js';
import { Convoy } from './convoy.js';
import { discardRest, Problem, problemOf, sendProblem } from './problem.js';
import type { Adapter } from './transform.js';
import type { Upstream } from './upstream.js';

/** Each hop gets a little less time, so that the node nearest to a fault is the one that reports it. */
const HOP_MARGIN_MS = 200;
const HOP_MARGIN_SHARE = 0.1;
/** A caller's short deadline says nothing of an upstream's health. */
const LEAST_BLAMED_WAIT_MS = 1000;
/** Node's own mark is 64 KiB, and to pause that often would cost more than the copying. */
const MAX_UNSENT_BYTES = 256 << 10;
const NOTHING = Buffer.alloc(0);

const departures = new Convoy();

export interface Plan {
  call: ServiceCall;
  /** Where to try, in order, and then what to answer if none could be reached. */
  upstreams: Generator<Upstream, Problem>;
  /** Only on the last hop, to a backend. */
  adapter: Adapter | undefined;
  timeoutMs: number;
  maxBodyBytes: number;
  release(): void;
}

export interface ResponseHead {
  statusCode: number;
  headers: IncomingHttpHeaders;
}

export function tooLarge(maxBytes: number): Problem {
  return new Problem(413, `the request's body is over the limit of ${maxBytes} bytes`);
}

/** One request on its way to a backend or a neighbour, and its response on the way back. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly deadlineMs: number;
  private timer: NodeJS.Timeout;
  private headers: IncomingHttpHeaders = {};
  private body: Buffer | 'streamed' | undefined;
  private sendHead!: (head: ResponseHead) => void;
  private upstream: Upstream | undefined;
  /** Set once the request has a connection. From then on it may have arrived, so it is never sent again. */
  private controller: Dispatcher.DispatchController | undefined;
  /** A response that is gathered in order to be converted. */
  private held: { head: ResponseHead; conversion: Conversion; chunks: Buffer[]; bytes: number } | undefined;
  private isReceived = false;
  private isOver = false;
  /** It is the turn of the event loop in which the response begins. */
  private isGathering = false;
  /** The first bytes of that turn, as they may be all of the body. Or a whole converted body. */
  private unsent: Buffer | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly reply: FastifyReply,
    private readonly settings: NodeSettings,
    private readonly clock: Clock,
  ) {
    this.deadlineMs = clock.elapsed() + plan.timeoutMs;
    this.timer = setTimeout(() => this.missDeadline(), plan.timeoutMs);
    reply.raw.on('close', () => this.end());
  }

  start(given: IncomingHttpHeaders, hasBody: boolean, sendHead: (head: ResponseHead) => void): void {
    const { call, adapter } = this.plan;
    if (this.reply.request.socket.destroyed) return this.end();
    this.sendHead = sendHead;
    this.headers = onwardHeaders(call, this.settings.id, given);
    this.body = hasBody ? 'streamed' : undefined;
    const conversion = adapter?.adaptRequest(this.headers);
    if (hasBody && conversion) this.convertRequest(conversion).catch((error: unknown) => this.fail(problemOf(error)));
    else this.tryNext();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.isOver) controller.abort(new Error('cancelled'));
  }

  onResponseStart(_: unknown, statusCode: number, headers: IncomingHttpHeaders): void {
    const { adapter } = this.plan;
    const upstream = this.upstream!;
    if (statusCode < 200) return;
    if (statusCode > 599) return this.fail(new Problem(502, `${upstream.name} answered with the status ${statusCode}`));
    // A neighbour only relays these.
    if (adapter && statusCode >= 502 && statusCode <= 504) upstream.failed(`the answer was ${statusCode}`);
    else upstream.answered();
    const conversion = adapter?.adaptResponse(headers, upstream);
    if (conversion) this.held = { head: { statusCode, headers }, conversion, chunks: [], bytes: 0 };
    else this.respond({ statusCode, headers });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    const { held, reply } = this;
    if (held) {
      held.chunks.push(chunk);
      held.bytes += chunk.length;
      if (held.bytes <= MAX_CONVERTED_BYTES) return;
      return this.fail(new Problem(502, `the response is over the ${MAX_CONVERTED_BYTES} bytes that can be converted`));
    }
    if (this.isGathering && !this.unsent) {
      this.unsent = chunk;
      return;
    }
    this.writeUnsent();
    if (!this.isGathering) this.timer.refresh();
    if (reply.raw.write(chunk) || reply.raw.writableLength < MAX_UNSENT_BYTES) return;
    controller.pause();
    reply.raw.once('drain', () => controller.resume());
  }

  onResponseEnd(): void {
    this.isReceived = true;
    if (this.held) this.unsent = this.convertResponse(this.held.head, this.held.conversion, this.held.chunks);
    if (!this.isOver && !this.isGathering) this.finish();
  }

  onResponseError(_: unknown, error: Error): void {
    const { message } = error;
    const upstream = this.upstream!;
    if (error instanceof errors.InvalidArgumentError) return this.fail(new Problem(400, message));
    if (!this.controller) upstream.unreachable(message);
    if (this.isOver || this.reply.request.socket.destroyed) return this.end();
    if (!this.controller) return this.tryNext();
    upstream.failed(message);
    this.fail(new Problem(502, `${upstream.name} broke off, or did not answer in HTTP`));
  }

  private tryNext(): void {
    const { call, adapter, upstreams, maxBodyBytes } = this.plan;
    const next = upstreams.next();
    if (next.done) return this.fail(next.value);
    this.upstream = next.value;
    const leftMs = Math.max(0, this.deadlineMs - this.clock.elapsed());
    this.headers['apac-timeout'] = String(Math.floor(leftMs - Math.min(HOP_MARGIN_MS, leftMs * HOP_MARGIN_SHARE)));
    const path = adapter ? next.value.basePath + adapter.resource || '/' : call.service + call.resource;
    // The generator reads nothing until there is a connection, so a failed attempt leaves the body whole.
    const body = this.body === 'streamed' ? this.readBody(maxBodyBytes) : this.body;
    const { method } = this.reply.request;
    // Nothing is pipelined, so undici need not look for another request to send when the response begins.
    const options = { method, path: path + call.query, headers: this.headers, body, blocking: false };
    // undici takes an async iterable, although its types do not say so.
    next.value.pool.dispatch(options as Dispatcher.DispatchOptions, this);
  }

  private async *readBody(maxBytes: number): AsyncGenerator<Buffer> {
    const { raw } = this.reply.request;
    let bytes = 0;
    for await (const chunk of raw.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > maxBytes) this.fail(tooLarge(maxBytes));
      // To return would pass off half a body as a whole one.
      if (this.isOver) throw new Error('cancelled');
      yield chunk;
    }
  }

  private async convertRequest({ convert, mediaType }: Conversion): Promise<void> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.readBody(Math.min(this.plan.maxBodyBytes, MAX_CONVERTED_BYTES))) chunks.push(chunk);
    if (this.isOver) return;
    try {
      this.body = convert(Buffer.concat(chunks));
    } catch (error) {
      throw new Problem(400, `the body cannot be converted to ${mediaType}: ${(error as Error).message}`);
    }
    this.headers['content-length'] = String(this.body.length);
    this.tryNext();
  }

  private convertResponse(head: ResponseHead, { convert, mediaType }: Conversion, chunks: Buffer[]) {
    let body: Buffer;
    try {
      body = convert(Buffer.concat(chunks));
    } catch {
      return void this.fail(new Problem(502, `the backend's response cannot be converted to ${mediaType}`));
    }
    if (body.length > 0) head.headers['content-length'] = String(body.length);
    this.respond(head);
    return body;
  }

  /** The deadline ends here. A body may take as long as it keeps moving. */
  private respond(head: ResponseHead): void {
    if (this.reply.request.socket.destroyed) return this.end();
    // Trailers are not relayed, and Node refuses to announce them for a body that is not chunked.
    delete head.headers.trailer;
    // Responses that come in one turn of the event loop leave together, which spares waking their callers one by one.
    this.isGathering = true;
    departures.add(() => {
      this.isGathering = false;
      if (this.isOver) return;
      if (this.isReceived) this.finish();
      else this.keepStreaming();
    });
    this.sendHead(head);
  }

  private keepStreaming(): void {
    // Even with no bytes, since a stream of events may be quiet for long. flushHeaders would send the head as UTF-8.
    this.writeUnsent();
    this.watchForStall();
  }

  private watchForStall(): void {
    clearTimeout(this.timer);
    const stall = () => this.fail(new Problem(504, 'the response stalled'));
    this.timer = setTimeout(stall, this.settings.limits.httpTimeoutMs);
  }

  private writeUnsent(): void {
    if (this.unsent !== NOTHING) this.reply.raw.write(this.unsent ?? NOTHING);
    this.unsent = NOTHING;
  }

  private finish(): void {
    discardRest(this.reply);
    this.writeRest(this.unsent);
  }

  private writeRest(rest: Buffer | undefined): void {
    if (rest && rest.length > MAX_UNSENT_BYTES) {
      // In parts, since only the end of a write shows that the caller is still reading.
      return void this.reply.raw.write(rest.subarray(0, MAX_UNSENT_BYTES), (error) => {
        if (error || this.isOver) return;
        this.watchForStall();
        this.writeRest(rest.subarray(MAX_UNSENT_BYTES));
      });
    }
    // As text of one byte a character, Node joins the body to the head, and TLS has one piece to encrypt.
    this.reply.raw.end(rest?.toString('latin1'), 'latin1');
  }

  private missDeadline(): void {
    // A whole response nearly always leaves at once, so its timer is changed only now.
    if (this.isReceived) return this.watchForStall();
    const { complete, readableDidRead, readableLength } = this.reply.request.raw;
    const isCallerSlow = !complete && readableLength === 0 && (readableDidRead || this.controller || !this.upstream);
    if (isCallerSlow) return this.fail(new Problem(408, "the request's body did not arrive in time"));
    if (this.plan.timeoutMs >= LEAST_BLAMED_WAIT_MS) this.upstream?.failed('no answer in time');
    this.fail(new Problem(504, `${this.upstream?.name ?? 'the service'} did not answer in time`));
  }

  private fail(problem: Problem): void {
    const { reply } = this;
    if (this.isOver) return;
    this.end();
    if (!reply.raw.headersSent) return sendProblem(reply, this.settings.id, problem);
    // Only a broken connection can tell the caller that the body is not whole.
    reply.request.problem = problem.message;
    reply.raw.destroy();
  }

  /** However it ends, this cancels what is left of the request upstream. */
  private end(): void {
    if (this.isOver) return;
    this.isOver = true;
    clearTimeout(this.timer);
    if (!this.isReceived) this.controller?.abort(new Error('cancelled'));
    this.plan.release();
  }
}
