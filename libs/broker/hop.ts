import type { NeighbourSettings } from '../config/index.js';
import { type Copy, slotOf } from '../journal/index.js';
import type { Envelope, Hop } from '../message/index.js';
import { sentAs, unmounted } from '../routing/index.js';
import {
  failureOf,
  formatTopic,
  type Levels,
  MAX_TOPIC_CHARACTERS,
  parseMailbox,
  pathOf,
  readTopic,
} from '../swim/index.js';
import type { Context } from './context.js';
import { recipientOf } from './reports.js';

const NO_TURNS: readonly number[] = [];

/** What a copy carries to a consumer (§2.4.2). It counts as sent from here on, unless it is only being browsed. */
export function hopOf(
  { journal, stampOut }: Context,
  envelope: Envelope,
  copy: Copy,
  now: number,
  isBrowsed: boolean,
): Hop {
  const batch = journal.copies.batchOf(copy);
  const slot = slotOf(copy);
  const reason = failureOf(batch.state(slot));
  const heldMs = Math.max(0, now - batch.arrivedAt(slot));
  return {
    ttlMs: envelope.ttlMs === undefined || reason ? undefined : Math.max(1, envelope.ttlMs - heldMs),
    firstAcquirer: !isBrowsed && batch.markSent(slot),
    deliveryCount: envelope.deliveryCount + batch.attempts(slot),
    stamps: stampOut(envelope.stamps, now),
    destinations: undefined,
    topic: envelope.topic,
    replyTopic: envelope.replyTopic,
    version: undefined,
    turns: NO_TURNS,
    packing: undefined,
    notes: reason && {
      'x-opt-dead-letter-reason': reason,
      'x-opt-dead-letter-recipient': recipientOf(batch.destination(slot)),
    },
  };
}

/** Adds what only the next node is told. */
export function addOnward(
  hop: Hop,
  { journal }: Context,
  envelope: Envelope,
  copies: readonly Copy[],
  next: NeighbourSettings,
): void {
  const destination = journal.copies.destination(copies[0]!);
  hop.destinations =
    copies.length === 1 ? destination.to : copies.map((copy) => journal.copies.destination(copy).to).join(',');
  if (next.foreign) return;
  const isHandedBack = 'journey' in destination && destination.journey.path.includes(next.id);
  hop.turns = isHandedBack ? [...envelope.turns, pathOf(envelope.stamps).length - 1] : envelope.turns;
  hop.packing = envelope.packing;
  hop.version = envelope.version;
  const { mount } = next;
  if (mount)
    moveTopics(
      hop,
      envelope,
      (topic) => sentAs(next, topic),
      (reply) => unmounted(mount, reply),
    );
}

/** Across a mount, the topic and the topic for replies both change their names. */
export function moveTopics(
  to: Pick<Hop, 'topic' | 'replyTopic'>,
  envelope: Envelope,
  move: (topic: Levels) => Levels,
  moveReply = move,
): void {
  if (envelope.topic === undefined) return;
  to.topic = formatTopic(move(readTopic(envelope.topic)));
  const reply = replyLevels(envelope);
  if (reply) to.replyTopic = moveReply(reply).join('/');
}

/** Undefined if replies go to a queue, whose name is the same everywhere. */
function replyLevels(envelope: Envelope): Levels | undefined {
  if (envelope.replyTopic !== undefined) return envelope.replyTopic.split('/');
  const replyTo = envelope.property('reply-to');
  if (typeof replyTo !== 'string' || replyTo.length > MAX_TOPIC_CHARACTERS || parseMailbox(replyTo)) return undefined;
  if (envelope.mqttQos !== undefined && !replyTo.startsWith('apac.')) return replyTo.split('/');
  const name = replyTo.replace(/^topic:\/\//i, '');
  return /^(queue:)?\//i.test(name) ? undefined : name.split(name.includes('/') ? '/' : '.');
}
