import { z } from 'zod';
import type { Inquiry } from '../federation/index.js';
import { type Arrival, type Copy, type Ending, slotOf } from '../journal/index.js';
import { listOf } from '../schema/index.js';
import { canonicalName, parseMailbox, prefixOf } from '../swim/index.js';
import { identifier, isFromOwnState, time } from './inquiry.js';
import { idKeysOf, textOfId } from './message-id.js';
import type { Operated } from './operated.js';
import type { CopyEvent } from './views.js';

const MAX_TEXT_CHARACTERS = 4096;
const MAX_SIGHTINGS = 200;
const MAX_EVENTS = 30_000;
/** The prefix of each name in a list. */
const PREFIXES = /(?<![\w-])[A-Z][A-Z\d]*(?=_)/g;
export const SUBSCRIBERS = 'subscribers';
const DROPPED = 'dropped: ';

const text = z.string().max(MAX_TEXT_CHARACTERS);
const event = z.object({
  to: text,
  outcome: z.enum(['queued', 'in-flight', 'forwarded', 'delivered', 'duplicate', 'dead-letter', 'replayed', 'dropped']),
  at: time.optional(),
  via: identifier.optional(),
  reason: text.optional(),
});
const sighting = z.object({
  messageId: text,
  gufi: text.optional(),
  source: text,
  topic: text.optional(),
  recipientList: text.optional(),
  at: time,
  from: identifier.optional(),
  events: listOf(event, MAX_EVENTS),
});
/** One node's part of a trace. */
export const sightings = z.object({ seen: listOf(sighting, MAX_SIGHTINGS), isTruncated: z.boolean() });
export type Sighting = z.output<typeof sighting>;

/** Another State is shown the messages that it sent, and of those that name it as a recipient, its own copies. */
export async function findSightings(node: Operated, inquiry: Inquiry): Promise<z.output<typeof sightings>> {
  const prefixes = new Set(inquiry.prefixes);
  const isOwn = isFromOwnState(node, inquiry);
  const namesAsker = (list: string) =>
    canonicalName(list)
      .match(PREFIXES)
      ?.some((each) => prefixes.has(each)) === true;
  const showsAll = ({ source }: Arrival) => isOwn || prefixes.has(prefixOf(source));
  const { arrivals, endings, isTruncated } = await node.broker.context.journal.trace.search({
    idKeys: idKeysOf(inquiry.text),
    gufi: inquiry.text.trim().toLowerCase(),
    admits: (arrival) => showsAll(arrival) || namesAsker(arrival.recipientList),
  });

  const histories = new Map<Copy, CopyEvent[]>();
  for (const ending of endings) histories.getOrInsert(ending.copy, []).push(eventOf(ending));
  const seen = arrivals.map((arrival): Sighting => {
    const { at, first, count, idKey, source } = arrival;
    const copies = Array.from({ length: count }, (_, index) => first + index);
    const events = copies
      .flatMap((copy) => [...(histories.get(copy) ?? []), ...presentOf(node, copy)])
      .filter(({ to }) => showsAll(arrival) || namesAsker(to))
      // Who subscribes to what is the business of the subscriber's State.
      .map((each) => (!isOwn && parseMailbox(each.to)?.kind === 'SUB' ? { ...each, to: SUBSCRIBERS } : each));
    events.sort((a, b) => (a.at ?? Number.MAX_VALUE) - (b.at ?? Number.MAX_VALUE));
    return {
      messageId: textOfId(idKey),
      gufi: arrival.gufi || undefined,
      source,
      topic: arrival.topic || undefined,
      recipientList: arrival.recipientList || undefined,
      at,
      from: arrival.from || undefined,
      events: [...notesOf(arrival), ...events],
    };
  });
  return { seen, isTruncated };
}

/** What kept copies from being made. */
function notesOf({ at, count, note, topic, recipientList }: Arrival): CopyEvent[] {
  const to = topic || recipientList;
  if (note === 'duplicate') return [{ to, outcome: note, at, reason: count > 0 ? 'for some of them' : undefined }];
  return note || count === 0 ? [{ to, outcome: 'dropped', at, reason: note || 'nobody here subscribes' }] : [];
}

function eventOf({ at, outcome, to, via }: Ending): CopyEvent {
  if (outcome === 'forwarded') return { to, outcome, at, via };
  if (outcome === 'delivered' || outcome === 'replayed') return { to, outcome, at };
  if (outcome.startsWith(DROPPED)) return { to, outcome: 'dropped', at, reason: outcome.slice(DROPPED.length) };
  return { to, outcome: 'dead-letter', at, reason: outcome };
}

/** Where a copy is now, unless it has ended. */
function presentOf({ broker, federation }: Operated, copy: Copy): CopyEvent[] {
  const { copies } = broker.context.journal;
  const queue = copies.has(copy) && broker.queues.placeOf(copy);
  if (typeof queue !== 'object' || queue.kind === 'dead-letters') return [];
  const { kind, name, takers } = queue;
  const { to } = copies.destination(copy);
  const via = kind === 'neighbour' ? name : undefined;
  if (!queue.has(copy, copies.batchOf(copy).priority(slotOf(copy)))) return [{ to, outcome: 'in-flight', via }];

  let reason = takers.length === 0 ? 'no consumer is attached' : undefined;
  if (via) reason = federation.status().get(via) ? undefined : `the link to ${via} is down`;
  else if (kind === 'waiting') reason = `${name} is out of reach`;
  else if (kind === 'unrouted') reason = 'nobody is known to serve it';
  else if (kind === 'retained') reason = 'it is the retained value';
  return [{ to, outcome: 'queued', via, reason }];
}
