import type { NeighbourSettings } from '../config/index.js';
import { type Envelope, Header, HOP_ALLOWANCE_BYTES, Report } from '../message/index.js';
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
  quote,
  Refusal,
  reportsOf,
} from '../swim/index.js';
import { checkSize } from './admit.js';
import type { Context } from './context.js';
import { moveTopics } from './hop.js';

const VERSION = /^\d{15} [\w-]{1,64}$/;
/** Some 300 years, since this node's own clock may not have been set. */
const MAX_VERSION_LEAD_MS = 1e13;

/** Checks what differs from one of a neighbour's messages to the next. What it may send at all is checked in routing. */
export function admitForwarded(
  { settings, journal, clock }: Context,
  { id, mount, foreign }: NeighbourSettings,
  envelope: Envelope,
): void {
  checkSize(envelope.packing?.size ?? envelope.body.length, settings.limits.maxMessageBytes + HOP_ALLOWANCE_BYTES);
  if (envelope.source === undefined || envelope.idKey === undefined || envelope.damaged) {
    throw new Refusal(Condition.invalidField, `${id} sent a message with no APAC_SOURCE or no message-id`);
  }
  // This is a rejection, not a wait, so that the dead letters pile up at the sender's own Edge, which then stops it.
  // Another vendor's broker may discard what is rejected, so that one keeps the message.
  if (journal.copies.bytesOf(envelope.source) >= settings.limits.perParticipant.storeSize) {
    throw new Refusal(
      foreign ? Condition.resourceLimit : Condition.unauthorized,
      `${settings.id} already holds all that it will for ${quote(envelope.source)}`,
    );
  }
  // One that no clock can outrank would hold its topic for ever.
  const { version } = envelope;
  if (
    version !== undefined &&
    (!VERSION.test(version) || Number.parseInt(version, 10) > clock.now() + MAX_VERSION_LEAD_MS)
  ) {
    throw new Refusal(Condition.invalidField, `${id} sent a retained value with a malformed version`);
  }
  if (mount) moveTopics(envelope, envelope, (topic) => [...mount, ...topic]);
}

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
