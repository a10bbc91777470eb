import { askAll } from './inquiry.js';
import type { Operated } from './operated.js';
import { type Sighting, SUBSCRIBERS, sightings } from './sightings.js';
import type { CopyEvent, TracedMessage, TraceHop, TraceRecipient, TraceView } from './views.js';

export const TRACE = 'trace';
const MAX_HOPS = 2000;
/** A message that was sent twice has two stories for one recipient. Of equals, the later is told. */
const RANKS: Record<CopyEvent['outcome'], number> = {
  delivered: 3,
  queued: 2,
  'in-flight': 2,
  forwarded: 1,
  replayed: 1,
  'dead-letter': 1,
  dropped: 1,
  duplicate: 0,
};

type Placed = Sighting & { node: string };

/** Asks every node for a message-id or a GUFI, and joins what they saw into one journey for each message. */
export async function askTrace(node: Operated, id: string): Promise<TraceView> {
  const { answers, unreached } = await askAll(node, TRACE, id, sightings);
  const all = [...answers].flatMap(([name, { seen }]) => seen.map((each) => ({ ...each, node: name })));
  all.sort((a, b) => a.at - b.at);
  const leftOut = new Set(all.slice(0, -MAX_HOPS).map((each) => each.node));
  const messages = Map.groupBy(all.slice(-MAX_HOPS), (each) =>
    JSON.stringify([each.source, each.messageId, each.gufi]),
  );
  return {
    id,
    messages: [...messages.values()].map(messageOf),
    answered: [...answers.keys()],
    unreached,
    truncated: [...answers].filter(([name, { isTruncated }]) => isTruncated || leftOut.has(name)).map(([name]) => name),
  };
}

function messageOf(seen: Placed[]): TracedMessage {
  const ordered = inJourneyOrder(seen);
  const { messageId, gufi, source, topic, recipientList } = ordered[0]!;
  const hops = ordered.map(({ node, at, from, events }) => ({ node, at, from, events }));
  return { messageId, gufi, source, topic, recipientList, hops, recipients: recipientsOf(hops, topic) };
}

/** By time, but never before the node that it came from, since the nodes' clocks differ. */
function inJourneyOrder(byTime: Placed[]): Placed[] {
  const left = [...byTime];
  const unplaced = new Set(left.map(({ node }) => node));
  const ordered: Placed[] = [];
  while (left.length > 0) {
    const ready = left.findIndex(({ from = '' }) => !unplaced.has(from));
    // If each waits for another, as in a loop, the earliest goes first.
    const next = left.splice(Math.max(0, ready), 1)[0]!;
    unplaced.delete(next.node);
    ordered.push(next);
  }
  return ordered;
}

function recipientsOf(hops: TraceHop[], topic: string | undefined): TraceRecipient[] {
  const crossed = new Set(hops.map(({ from, node }) => `${from} ${node}`));
  const recipients = new Map<string, TraceRecipient>();
  for (const { node, events } of hops) {
    for (const last of new Map(events.map((event) => [event.to, event])).values()) {
      // Once it has crossed, the next node tells the rest.
      if (last.outcome === 'duplicate' || (last.outcome !== 'queued' && crossed.has(`${node} ${last.via}`))) continue;
      // These two stand for something else at each node.
      const key = last.to === SUBSCRIBERS || last.to === topic ? `${node} ${last.to}` : last.to;
      const known = recipients.get(key);
      if (!known || RANKS[last.outcome] >= RANKS[known.outcome]) recipients.set(key, { ...last, node });
    }
  }
  return [...recipients.values()];
}
