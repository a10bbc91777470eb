import type { NeighbourSettings } from '../config/index.js';
import { type Envelope, HOP_ALLOWANCE_BYTES } from '../message/index.js';
import { Condition, quote, Refusal } from '../swim/index.js';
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
