import type { z } from 'zod';
import { type Border, mounted, TopicTree } from '../routing/index.js';
import { canonicalName, formatTopic, type Levels, MAX_LEVELS, parsePattern, parseTopic, quote } from '../swim/index.js';
import type { ConfigFile } from './config-file.js';
import type { KeyPath } from './problem.js';
import type { Contract } from './settings.js';
import { isNamePattern, list, patterns, refuse, scalar } from './values.js';

export const REGIONAL_TOPICS = parsePattern('apac.#');

/** ARINC 664 Part 5, the most trusted first. */
export const DOMAINS = ['ACD', 'AISD', 'PIESD', 'PODD'] as const;
export type Domain = (typeof DOMAINS)[number];

export const domain = scalar(
  (typed) => DOMAINS.find((each) => each === canonicalName(typed)) ?? refuse(`must be one of ${DOMAINS.join(', ')}`),
).meta({ choices: DOMAINS });

const gateNames = list(
  scalar((typed) => {
    if (typed.startsWith('/')) return typed.toLowerCase().replace(/\/$/, '');
    const name = canonicalName(typed);
    return isNamePattern(name) ? name : refuse('is not a recipient such as RJ_JCAB or RJ_*, or the path of a service');
  }),
).optional();

export const borderKeys = {
  export: patterns.optional().describe('Topics that may leave over this link. Default: `apac.#`.'),
  import: patterns.optional().describe('Topics that may arrive over this link. Default: `apac.#`.'),
  domain: domain.optional().describe("The neighbour's security domain. Default: this node's."),
  sendTo: gateNames.describe('The only recipients and services that may be reached over this link.'),
  takeFor: gateNames.describe('The only recipients and services that may be reached from this link.'),
};

function readMount(typed: string): Levels {
  const name = typed.replace(/[/.]#$|\/$/, '');
  if (/^apac\b(?!-)/i.test(name)) refuse('cannot be under apac, whose topics have a fixed shape');
  const levels = parseTopic(name);
  return levels.includes('') ? refuse('has an empty level; write it like fleet/ja801a') : levels;
}

export const mountKeys = {
  mount: scalar(readMount).optional().describe("The levels under which the child's topics appear here."),
  hears: patterns
    .optional()
    .describe(
      'Topics that it gets from other child Gateways, and from outside its mount. Default: `apac.#`, or none if mounted.',
    ),
};

type BorderConfig = z.output<z.ZodObject<typeof borderKeys & typeof mountKeys>>;

/** Between security domains nothing crosses unless it is named, and behind a mount names are not unique. */
export function readBorder(
  file: ConfigFile,
  link: BorderConfig & { path: KeyPath },
  ownDomain: Domain | undefined,
): Contract & Border & { domain?: Domain } {
  const { mount, sendTo, takeFor } = link;
  const isCrossing = link.domain !== undefined && link.domain !== ownDomain;
  const contract = (key: 'export' | 'import'): Levels[] => {
    if (isCrossing && !link[key] && !file.isFaulty(link.path)) {
      file.report(
        [...link.path, 'domain'],
        `a link between security domains needs its ${key} written out; [] lets nothing cross`,
      );
    }
    return mounted(mount, link[key] ?? [REGIONAL_TOPICS]);
  };
  const hears = link.hears ?? (mount ? [] : [REGIONAL_TOPICS]);
  const unnamed = isCrossing || mount ? [] : ['*'];
  const isGated = isCrossing || mount || sendTo || takeFor;
  const exported = contract('export');
  // Peers would refuse an advert that held it.
  if (exported.some((pattern) => pattern.length > MAX_LEVELS)) {
    file.report([...link.path, 'mount'], `with a pattern of the export after it, has more than ${MAX_LEVELS} levels`);
  }
  return {
    domain: link.domain,
    export: mount ? [...exported, ...hears] : exported,
    mountedExport: mount && exported,
    import: contract('import'),
    mount,
    hears,
    gate: isGated ? { out: sendTo ?? unnamed, in: takeFor ?? unnamed } : undefined,
  };
}

/** Why a node may not use its link to a neighbour that declares this domain. One that declares none is what the link says. */
export function domainProblem(
  ownDomain: Domain | undefined,
  link: { id: string; domain?: Domain },
  declared: unknown,
): string | undefined {
  const expected = link.domain ?? ownDomain;
  if (!expected || (declared ?? link.domain) === expected) return undefined;
  return `${link.id} is in the security domain ${quote(String(declared ?? 'none'))}, but its link is set for ${expected}`;
}

/** Under mounts that are equal or nest, one child could write the topics of another, and would get what is meant for it. */
export function checkMounts(children: { file: ConfigFile; id: string; mount?: Levels }[]): void {
  const taken = new TopicTree<{ file: ConfigFile; id: string; mount: Levels }>();
  for (const { file, id, mount } of children.toSorted((a, b) => (a.mount?.length ?? 0) - (b.mount?.length ?? 0))) {
    if (!mount) continue;
    const rival = taken.match(mount).find((each) => each.id !== id);
    taken.add([...mount, '#'], { file, id, mount });
    if (!rival) continue;
    const relation = rival.mount.length === mount.length ? 'is also' : `lies inside ${formatTopic(rival.mount)},`;
    const place = rival.file === file ? '' : ` in ${rival.file.name}`;
    file.report(['edges', id, 'mount'], `${formatTopic(mount)} ${relation} the mount of ${rival.id}${place}`);
  }
}
