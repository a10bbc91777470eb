import { checksumOf } from '../body/index.js';
import type { NeighbourSettings } from '../config/index.js';
import type { Envelope } from '../message/index.js';
import type { Destination } from '../routing/index.js';
import { withoutLastStamp } from '../swim/index.js';
import type { Context } from './context.js';
import type { Route } from './route.js';

/**
 * The destinations that have not had this message, which are now marked as having had it.
 * Only where a copy is delivered does its key alone make it a duplicate. On the way, two nodes could each drop
 * theirs in the belief that the other holds one, so there only a neighbour's retransmission is suppressed.
 */
export function withoutDuplicates(
  context: Context,
  envelope: Envelope,
  { local, onward, publication }: Route,
  subscribers: readonly Destination[],
  from: NeighbourSettings | undefined,
): Destination[] {
  // An id that this node has just made cannot have been seen, and a copy that has been here does not come back.
  if (envelope.addedId) return [...onward, ...local, ...subscribers];
  const sieve = new Sieve(context, envelope, from);
  const audience = publication ? audienceOf(envelope) : '';
  // A peer names the Edges, and may name others when it sends the message again. Otherwise one mark serves all.
  const isWhole = publication && from?.kind !== 'peer';
  if (isWhole && (onward.length + local.length + subscribers.length === 0 || !sieve.isNewTransfer(audience))) return [];

  const destinations: Destination[] = [];
  for (const each of onward) if (isWhole || sieve.isNewTransfer(audience + each.to)) destinations.push(each);
  for (const each of local) {
    const to = audience + each.to;
    if ((isWhole || sieve.isNewTransfer(to)) && sieve.isNewDelivery(to)) destinations.push(each);
  }
  if (subscribers.length === 0 || !sieve.isNewDelivery(audience)) return destinations;
  return destinations.concat(subscribers);
}

/** The key under which a message is known to have reached a recipient or a topic (§2.4.5). */
export function deliveryKey(envelope: Envelope, to: string): string {
  return to + identityOf(envelope);
}

/** Marks the keys of one message, and tells which are new. */
class Sieve {
  private identity: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly envelope: Envelope,
    private readonly from: NeighbourSettings | undefined,
  ) {}

  /** A neighbour's copy has the same key only if the neighbour sends that very copy again. */
  isNewTransfer(to: string): boolean {
    // Another vendor's broker may add no stamps, and then a sender's second try would look like its retransmission.
    if (!this.from || this.from.foreign) return true;
    return this.isNewDelivery(`${withoutLastStamp(this.envelope.stamps)}\n${to}`);
  }

  isNewDelivery(to: string): boolean {
    const { journal, counts } = this.context;
    this.identity ??= identityOf(this.envelope);
    if (journal.marks.add(this.envelope.source!, to + this.identity)) return true;
    counts.duplicates++;
    return false;
  }
}

/** The checksum is in it because a sender's counter may start again at 1. */
function identityOf(envelope: Envelope): string {
  const { packing, body, idKey } = envelope;
  const checksum = packing?.checksum ?? checksumOf(envelope);
  // V8 is slow to spell a number of over 31 bits, so the last digit is spelled apart.
  return ` ${packing?.size ?? body.length} ${Math.floor(checksum / 10) || ''}${checksum % 10} ${idKey}`;
}

/** What stands for the recipient in a publication's keys. */
function audienceOf({ topic, recipientList = '' }: Envelope): string {
  return `${topic}\n${recipientList}\n`;
}
