import type { z } from 'zod';
import { canonicalName, quote } from '../swim/index.js';
import {
  count,
  durationMs,
  filePath,
  isNamePattern,
  list,
  lowerCaseName,
  named,
  oneOf,
  refuse,
  scalar,
  section,
  sections,
  sizeBytes,
  text,
  webAddress,
  wholeNumber,
} from './values.js';

/** §2.6.4: /{region}/{country}/{provider}/{service}/{version}, at the start of a request's target. */
export const SERVICE_PATH = /^(?:\/[a-z0-9][\w.-]{0,62}){5}(?=$|[/?])/i;
const NOT_A_SERVICE_PATH = 'is not of the form /region/country/provider/service/version';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const NODES_OWN_HEADER = /^(apac.source|connection|content-length|expect|keep-alive|transfer-encoding|upgrade)$/;
const NOT_A_HEADER = 'is not the name of a header that a config may change';

export function withoutEndSlash(path: string): string {
  return path.replace(/\/$/, '');
}

function isServicePath(path: string): boolean {
  return SERVICE_PATH.exec(path)?.[0] === withoutEndSlash(path);
}

function isChangeableHeader(name: string): boolean {
  return HEADER_NAME.test(name) && !NODES_OWN_HEADER.test(name);
}

function matching(form: RegExp, problem: string) {
  return scalar((typed) => (form.test(typed) ? typed : refuse(problem)));
}

