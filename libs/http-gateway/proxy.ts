import type { IncomingHttpHeaders } from 'node:http';
import { fastifyHttpProxy } from '@fastify/http-proxy';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Exchange, ResponseHead } from './exchange.js';

type Admitted = Exchange | undefined;

/** What the library carries from its header hook to its dispatcher. */
interface Parcel {
  exchange: Exchange;
  given: IncomingHttpHeaders;
}

const NO_HEADERS = {};

/**
 * The library takes in any request with its body unread, and handles the hop-by-hop headers both ways. The upstream
 * call is an Exchange's, because the library's own re-encodes the target, cannot be cancelled, and does not know
 * whether a failed request was sent. It sees only the path `/`, of an upstream that is never dialled.
 */
export function registerProxy(
  app: FastifyInstance,
  admit: (request: FastifyRequest, reply: FastifyReply) => Admitted | Promise<Admitted>,
): void {
  const request = (
    { headers, body }: { headers: Parcel; body: unknown },
    done: (error: null, head: ResponseHead) => void,
  ) => headers.exchange.start(headers.given, Boolean(body), (head) => done(null, head));

  app.register(fastifyHttpProxy, {
    upstream: 'http://upstream.invalid',
    undici: { request: request as never },
    disableRequestLogging: true,
    // Its default repeats a GET that got 503 ten times, at every hop.
    retryDelay: () => null,
    // This answers in place of the library's handler, which would parse three URLs that are never used.
    preHandler(request, reply, fail) {
      const admitted = admit(request, reply);
      if (admitted instanceof Promise) admitted.then((exchange) => forward(exchange, reply)).catch(fail);
      else forward(admitted, reply);
    },
  });
}

function forward(exchange: Admitted, reply: FastifyReply): void {
  if (!exchange) return;
  let kept: IncomingHttpHeaders;
  reply.from('/', {
    rewriteRequestHeaders: (_, given) => ({ exchange, given }) as unknown as IncomingHttpHeaders,
    rewriteHeaders(headers) {
      kept = headers as IncomingHttpHeaders;
      return NO_HEADERS;
    },
    // The exchange writes the body, and deals with a request that has not been read to its end.
    onResponse: () => void reply.hijack().raw.writeHead(reply.statusCode, kept),
  });
}
