import { endpointOf, usesTls } from '../endpoint/index.js';
import { prefixOf } from '../swim/index.js';
import type { ConfigFile } from './config-file.js';
import type { NodeConfig } from './keys.js';
import { distinctLinks, linksOf } from './links.js';
import { formatPath, type KeyPath } from './problem.js';

/** The rules that hold between the keys of one file. */
export function checkRules(file: ConfigFile, config: NodeConfig, serves: string[]): void {
  checkAddresses(file, config);
  checkNamesAreDistinct(file, config);
  if (config.tls?.requireCrl) checkListsCanBeHad(file, config);
  checkPrefixesAreServed(file, config, serves);
  checkRoutes(file, config);
  checkDefaults(file, config);
}

function checkPrefixesAreServed(file: ConfigFile, { participants }: NodeConfig, serves: string[]): void {
  for (const name of participants?.keys() ?? []) {
    if (serves.includes(prefixOf(name)) || file.isFaulty(['serves'])) continue;
    file.report(['participants', name], `this Edge does not serve the prefix ${prefixOf(name)}; add it to serves`);
  }
}

function checkRoutes(file: ConfigFile, { routes, peers }: NodeConfig): void {
  for (const [destination, peer] of routes ?? []) {
    if (peers.get(peer)?.broker) {
      file.report(['routes', destination], `${peer} is another vendor's broker; list the prefix under its serves`);
    } else if (!peers.has(peer) && !file.isFaulty(['peers'])) {
      file.report(['routes', destination], `${peer} is not one of this Gateway's peers`);
    }
  }
}

function checkDefaults(file: ConfigFile, { defaults = [] }: NodeConfig): void {
  for (const [at, { priority, ttl }] of defaults.entries()) {
    if (priority !== undefined || ttl !== undefined || file.isFaulty(['defaults', at])) continue;
    file.report(['defaults', at], 'sets nothing; give it a priority or a ttl');
  }
}

function checkAddresses(file: ConfigFile, config: NodeConfig): void {
  const served = config.listen.map((url, at): [KeyPath, URL] => [['listen', at], url]);
  if (config.admin) served.push([['admin'], config.admin]);
  const dialled = linksOf(config).flatMap((link) =>
    (['url', 'httpUrl'] as const).flatMap((key): [KeyPath, URL][] =>
      link[key] ? [[[...link.path, key], link[key]]] : [],
    ),
  );
  for (const [path, url] of [...served, ...dialled]) {
    if (!usesTls(url) || config.tls || file.isFaulty(['tls'])) continue;
    file.report(path, `${url.protocol}// needs the tls key, with cert, key and ca`);
  }
  const endpoints = served.filter(([, url]) => url.port !== '0');
  reportRepeats(
    file,
    endpoints.map(([path, url]) => [path, `${url.hostname}:${endpointOf(url).port}`]),
  );
  for (const [at, { protocol }] of config.role === 'gateway' ? config.listen.entries() : []) {
    if (protocol.startsWith('mqtt')) file.report(['listen', at], 'only an Edge serves MQTT');
  }
}

function checkListsCanBeHad(file: ConfigFile, { tls, oauth = [] }: NodeConfig): void {
  if (tls?.crl.length === 0 && !file.isFaulty(['tls'])) {
    file.report(['tls', 'requireCrl'], 'would refuse every certificate, since tls.crl names no list');
  }
  for (const [at, { jwks, ca }] of oauth.entries()) {
    if (ca || !usesTls(new URL(jwks)) || file.isFaulty(['oauth', at])) continue;
    file.report(['oauth', at, 'jwks'], 'needs a ca beside it, with a list in tls.crl, since tls.requireCrl is set');
  }
}

/** A login is looked up by name alone, so a name can mean only one thing. */
function checkNamesAreDistinct(file: ConfigFile, config: NodeConfig): void {
  const under = (key: 'participants' | 'operators') =>
    [...(config[key]?.keys() ?? [])].map((name): [KeyPath, string] => [[key, name], name]);
  reportRepeats(file, [
    [['id'], config.id],
    ...under('participants'),
    ...under('operators'),
    ...distinctLinks(linksOf(config)).map(({ path, id }): [KeyPath, string] => [path, id]),
  ]);
}

function reportRepeats(file: ConfigFile, uses: [KeyPath, string][]): void {
  const firstUses = new Map<string, KeyPath>();
  for (const [path, value] of uses) {
    const first = firstUses.get(value);
    if (first) file.report(path, `${value} is already used by ${formatPath(first)}`);
    else firstUses.set(value, path);
  }
}
