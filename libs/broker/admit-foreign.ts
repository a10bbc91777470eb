import type { NeighbourSettings } from '../config/index.js';
import { type Envelope, Header, Report } from '../message/index.js';
import { grantedPrefixes } from '../routing/index.js';
import {
  addStamp,
  Condition,
  formatTopic,
  outboxOf,
  parseRecipients,
  parseStamps,
  parseTopic,
  prefixOf,
  Refusal,
  reportsOf,
} from '../swim/index.js';
import type { Context } from './context.js';

/** Gives a message from another vendor's broker what one of our nodes would have given it. */
export function admitForeign(
  context: Context,
  from: NeighbourSettings,
  envelope: Envelope,
  topic: string | undefined,
): void {
  if (envelope.idKey === undefined) envelope.addId(context.newId());
  const stamps = parseStamps(envelope.stamps);
  if (stamps.at(-1)?.name !== from.id) stamps.push({ name: from.id, way: 'OUT', time: context.clock.now() });
  envelope.stamps = stamps.reduce((text, { name, way, time }) => addStamp(text, name, way, time), '');
  if (topic === undefined) {
    envelope.isRetained = false;
    envelope.destinations = foreignDestinations(context, from, envelope);
    return;
  }
  envelope.topic = formatTopic(parseTopic(topic));
  // Weather feeds carry no APAC headers.
  if (envelope.source !== undefined) return;
  envelope.source = from.id;
  envelope.addEntry(Header.source, from.id);
}

/** The list, less the prefixes that the broker itself serves. An uplink serves all that is not here or below. */
function foreignDestinations({ settings, router }: Context, from: NeighbourSettings, envelope: Envelope): string {
  const served = from.serves ?? grantedPrefixes(from.id);
  const isOurs = (prefix: string) =>
    from.kind === 'uplink'
      ? settings.serves.includes(prefix) || router.topology.stateOf(prefix)
      : !served.includes(prefix);
  const names = parseRecipients(envelope.recipientList ?? '').filter((name) => isOurs(prefixOf(name)));
  if (names.length === 0) {
    throw new Refusal(Condition.notFound, `APAC_RECIPIENT_LIST names nobody whom ${from.id} does not serve itself`);
  }
  const isReport =
    envelope.applicationProperty(Report.outcome) !== undefined &&
    envelope.applicationProperty(Report.node) === envelope.source;
  return names.map(isReport ? reportsOf : outboxOf).join(',');
}
