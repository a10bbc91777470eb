import type { NeighbourSettings } from '../config/index.js';
import type { Envelope } from '../message/index.js';
import { allows, type Journey, mayHandOver, passes, type Travelling } from '../routing/index.js';
import {
  anyTimes,
  Condition,
  isIdentifier,
  type Levels,
  outboxOf,
  ownerOf,
  parseMailbox,
  parseRecipients,
  pathOf,
  quote,
  Refusal,
  readTopic,
  withoutTimes,
} from '../swim/index.js';
import type { Context } from './context.js';

const MAX_PATH_NODES = 256;
const MAX_DESTINATIONS = 4096;
const MAX_REMEMBERED_ROUTES = 4096;
const MAX_REMEMBERED_KEY_CHARACTERS = 2048;

/** Where messages with the same source, path and addressing go from this node. */
export interface Route {
  /** Destinations for which this is the last of our nodes: a queue here, or another vendor's broker. */
  local: readonly Travelling[];
  /** Destinations that other nodes serve, or that nobody does. */
  onward: readonly Travelling[];
  /** A publication that this node's subscriptions may take, and whose they must be. */
  publication?: { topic: Levels; recipients: readonly string[] | undefined };
  /** Why a publication ends here. */
  dropped?: 'contract' | 'routing-loop';
}

type Addressing = Pick<
  Envelope,
  'source' | 'topic' | 'destinations' | 'recipientList' | 'isRetained' | 'turns' | 'stamps'
>;

interface Known {
  route: Route;
  /** Matches the stamps of a message that has come the same way. */
  stamps?: RegExp;
}

/** Finds the destinations that this node becomes responsible for. Traffic repeats itself, so it remembers them. */
export class Routes {
  private readonly remembered = new Map<string, Known>();
  /** Messages come in runs, and comparing with the one before is cheaper than making a key. */
  private last: (Addressing & { from: NeighbourSettings | undefined; known: Known }) | undefined;

  /** The topics that have lately been published here or have arrived, oldest first. */
  readonly recentTopics = new Set<string>();

  constructor(private readonly context: Context) {}

  /** The settings or the region have changed. */
  forget(): void {
    this.remembered.clear();
    this.last = undefined;
  }

  /** `from` is undefined for a message that starts here. */
  of(envelope: Envelope, from: NeighbourSettings | undefined): Route {
    const { source, topic, destinations, recipientList, isRetained, turns, stamps } = envelope;
    const { last } = this;
    const isAlike =
      last !== undefined &&
      last.from === from &&
      last.source === source &&
      last.recipientList === recipientList &&
      last.destinations === destinations &&
      last.topic === topic &&
      last.isRetained === isRetained &&
      last.turns === turns;
    if (isAlike && (!from || last.stamps === stamps || last.known.stamps?.test(stamps))) {
      last.stamps = stamps;
      return last.known.route;
    }

    const history = from ? withoutTimes(stamps) : '';
    const list = recipientList === undefined ? '' : `=${recipientList}`;
    const key = `${from?.id} ${turns} ${isRetained} ${topic?.length} ${history.length} ${source}\n${destinations}\n${topic}${history}${list}`;
    let known = this.remembered.get(key);
    if (!known) {
      known = { route: this.find(envelope, from) };
      if (key.length > MAX_REMEMBERED_KEY_CHARACTERS) return known.route;
      if (this.remembered.size >= MAX_REMEMBERED_ROUTES) this.forget();
      this.remembered.set(key, known);
    } else if (from && known === last?.known) known.stamps ??= anyTimes(history);
    this.last = { from, source, topic, destinations, recipientList, isRetained, turns, stamps, known };
    return known.route;
  }

  private find(envelope: Envelope, from: NeighbourSettings | undefined): Route {
    const journey: Journey = from
      ? this.journeySoFar(envelope, from)
      : { source: envelope.source!, path: [], turns: 0, isLoop: false };
    return envelope.topic === undefined
      ? this.ofAddressed(envelope, journey, from)
      : this.ofPublication(envelope, envelope.topic, journey, from);
  }

