import { isLoopback, usesTls } from '../endpoint/index.js';
import { covers, intersect, mounted, passes } from '../routing/index.js';
import { formatTopic } from '../swim/index.js';
import { checkMounts, domainProblem, REGIONAL_TOPICS } from './border.js';
import { isRecord } from './config-file.js';
import { LINK_KEYS } from './links.js';
import type { KeyPath } from './problem.js';
import type { NeighbourSettings } from './settings.js';
import type { StoreSettings } from './store.js';
import { identifier } from './values.js';
import { type CheckedNode, OPPOSITES, Wiring } from './wiring.js';

/** Reports, in their files, where sound configs contradict each other. */
export function checkRegion(nodes: CheckedNode[]): void {
  const wiring = new Wiring(nodes);
  for (const node of nodes) {
    for (const link of node.settings.neighbours) {
      const problems = wiring.otherEnds(node, link).map((end) => linkProblem(wiring, node, link, end));
      // With several candidates, as in a standby pair, it is certainly wrong only if none fits.
      if (problems[0] && problems.every(Boolean)) node.file.report(keyPathOf(node, link), problems[0]);
    }
  }
  for (const mesh of wiring.meshes()) {
    checkMounts(
      mesh.flatMap(({ file, settings }) => settings.neighbours.map(({ id, mount }) => ({ file, id, mount }))),
    );
    checkOverlaps(wiring, mesh);
  }
  checkParticipants(wiring);
  checkSiblings(wiring);
}

function linkProblem(wiring: Wiring, node: CheckedNode, link: NeighbourSettings, end: CheckedNode): string | undefined {
  const { id, domain } = node.settings;
  const { name } = end.file;
  const expected = OPPOSITES[link.kind];
  const back = wiring.linkOf(end, id);
  if (back?.kind !== expected) return `${link.id} does not list ${id} under ${LINK_KEYS[expected]} in ${name}`;
  if (link.urls.length + back.urls.length === 0) return `neither this file nor ${name} gives a url, so nobody dials`;
  if (link.urls.some((url) => !usesTls(url)) && !back.passwordHash) {
    return `${id} logs in with a password, but has no passwordHash in ${name}`;
  }
  const problem = domainProblem(domain, link, end.settings.domain);
  return problem && `${problem}; see domain in ${name}`;
}

function keyPathOf({ file }: CheckedNode, link: NeighbourSettings): KeyPath {
  if (link.kind !== 'uplink') return [LINK_KEYS[link.kind], link.id];
  const entries = isRecord(file.content) ? [file.content.uplinks].flat() : [];
  return ['uplinks', entries.findIndex((entry) => isRecord(entry) && identifier.parse(entry.id) === link.id)];
}

/** What one of an active-active pair holds for an Edge that has moved to the other has no other way there. */
function checkSiblings(wiring: Wiring): void {
  const members = wiring.nodes.filter(({ settings }) => settings.role === 'gateway' && settings.store);
  for (const node of members) {
    const { id, store } = node.settings;
    const siblings = members.filter(({ settings }) => settings.id !== id && isSameGroup(store!, settings.store!));
    // A sibling may have a standby, with a file of its own.
    for (const [other, { name }] of new Map(siblings.map(({ settings, file }) => [settings.id, file]))) {
      if (wiring.linkOf(node, other)?.kind === 'peer') continue;
      const pair = `${other} in ${name} has the same group and Redis, so the two are an active-active pair`;
      node.file.report(['store', 'group'], `${pair}; list ${other} under peers, or give each its own group`);
    }
  }
}

function isSameGroup(a: StoreSettings, b: StoreSettings): boolean {
  const isShared = (one: URL, other: URL) =>
    one.host === other.host || (isLoopback(one) && isLoopback(other) && one.port === other.port);
  return (
    a.group === b.group &&
    a.sentinel?.primary === b.sentinel?.primary &&
    a.redis.some((one) => b.redis.some((other) => isShared(one, other)))
  );
}

/** Names under apac say whose they are. Any other that two child Gateways send would mix their values. */
function checkOverlaps(wiring: Wiring, mesh: CheckedNode[]): void {
  const senders = mesh.flatMap((parent) =>
    wiring.wiresOf(parent).flatMap(({ to, near, far }) => {
      if (near.kind !== 'child' || to.settings.role !== 'gateway') return [];
      const topics = intersect(mounted(near.mount, far.export), near.import);
      const own = topics.filter((pattern) => !covers(REGIONAL_TOPICS, pattern));
      return own.length > 0 ? { parent, link: near, topics: own } : [];
    }),
  );
  for (const { parent, link, topics } of senders) {
    if (link.mount) continue;
    for (const other of senders) {
      const shared = intersect(topics, other.topics).find((pattern) => !covers(REGIONAL_TOPICS, pattern));
      if (!shared || other.link.id === link.id) continue;
      const advice = `give each a mount, such as fleet/${link.id.toLowerCase()}`;
      parent.file.report(
        keyPathOf(parent, link),
        `it and ${other.link.id} both send ${formatTopic(shared)}; ${advice}`,
      );
      break;
    }
  }
}

/** A name may be used again behind a link that lets nothing through for it, as in aircraft of one type. */
function checkParticipants(wiring: Wiring): void {
  const homes = new Map<string, CheckedNode[]>();
  for (const node of wiring.nodes) {
    for (const name of node.settings.participants.keys()) homes.getOrInsert(name, []).push(node);
  }
  for (const [name, nodes] of homes) {
    if (nodes.length === 1) continue;
    // At each node, the home that the name leads to from there.
    const holders = new Map<CheckedNode, CheckedNode>();
    for (const home of nodes) {
      const known = wiring.around(home, ({ near, far }) => passes(near.gate?.in, name) && passes(far.gate?.out, name));
      for (const node of known) holders.getOrInsert(node, home);
    }
    // Its publications are refused where the name is another's.
    for (const home of nodes) {
      const rival = [...wiring.around(home, ({ near }) => near.kind === 'uplink')]
        .map((node) => holders.get(node) ?? home)
        .find(({ settings }) => settings.id !== home.settings.id);
      if (!rival) continue;
      home.file.report(['participants', name], `is also a participant of ${rival.settings.id}, in ${rival.file.name}`);
    }
  }
}
