import { isDeepStrictEqual } from 'node:util';
import { usesTls } from '../endpoint/index.js';
import { checkMounts, type Domain, readBorder } from './border.js';
import { readAuthority } from './certificates.js';
import type { ConfigFile } from './config-file.js';
import { checkForeignLinks } from './foreign-broker.js';
import type { LinkConfig, NodeConfig } from './keys.js';
import { formatPath, type KeyPath } from './problem.js';
import type { NeighbourSettings } from './settings.js';

/** The key of the config under which each kind of neighbour is listed. */
export const LINK_KEYS = { uplink: 'uplinks', child: 'edges', peer: 'peers' } as const;

/** What the entries of a standby pair have in common. The first entry gives it. */
const SHARED_KEYS = [
  'password',
  'passwordHash',
  'ca',
  'export',
  'import',
  'domain',
  'sendTo',
  'takeFor',
  'broker',
] as const;

/** One entry of `uplinks`, `edges` or `peers`. */
export interface Link extends LinkConfig {
  id: string;
  kind: NeighbourSettings['kind'];
  path: KeyPath;
}

export function linksOf({ uplinks, edges, peers }: NodeConfig): Link[] {
  return [
    ...uplinks.map((link, at): Link => ({ ...link, kind: 'uplink', path: ['uplinks', at] })),
    ...[...edges].map(([id, link]): Link => ({ ...link, id, kind: 'child', path: ['edges', id] })),
    ...[...peers].map(([id, link]): Link => ({ ...link, id, kind: 'peer', path: ['peers', id] })),
  ];
}

/** One neighbour for each id: the members of a standby pair differ only in their urls. */
export function readNeighbours(file: ConfigFile, links: Link[], ownDomain: Domain | undefined): NeighbourSettings[] {
  const distinct = distinctLinks(links);
  checkMounts(distinct.map(({ id, mount }) => ({ file, id, mount })));
  const neighbours = byNeighbour(links).map((members): NeighbourSettings => {
    const [first] = members;
    for (const member of members) checkAgreement(file, member, first);
    const plain = members.find(({ url }) => url && !usesTls(url));
    if (plain && !first.password && !file.isFaulty(first.path)) {
      file.report([...plain.path, 'url'], 'amqp:// has no certificates, so this link needs a password');
    }
    return {
      id: first.id,
      // Another vendor's broker floods no adverts, so to routing it is an Edge that serves its prefixes.
      kind: first.broker && first.kind === 'peer' ? 'child' : first.kind,
      foreign: first.broker,
      urls: members.flatMap(({ url }) => url ?? []),
      httpUrls: members.flatMap(({ httpUrl }) => httpUrl ?? []),
      password: first.password,
      passwordHash: first.passwordHash,
      ca: first.ca && readAuthority(file, [...first.path, 'ca'], first.ca),
      serves: first.serves,
      cost: first.cost ?? 1,
      ...readBorder(file, first, ownDomain),
    };
  });
  const foreign = distinct.flatMap(({ path, kind, cost, broker }, at) =>
    broker ? { path, isPeer: kind === 'peer', hasCost: cost !== undefined, settings: neighbours[at]!, broker } : [],
  );
  checkForeignLinks(file, foreign);
  return neighbours;
}

/** The first entry of each neighbour. */
export function distinctLinks(links: Link[]): Link[] {
  return byNeighbour(links).map(([first]) => first);
}

function byNeighbour(links: Link[]): [Link, ...Link[]][] {
  return [...Map.groupBy(links, ({ kind, id }) => `${kind} ${id}`).values()] as [Link, ...Link[]][];
}

function checkAgreement(file: ConfigFile, member: Link, first: Link): void {
  for (const key of SHARED_KEYS) {
    if (member[key] === undefined || isDeepStrictEqual(member[key], first[key]) || file.isFaulty(first.path)) continue;
    file.report([...member.path, key], `differs from ${formatPath(first.path)}, which has the same id; set it there`);
  }
}
