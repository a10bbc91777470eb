import type { Registry } from '../swim/index.js';
import { readAuthority } from './certificates.js';
import type { ConfigFile } from './config-file.js';
import type { NodeConfig } from './keys.js';
import type { KeyPath } from './problem.js';
import { type IssuerSettings, type ServiceSettings, withoutEndSlash } from './service-keys.js';

/** The entries of `services`, and the discovery service as one more. */
export function readServices(
  file: ConfigFile,
  config: NodeConfig,
  serves: string[],
  registry: Registry | undefined,
): Map<string, ServiceSettings> {
  const services = new Map<string, ServiceSettings>();
  const add = (at: KeyPath, service: ServiceSettings) => {
    const problem = services.has(service.path)
      ? `${service.path} is already under services`
      : registry?.serviceProblem(service.path, serves);
    if (problem) file.report(at, problem);
    services.set(service.path, service);
  };
  for (const [key, service] of config.services ?? []) {
    const at = ['services', key];
    if (service.backends.length === 0) file.report([...at, 'backends'], 'lists no backend');
    const ca = service.ca && readAuthority(file, [...at, 'ca'], service.ca);
    add(at, { ...service, path: withoutEndSlash(key), ca });
  }
  if (config.discovery) add(['discovery', 'path'], config.discovery);
  if (services.size > 0 && !config.listen.some(({ protocol }) => protocol === 'https:') && !file.isFaulty(['listen'])) {
    file.report([config.services?.size ? 'services' : 'discovery'], 'needs an https:// address under listen');
  }
  return services;
}

export function readIssuers(file: ConfigFile, issuers: IssuerSettings[] = []): IssuerSettings[] {
  return issuers.map((entry, at) => {
    const first = issuers.findIndex(({ issuer }) => issuer === entry.issuer);
    if (first < at) file.report(['oauth', at, 'issuer'], `is already used by oauth[${first}]`);
    if (issuers.length > 1 && !entry.participants && !file.isFaulty(['oauth', at])) {
      const advice = 'list those that its tokens may name, as in "participants: [RJ_JAL]"';
      file.report(['oauth', at, 'participants'], `is needed when there are several issuers; ${advice}`);
    }
    return { ...entry, ca: entry.ca && readAuthority(file, ['oauth', at, 'ca'], entry.ca) };
  });
}
