import { organisationOf, prefixOf } from './identifier.js';
import { isWildcard, type Levels } from './topic-name.js';

export interface RegisteredPrefix {
  /** ISO 3166 code in lower case, as URIs use it (§2.6.4). */
  country: string;
  gateways: readonly string[];
  /** Edges that may serve this prefix although their own id has another. */
  edges: readonly string[];
  /** By name in upper case. A provider that lists no services may use any service name. */
  providers: ReadonlyMap<string, { services?: readonly string[] }>;
}

/** §2.7: the names that the region has agreed on. */
export class Registry {
  constructor(private readonly prefixes: ReadonlyMap<string, RegisteredPrefix>) {}

  /** The prefixes that this node may serve. */
  grants(nodeId: string): string[] {
    return [...this.prefixes]
      .filter(
        ([prefix, { gateways, edges }]) => prefix === prefixOf(nodeId) || [...gateways, ...edges].includes(nodeId),
      )
      .map(([prefix]) => prefix);
  }

  hasGateway(id: string): boolean {
    return this.prefixes.values().some(({ gateways }) => gateways.includes(id));
  }

  participantProblem(name: string): string | undefined {
    return this.providerProblem(prefixOf(name), organisationOf(name));
  }

  /** For a name or a pattern. Levels after a wildcard in place of the prefix or provider, or after `#`, are not judged. */
  topicProblem(levels: Levels): string | undefined {
    const [region, prefixLevel, providerLevel, category, service] = levels;
    if (region !== 'apac' || !isLiteral(prefixLevel)) return undefined;
    const prefix = prefixLevel.toUpperCase();
    if (!isLiteral(providerLevel)) return this.prefixProblem(prefix);
    const provider = providerLevel.toUpperCase();
    const problem = this.providerProblem(prefix, provider);
    if (problem) return problem;
    return category === '#' || !isLiteral(service) ? undefined : this.serviceNameProblem(prefix, provider, service);
  }

  /** Why a node that serves these prefixes may not offer this HTTP service (§2.6.4). Only /apac/ is judged. */
  serviceProblem(path: string, prefixes: readonly string[]): string | undefined {
    const [, region, country, providerLevel = '', service = ''] = path.split('/');
    if (region !== 'apac') return undefined;
    const provider = providerLevel.toUpperCase();
    const problems = prefixes
      .filter((prefix) => this.prefixes.get(prefix)?.country === country)
      .map((prefix) => this.providerProblem(prefix, provider) ?? this.serviceNameProblem(prefix, provider, service));
    if (problems.length === 0) return `the registry does not give the country ${country} to ${prefixes.join(' or ')}`;
    return problems.includes(undefined) ? undefined : problems[0];
  }

  /** A pattern for each registered service, or for a provider that lists none. */
  topicPatterns(): Levels[] {
    return [...this.prefixes].flatMap(([prefix, { providers }]) =>
      [...providers].flatMap(([provider, { services }]) => {
        const stem = ['apac', prefix.toLowerCase(), provider.toLowerCase()];
        return services?.map((service) => [...stem, '*', service, '#']) ?? [[...stem, '#']];
      }),
    );
  }

  prefixProblem(prefix: string): string | undefined {
    return this.prefixes.has(prefix) ? undefined : `the registry has no prefix ${prefix}`;
  }

  private serviceNameProblem(prefix: string, provider: string, service: string): string | undefined {
    const services = this.prefixes.get(prefix)?.providers.get(provider)?.services;
    if (!services || services.includes(service)) return undefined;
    return `the registry has no service ${service} for ${prefix}_${provider}`;
  }

  private providerProblem(prefix: string, provider: string): string | undefined {
    if (this.prefixes.get(prefix)?.providers.has(provider)) return undefined;
    return this.prefixProblem(prefix) ?? `the registry has no provider ${provider} under ${prefix}`;
  }
}

function isLiteral(level: string | undefined): level is string {
  return level !== undefined && !isWildcard(level);
}