  private ofAddressed(envelope: Envelope, journey: Journey, from: NeighbourSettings | undefined): Route {
    const all = mailboxesOf(envelope).map((to): Travelling => {
      const isNamed = passes(from?.gate?.in, ownerOf(to));
      return { kind: 'mailbox', to, journey: isNamed ? journey : { ...journey, isBarred: true } };
    });
    // A refusal is for the whole message, so it would take the recipients that are named with it.
    if (all.every((each) => each.journey.isBarred)) {
      throw new Refusal(Condition.unauthorized, `the link's contract takes nothing for ${ownerOf(all[0]!.to)}`);
    }
    return this.sorted(all);
  }

  private ofPublication(
    envelope: Envelope,
    name: string,
    journey: Journey,
    from: NeighbourSettings | undefined,
  ): Route {
    const { router, settings } = this.context;
    const topic = readTopic(name);
    journey.topic = topic;
    if (journey.isLoop) return { local: [], onward: [], dropped: 'routing-loop' };
    const problem = from && settings.registry?.topicProblem(topic);
    if (problem) throw new Refusal(Condition.notFound, problem);
    if (from && !allows(from.import, topic)) {
      // A child cannot know what its uplink takes. A peer can, and it holds copies that an Edge is waiting for.
      if (from.kind !== 'peer') return { local: [], onward: [], dropped: 'contract' };
      throw new Refusal(Condition.unauthorized, `${settings.id} does not import ${quote(name)}`);
    }
    this.noteRecent(name);

    const recipients = envelope.recipientList === undefined ? undefined : parseRecipients(envelope.recipientList);
    const edges = from?.kind === 'peer' ? listed(envelope.destinations ?? '', isIdentifier) : undefined;
    const all =
      edges?.filter((to) => to !== settings.id).map((to): Travelling => ({ kind: 'edge', to, journey })) ??
      router.spread(journey, topic, recipients, envelope.isRetained);
    return { ...this.sorted(all), publication: { topic, recipients } };
  }

  private noteRecent(topic: string): void {
    const { recentTopics } = this;
    recentTopics.delete(topic);
    recentTopics.add(topic);
    if (recentTopics.size > MAX_REMEMBERED_ROUTES) recentTopics.delete(recentTopics.values().next().value!);
  }

  private sorted(all: Travelling[]): Route {
    const local = new Set(all.filter((each) => this.context.router.isLastNode(each)));
    return { local: [...local], onward: all.filter((each) => !local.has(each)) };
  }

  private journeySoFar({ source = '', stamps, turns }: Envelope, from: NeighbourSettings): Journey {
    const { settings, router } = this.context;
    const { id, participants } = settings;
    if (!mayHandOver(settings, router.topology, from, source)) {
      throw new Refusal(Condition.unauthorized, `${from.id} may not speak for ${quote(source)}`);
    }
    const whole = pathOf(stamps);
    if (whole.at(-1) !== from.id) {
      throw new Refusal(Condition.invalidField, `APAC_TIMESTAMP does not end with a stamp of ${from.id}`);
    }
    // Only peers and uplinks hand back. After a turn the copy starts afresh from the node that turned it.
    const path = whole.slice(from.kind === 'child' ? 0 : Math.min(turns.at(-1) ?? 0, whole.length - 1));
    const isOwn = participants.has(source) && path.length === whole.length; // §2.4.5
    const isLoop = path.includes(id) || isOwn || whole.length > MAX_PATH_NODES;
    return { source, path: isLoop ? [] : path, turns: turns.length, isLoop };
  }
}

function mailboxesOf({ destinations, recipientList }: Envelope): string[] {
  if (destinations === undefined) return parseRecipients(recipientList ?? '').map(outboxOf);
  return listed(destinations, (name) => {
    const mailbox = parseMailbox(name);
    return mailbox?.name === name && mailbox.kind !== 'IN' && mailbox.kind !== 'SUB';
  });
}

function listed(destinations: string, isValid: (name: string) => boolean): string[] {
  const names = [...new Set(destinations.split(','))];
  if (names.length <= MAX_DESTINATIONS && names.every(isValid)) return names;
  throw new Refusal(Condition.invalidField, `the destinations ${quote(destinations)} are malformed`);
}
