import type { IncomingHttpHeaders } from 'node:http';
import type { BackendService, Transform } from '../config/index.js';
import type { ServiceCall } from './call.js';
import { type Conversion, conversionOf, type Format, formatOf } from './conversion.js';
import { Problem } from './problem.js';
import type { Upstream } from './upstream.js';

/** These describe the bytes before a conversion. */
const STALE_HEADERS = ['content-length', 'content-md5', 'content-digest', 'digest', 'etag', 'accept-ranges'];

/** What differs between a caller's view of a service and its backend's (§2.6.3). The headers are changed in place. */
export interface Adapter {
  resource: string;
  adaptRequest(headers: IncomingHttpHeaders): Conversion | undefined;
  adaptResponse(headers: IncomingHttpHeaders, backend: Upstream): Conversion | undefined;
}

export function adapterFor({ transform }: BackendService, call: ServiceCall, given: IncomingHttpHeaders): Adapter {
  const paths = transform?.paths ?? [];
  const native = transform?.backendFormat;
  const sent = native && formatOf(given['content-type']);
  const wanted = native && (preferredFormat(given.accept) ?? sent ?? native);
  if (sent && sent !== native && isEncoded(given)) {
    throw new Problem(415, 'a body with a Content-Encoding cannot be converted');
  }
  return {
    resource: rename(call.resource, paths, 'from', 'to'),
    adaptRequest(headers) {
      if (!transform) return undefined;
      if (wanted !== native) {
        Object.assign(headers, { accept: `application/${native}`, 'accept-encoding': 'identity', range: undefined });
      }
      const conversion = sent && sent !== native ? convertTo(native!, headers) : undefined;
      change(headers, transform.requestHeaders);
      return conversion;
    },
    adaptResponse(headers, backend) {
      for (const name of ['location', 'content-location'] as const) {
        if (typeof headers[name] === 'string') headers[name] = publicLink(headers[name], backend, call, paths);
      }
      if (!transform) return undefined;
      const isConverted = wanted && wanted !== native && formatOf(headers['content-type']) === native;
      const conversion = isConverted && !isEncoded(headers) ? convertTo(wanted, headers) : undefined;
      if (native) headers.vary = [headers.vary ?? [], 'Accept'].flat().join(', ');
      change(headers, transform.responseHeaders);
      return conversion;
    },
  };
}

function convertTo(format: Format, headers: IncomingHttpHeaders): Conversion {
  const conversion = conversionOf(String(headers['content-type']), format);
  for (const name of STALE_HEADERS) delete headers[name];
  headers['content-type'] = conversion.mediaType;
  return conversion;
}

function change(headers: IncomingHttpHeaders, { set, remove }: Transform['requestHeaders']): void {
  for (const name of remove) delete headers[name];
  for (const [name, value] of set) headers[name] = value;
}

function isEncoded({ 'content-encoding': encoding = 'identity' }: IncomingHttpHeaders): boolean {
  return String(encoding).toLowerCase() !== 'identity';
}

/** Of JSON and XML, the one that an Accept header names with the higher weight. */
function preferredFormat(accept = ''): Format | undefined {
  return accept
    .split(',')
    .map((range) => ({ format: formatOf(range), weight: Number(/;\s*q=([\d.]+)/i.exec(range)?.[1] ?? 1) }))
    .filter(({ format, weight }) => format && weight > 0)
    .sort((a, b) => b.weight - a.weight)[0]?.format;
}

function isUnder(path: string, base: string): boolean {
  return path === base || path.startsWith(`${base}/`);
}

function rename(path: string, rules: Transform['paths'], old: 'from' | 'to', fresh: 'from' | 'to'): string {
  const rule = rules.find((each) => isUnder(path, each[old]));
  return rule ? rule[fresh] + path.slice(rule[old].length) : path;
}

/** A backend's link to itself is of no use to a caller, and gives its address away. */
function publicLink(
  link: string,
  { url, basePath }: Upstream,
  { service }: ServiceCall,
  rules: Transform['paths'],
): string {
  const target = link.startsWith('/') ? URL.parse(link, url.origin) : URL.parse(link);
  if (target?.origin !== url.origin) return link;
  const { pathname, search, hash } = target;
  // A backend that honours X-Forwarded-Prefix has done this already.
  if (!isUnder(pathname, basePath) || (isUnder(pathname, service) && !isUnder(basePath, service))) {
    return `${pathname.replace(/^\/+/, '/')}${search}${hash}`;
  }
  return `${service}${rename(pathname.slice(basePath.length), rules, 'to', 'from')}${search}${hash}`;
}