const uri = scalar((typed) => URL.parse(typed)?.href ?? refuse('must be a URI, such as https://example.org/filing'));
const resource = matching(/^\/[!"$->@-~]*$/, 'must be a path that starts with /, with no query and no spaces');
const servicePath = scalar((typed) =>
  isServicePath(lowerCaseName(typed)) ? withoutEndSlash(lowerCaseName(typed)) : refuse(NOT_A_SERVICE_PATH),
);
const scopes = list(matching(/^[!#-[\]-~]+( +[!#-[\]-~]+)*$/, 'is not an OAuth scope'))
  .transform((entries) => entries.flatMap((entry) => entry.split(/ +/)))
  .default([]);

const callers = scalar((typed) => {
  const name = canonicalName(typed);
  if (isNamePattern(name)) return name;
  return refuse(`${quote(typed)} is not a name such as WS_CAAS, a prefix such as RJ_*, or "*"`);
});

const headerChanges = section({
  set: named(isChangeableHeader, NOT_A_HEADER, matching(/^[ -~]+$/, 'must be ASCII text'), lowerCaseName).describe(
    'Headers to add or replace, by name.',
  ),
  remove: list(
    scalar((typed) => (isChangeableHeader(typed.toLowerCase()) ? typed.toLowerCase() : refuse(NOT_A_HEADER))),
  )
    .default([])
    .describe('Headers to take out.'),
}).prefault({});

const transform = section({
  requestHeaders: headerChanges.describe('Changes to what the backend gets.'),
  responseHeaders: headerChanges.describe('Changes to what the caller gets.'),
  paths: sections({
    from: resource.transform(withoutEndSlash).describe("The start of the caller's resource, in whole segments."),
    to: resource.transform(withoutEndSlash).describe('What the backend gets in its place.'),
  }).describe('Renamed resources. The first that matches applies.'),
  backendFormat: oneOf('xml', 'json').optional().describe('What the backend speaks. Callers may then use the other.'),
});

const accessKeys = {
  allow: list(callers).default([]).describe('Who may call it: names, prefixes such as `RJ_*`, or `"*"`.'),
  scopes: scopes.describe('The scopes that a bearer token needs for this service.'),
  rateLimit: section({
    perSecond: count.describe('Requests a second.'),
    burst: count.optional().describe('Requests at once after a pause. Default: `perSecond`.'),
  })
    .optional()
    .describe('For each caller.'),
  concurrency: wholeNumber(1, 1_000_000).prefault('256').describe('The most requests under way, for each caller.'),
};

const listingKeys = {
  id: uri.optional().describe('Its persistent URI. Default: a URN made from its path.'),
  name: text.optional().describe('Its name for people. Default: from its path.'),
  description: text.optional().describe('What it does.'),
};

const service = section({
  backends: list(webAddress('with no query')).describe('The instances of the service, each with its base path.'),
  ca: filePath.optional().describe('The CA file that vouches for https:// backends. Default: `tls.ca`.'),
  ...accessKeys,
  timeout: durationMs('10ms', '1h').optional().describe('Shortens the deadline of its requests.'),
  requestSize: sizeBytes('0', '1 GiB').optional().describe('Lowers the limit on the body of a request.'),
  healthCheck: section({
    path: matching(/^\/[!-~]*$/, 'must be a path that starts with /').describe(
      "Asked for under a backend's base path.",
    ),
    interval: durationMs('100ms', '1h').prefault('5s').describe('The time between checks, and the time for one.'),
  })
    .optional()
    .describe('A backend gets no requests while its check is not answered with 2xx.'),
  transform: transform.optional().describe('Adapts requests and responses for a legacy backend.'),
  ...listingKeys,
  category: matching(/^[a-z][a-z-]*$/i, 'must be one word, such as flight, aeronautical or weather')
    .transform(lowerCaseName)
    .optional()
    .describe('Its code in http://semantics.aero/service-category.'),
  status: oneOf('operational', 'prospective', 'retired').prefault('operational').describe('Its availability status.'),
  interface: oneOf('resource-oriented', 'method-oriented', 'message-oriented')
    .prefault('resource-oriented')
    .describe('Its interface type.'),
});

const discovery = section({
  path: servicePath.describe('Where it is served, such as /apac/jp/jcab/smxs/sds-2-0-0.'),
  ...accessKeys,
  ...listingKeys,
  provider: section({
    name: text.describe('The full name of the organisation.'),
    description: text.describe('What the organisation is.'),
    website: uri.describe('Its website, which also identifies it.'),
    contact: section({
      name: text.describe('A person or a group.'),
      function: text.describe('What they are responsible for.'),
      email: matching(/^[\w.!#$%&'*+/=?^`{|}~-]+@[a-z\d-]+(\.[a-z\d-]+)+$/i, 'is not an email address').describe(
        'Their email address.',
      ),
    }).describe('The point of contact.'),
  }).describe('Who runs it. The specification requires all of this.'),
  peers: sections({ path: servicePath.describe("The peer's service path."), ...listingKeys }).describe(
    'Other discovery services to refer callers to.',
  ),
});

const issuerKeys = {
  issuer: text.describe('The `iss` of its tokens.'),
  audience: text.describe('The `aud` that a token for this Edge has.'),
  jwks: webAddress().transform(String).describe('Where it publishes its signing keys.'),
  ca: filePath.optional().describe("The CA file that vouches for that address. Default: Node's public CAs."),
  participants: list(callers)
    .optional()
    .describe(
      'Whom its tokens may name: names, prefixes such as `RJ_*`, or `"*"`. Needed if there are several issuers.',
    ),
  nameClaim: text.prefault('client_id').describe("The claim that holds the participant's name."),
  scopes: scopes.describe('The scopes that every token needs.'),
  certificateBinding: oneOf('optional', 'required')
    .prefault('optional')
    .describe('Whether a token must be bound to a client certificate (RFC 8705).'),
};

/** The keys of an Edge's API gateway (§2.6.3). */
export const serviceKeys = {
  services: named(isServicePath, NOT_A_SERVICE_PATH, service, lowerCaseName).describe('HTTP services, by path.'),
  discovery: discovery.optional().describe('Serves SWIM Discovery Service 2.0.0 from `services`.'),
  oauth: sections(issuerKeys).describe('The authorisation servers whose bearer tokens log a participant in.'),
};

export type ServiceConfig = z.output<z.ZodObject<typeof serviceKeys>>;
/** `ca` holds PEM text once the file has been read. */
export type IssuerSettings = z.output<z.ZodObject<typeof issuerKeys>>;
export type BackendService = z.output<typeof service> & { path: string };
export type DiscoveryService = z.output<typeof discovery>;
export type ServiceSettings = BackendService | DiscoveryService;
export type Transform = z.output<typeof transform>;
