import type { z } from 'zod';
import { overlaps } from '../routing/index.js';
import { formatTopic, quote } from '../swim/index.js';
import type { ConfigFile } from './config-file.js';
import type { KeyPath } from './problem.js';
import type { NeighbourSettings } from './settings.js';
import { durationMs, list, lowerCaseName, oneOf, refuse, scalar, section, text } from './values.js';

const MAX_SOURCES = 32;
const MAX_ADDRESS_CHARACTERS = 512;
const PLACEHOLDER = /\{([^{}]*)\}/g;

/** An address of the other broker, in which these names may stand in braces. */
function template(...names: string[]) {
  return scalar((typed) => {
    if (typed.length > MAX_ADDRESS_CHARACTERS) refuse(`is longer than ${MAX_ADDRESS_CHARACTERS} characters`);
    const allowed = names.length > 0 ? `only ${names.map((name) => `{${name}}`).join(' or ')}` : 'nothing';
    const refuseBraces = (found: string) => refuse(`has ${quote(found)}, but ${allowed} can be filled in here`);
    const stray = /[{}]/.exec(typed.replace(PLACEHOLDER, ''));
    if (stray) refuseBraces(stray[0]);
    return typed.replace(PLACEHOLDER, (found, name) =>
      names.includes(lowerCaseName(name)) ? `{${lowerCaseName(name)}}` : refuseBraces(found),
    );
  });
}

const sources = list(template())
  .transform((addresses) => [...new Set(addresses)])
  .refine(({ length }) => length <= MAX_SOURCES, `has more than ${MAX_SOURCES} addresses`)
  .prefault([]);

const topicPlace = scalar((typed) => {
  const place = lowerCaseName(typed);
  if (['address', 'to', 'subject'].includes(place)) return place;
  return place.startsWith('x-') ? place : refuse('must be address, to, subject or an annotation such as x-routing-key');
});

export const foreignSchema = section({
  user: text.optional().describe("The name that this node logs in with. Default: this node's id."),
  hostname: text
    .optional()
    .describe("The hostname in the AMQP open, such as RabbitMQ's `vhost:swim`. Default: the host of the url."),
  verify: oneOf('id', 'host')
    .prefault('id')
    .describe("What the broker's certificate must name when it is dialled: the link's id, or the host of the url."),
  send: template('recipient', 'prefix').optional().describe('Where addressed messages are sent.'),
  reports: template('recipient', 'prefix').optional().describe('Where delivery reports are sent. Default: `send`.'),
  publish: template('topic')
    .refine((address) => address.split('{topic}').length === 2, 'must have {topic} in it, once')
    .optional()
    .describe('Where publications are sent.'),
  separator: oneOf('.', '/').prefault('.').describe('What stands between the levels of `{topic}`.'),
  receive: sources.describe('Where addressed messages are read from.'),
  subscribe: sources.describe('Where publications are read from.'),
  topicFrom: list(topicPlace)
    .prefault([])
    .describe("Where a publication's topic is found. The first that is set counts."),
  retryPause: durationMs('10ms', '10s')
    .prefault('500ms')
    .describe('The first pause before a message that the broker did not take is sent again.'),
});

export type ForeignSettings = z.output<typeof foreignSchema>;

/** A link to another vendor's broker, as it was written and as it has been read. */
export interface ForeignLink {
  path: KeyPath;
  isPeer: boolean;
  hasCost: boolean;
  settings: NeighbourSettings;
  broker: ForeignSettings;
}

export function checkForeignLinks(file: ConfigFile, all: ForeignLink[]): void {
  const links = all.filter(({ path }) => !file.isFaulty(path));
  for (const link of links) checkAddresses(file, link);
  const peers = links.filter(({ isPeer }) => isPeer);
  for (const [at, peer] of peers.entries()) checkInterestDomain(file, peer, peers.slice(0, at));
}

function checkAddresses(file: ConfigFile, { path, hasCost, settings, broker }: ForeignLink): void {
  const report = (problem: string, ...keys: string[]) => file.report([...path, 'broker', ...keys], problem);
  if (settings.mount) file.report([...path, 'mount'], "another vendor's broker cannot be mounted");
  if (hasCost) file.report([...path, 'cost'], "another vendor's broker is chosen by serves, so it has no cost");
  if (settings.urls.length === 0) {
    for (const key of ['send', 'reports', 'publish', 'receive', 'subscribe'] as const) {
      if (broker[key]?.length) report('is used only when this node dials, and the link has no url', key);
    }
    return;
  }
  if (!broker.send && settings.gate?.out.length !== 0) {
    report('needs send, the address for addressed messages; or set sendTo: [] on the link');
  }
  if (!broker.publish && settings.export.length > 0) {
    report('needs publish, the address for publications; or set export: [] on the link');
  }
  if (broker.subscribe.length > 0 && broker.topicFrom.length === 0) {
    report("needs topicFrom beside it, to say where a publication's topic is found", 'subscribe');
  }
  const shared = broker.subscribe.find((address) => broker.receive.includes(address));
  if (shared) report(`${quote(shared)} is also under receive; publications need an address of their own`, 'subscribe');
}

/** §2.5.6: each interest domain reaches a Gateway over one link. */
function checkInterestDomain(file: ConfigFile, { path, settings }: ForeignLink, earlier: ForeignLink[]): void {
  for (const { settings: other } of earlier) {
    for (const ours of settings.import) {
      const theirs = other.import.find((pattern) => overlaps(ours, pattern));
      if (!theirs) continue;
      const problem = `${formatTopic(ours)} overlaps ${formatTopic(theirs)}, which is imported from ${other.id}`;
      file.report([...path, 'import'], `${problem}; give each broker an import of its own`);
      return;
    }
  }
}
