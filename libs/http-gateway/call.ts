import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyRequest } from 'fastify';
import type { NodeSettings } from '../config/index.js';
import { mayHandOver, passes, type Router } from '../routing/index.js';
import { isIdentifier, quote } from '../swim/index.js';
import type { Login } from './callers.js';
import { Problem } from './problem.js';
import { parseTarget, type Target } from './target.js';

const MAX_HOPS = 16;
const HOST = /^(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?$/i;

/**
 * What a backend might take for a login, or for a proxy's word. Any sign stands for the hyphen, since CGI and its heirs
 * read APAC_Source as APAC-Source. Host and Expect belong to one hop.
 */
const NOT_PASSED_ON = new RegExp(
  `^(?:${[
    'apac-(?:source|via|scope|timeout)',
    '(?:proxy-)?authorization',
    '(?:x-)?(?:original-)?forwarded(?:-.*)?',
    '(?:x-real|x-client|true-client|client)-ip',
    '(?:x-)?(?:ssl-.*|client-(?:cert|dn|verify).*|remote-(?:user|addr))',
    'x-(?:original|rewrite)-ur[il]',
    'proxy|host|expect',
  ]
    .join('|')
    .replaceAll('-', '[^a-z0-9]')})$`,
);

/** A request for a service, with what is known of where it came from. */
export interface ServiceCall extends Target {
  /** The caller. */
  source: string;
  scopes?: readonly string[];
  /** The nodes that it has passed before this one. */
  path: string[];
  /** The caller's own address, and the host that it asked. */
  address: string;
  host: string;
  /** What is left of its deadline. */
  timeoutMs: number;
}

export function readCall(settings: NodeSettings, router: Router, login: Login, request: FastifyRequest): ServiceCall {
  const { headers, socket } = request;
  if (login.kind === 'operator')
    throw new Problem(403, `${login.name} is an operator; only participants call services`);
  const { service, resource, query } = parseTarget(request.url);
  const { source, scopes, path, address, host } =
    login.kind === 'neighbour'
      ? relayedOrigin(settings, router, login.name, service, headers)
      : { source: login.name, scopes: login.scopes, path: [], address: socket.remoteAddress ?? '', host: request.host };
  request.caller = source;
  if (!HOST.test(host)) throw new Problem(400, 'the Host header is missing or malformed');
  const timeoutMs = Math.min(settings.limits.httpTimeoutMs, timeoutOf(headers));
  if (timeoutMs === 0) throw new Problem(504, 'the deadline has passed');
  return { service, resource, query, source, scopes, path, address, host, timeoutMs };
}

/** The caller's headers, with this node's word in place of any that only a node may give. */
export function onwardHeaders(call: ServiceCall, node: string, given: IncomingHttpHeaders): IncomingHttpHeaders {
  const headers: IncomingHttpHeaders = {
    'apac-source': call.source,
    'apac-via': [...call.path, node].join(),
    'apac-scope': call.scopes?.join(' '),
    'apac-timeout': undefined,
    'x-forwarded-for': call.address,
    'x-forwarded-host': call.host,
    'x-forwarded-proto': 'https',
    'x-forwarded-prefix': call.service,
  };
  for (const name in given) if (!NOT_PASSED_ON.test(name)) headers[name] = given[name];
  return headers;
}

function relayedOrigin(
  settings: NodeSettings,
  router: Router,
  from: string,
  service: string,
  headers: IncomingHttpHeaders,
) {
  const text = (name: string) => String(headers[name] ?? '');
  const source = text('apac-source');
  const path = text('apac-via').split(',');
  if (path.includes(settings.id) || path.length > MAX_HOPS) {
    throw new Problem(508, `the request is going in a loop: ${quote(path.join())}`);
  }
  const neighbour = settings.neighbours.find(({ id }) => id === from)!;
  // A participant calls its own Edge, so one of this Edge's cannot come by a link.
  if (settings.participants.has(source) || !mayHandOver(settings, router.topology, neighbour, source)) {
    throw new Problem(403, `${from} may not speak for ${quote(source)}`);
  }
  if (!passes(neighbour.gate?.in, service)) throw new Problem(403, `${service} may not be reached from ${from}`);
  if (path.at(-1) !== from || !path.every(isIdentifier)) {
    throw new Problem(400, `APAC-Via is not a list of nodes that ends with ${from}`);
  }
  const scopes = 'apac-scope' in headers ? text('apac-scope').split(' ') : undefined;
  return { source, scopes, path, address: text('x-forwarded-for'), host: text('x-forwarded-host') || text('host') };
}

function timeoutOf({ 'apac-timeout': typed }: IncomingHttpHeaders): number {
  if (typed === undefined) return Number.POSITIVE_INFINITY;
  if (/^\d+$/.test(String(typed))) return Number(typed);
  throw new Problem(400, 'APAC-Timeout must be a whole number of milliseconds');
}
