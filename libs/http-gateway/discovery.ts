import type { DiscoveryService, ServiceSettings } from '../config/index.js';
import { quote } from '../swim/index.js';
import type { ServiceCall } from './call.js';
import { Problem } from './problem.js';

const VERSION = '2.0.0';
const TAXONOMIES = 'http://semantics.aero/';
const HTTP = { id: 'https://www.rfc-editor.org/rfc/rfc9110', title: 'HTTP Semantics', publisher: 'IETF' };

type Listing = Pick<ServiceSettings, 'path' | 'id' | 'name' | 'description'>;

/** SWIM Discovery Service 2.0.0. Links lead through the caller's own Edge, as §2.6.4 has it. */
export function discover(
  self: DiscoveryService,
  services: ServiceSettings[],
  call: ServiceCall,
  method: string,
): object {
  if (method !== 'GET' && method !== 'HEAD') throw new Problem(405, 'only GET is offered', { allow: 'GET, HEAD' });
  const origin = `https://${call.host}`;
  const query = new URLSearchParams(call.query);
  switch (call.resource.replace(/\/$/, '').toLowerCase()) {
    case '/discovery-service':
      return describeSelf(self, origin);
    case '/peers':
      return { peers: self.peers.map((peer) => ({ ...summaryOf(peer), links: [linkTo(peer, origin)] })) };
    case '/services':
      return { services: services.filter((service) => isWanted(service, query)).map(indexEntryOf) };
    case '/service-description': {
      const id = query.get('service-id')?.trim();
      if (!id) throw new Problem(400, 'the query has no service-id');
      const service = services.find((each) => idOf(each) === id);
      if (!service) throw new Problem(404, `no service has the id ${quote(id)}`);
      return describeService(service, self, origin);
    }
    default:
      throw new Problem(404, 'the resources are /discovery-service, /peers, /services and /service-description');
  }
}

function describeSelf(self: DiscoveryService, origin: string) {
  const { 'service-id': id, name } = summaryOf(self);
  const provider = providerOf(self);
  const href = `${origin}${self.path}/service-description?${new URLSearchParams({ 'service-id': id })}`;
  const links = [linkTo(self, origin), { rel: 'describedby', title: `Description of ${name}`, href }];
  return {
    id,
    name,
    version: VERSION,
    provider: { ...provider, 'point-of-contact': [provider['point-of-contact']] },
    references: { links: links.map((link) => ({ ...link, type: 'application/json', language: 'en' })) },
  };
}

function indexEntryOf(service: ServiceSettings) {
  const categories = termsOf(service).map(({ taxonomy, id, name, source }) => ({
    category: taxonomy,
    links: [
      { rel: 'describedby', href: source, title: taxonomy, type: 'text/html', language: 'en' },
      { rel: 'code', href: id, title: name, type: 'text/html', language: 'en' },
    ],
  }));
  return { ...summaryOf(service), categories };
}

function describeService(service: ServiceSettings, self: DiscoveryService, origin: string) {
  const { 'service-id': id, ...summary } = summaryOf(service);
  const [status, interfaceType, ...category] = termsOf(service).map(({ id, name, source }) => ({ id, name, source }));
  const providerIn = ({ path }: Listing) => path.split('/').slice(0, 4).join('/');
  const isOwn = providerIn(service) === providerIn(self);
  return {
    service: { id, ...summary, category },
    profile: {
      provider: isOwn ? providerOf(self) : { name: service.path.split('/')[3]!.toUpperCase() },
      'service-lifecycle-status': { status },
    },
    model: { interface: { name: summary.name, category: interfaceType } },
    grounding: {
      binding: { name: 'HTTPS', protocol: HTTP, interface: summary.name },
      endpoint: { name: summary.name, 'network-address': origin + service.path },
    },
  };
}

function idOf({ id, path }: Listing): string {
  return id ?? `urn:swim-ems${path.replaceAll('/', ':')}`;
}

function summaryOf(listing: Listing) {
  const [, , , provider = '', service = '', version = ''] = listing.path.split('/');
  const { name = `${provider.toUpperCase()} ${service}`, description = name } = listing;
  return { 'service-id': idOf(listing), name, version: version === 'sds-2-0-0' ? VERSION : version, description };
}

function linkTo(listing: Listing, origin: string) {
  return { rel: 'service', title: summaryOf(listing).name, href: origin + listing.path };
}

function providerOf({ provider: { contact, ...provider } }: DiscoveryService) {
  return { id: provider.website, ...provider, 'point-of-contact': contact };
}

function codesOf(service: ServiceSettings): Record<string, string | undefined> {
  const isBackend = 'backends' in service;
  return {
    'availability-status': isBackend ? service.status : 'operational',
    'interface-type': isBackend ? service.interface : 'resource-oriented',
    'service-category': isBackend ? service.category : 'discovery',
  };
}

function termsOf(service: ServiceSettings) {
  return Object.entries(codesOf(service)).flatMap(([taxonomy, name]) =>
    name ? { taxonomy, name, source: TAXONOMIES + taxonomy, id: `${TAXONOMIES}${taxonomy}#${name}` } : [],
  );
}

/** Each filter that is given must match. Its values, repeated or with commas between, are codes or their URIs. */
function isWanted(service: ServiceSettings, query: URLSearchParams): boolean {
  return Object.entries(codesOf(service)).every(([taxonomy, code]) => {
    const wanted = query
      .getAll(taxonomy)
      .flatMap((values) => values.split(','))
      .map((value) =>
        value
          .slice(value.lastIndexOf('#') + 1)
          .trim()
          .toLowerCase(),
      )
      .filter(Boolean);
    return wanted.length === 0 || wanted.includes(code ?? '');
  });
}
