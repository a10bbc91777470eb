import type { ISubscription } from 'mqtt-packet';
import type { TopicFilter } from '../broker/index.js';
import { TopicTree } from '../routing/index.js';
import { type Levels, readTopic } from '../swim/index.js';
import { violation } from './reasons.js';
import { isHiddenFrom, isTopicName, type ParsedFilter, readFilter } from './topics.js';

const MAX_REMEMBERED_TOPICS = 256;

/** One entry of a SUBSCRIBE, as the broker holds and stores it. */
export interface Filter extends TopicFilter, ParsedFilter {
  text: string;
  qos: number;
  keepsRetainFlag: boolean;
  id: number | undefined;
}

export function filterOf({ topic, qos, nl, rap }: ISubscription, id: number | undefined, session: string): Filter {
  const parsed = readFilter(topic);
  if (parsed.group && nl) violation('a shared subscription cannot be no-local'); // [MQTT-3.8.3-4]
  return {
    ...parsed,
    text: topic,
    // A lost member's messages go to the others, which QoS 2 forbids [MQTT-4.8.2-5].
    qos: parsed.group ? Math.min(qos, 1) : qos,
    notFrom: nl ? session : undefined,
    keepsRetainFlag: rap === true,
    id,
  };
}

/** How the messages of one topic go to a client. */
interface Manner {
  /** Undefined if MQTT cannot spell it. */
  topic: string | undefined;
  isWanted: boolean;
  isHidden: boolean;
  qos: number;
  keepsRetainFlag: boolean;
  subscriptionIds: number[];
  /** For the session's own messages, if a no-local filter matches [MQTT-3.8.3-3]. */
  ofEcho?: Manner;
}

/** A message is sent once, with the highest QoS and all the identifiers of the filters that match (§3.3.4). */
export class Manners {
  /** Made when it is first needed, since each SUBSCRIBE brings new Manners. */
  private tree: TopicTree<Filter> | undefined;
  private readonly remembered = new Map<string, Manner>();

  constructor(private readonly filters: readonly Filter[]) {}

  of(topic: string): Manner {
    let manner = this.remembered.get(topic);
    if (manner) return manner;
    manner = this.find(topic);
    if (this.remembered.size >= MAX_REMEMBERED_TOPICS) this.remembered.clear();
    this.remembered.set(topic, manner);
    return manner;
  }

  private find(topic: string): Manner {
    if (!this.tree) {
      this.tree = new TopicTree();
      for (const filter of this.filters) this.tree.add(filter.pattern, filter);
    }
    const levels = readTopic(topic);
    const filters = this.tree.match(levels).filter(({ pattern }) => !isHiddenFrom(pattern, levels));
    const echoing = filters.filter(({ notFrom }) => notFrom === undefined);
    return {
      ...mannerOf(levels, filters),
      ofEcho: echoing.length < filters.length ? mannerOf(levels, echoing) : undefined,
    };
  }
}

function mannerOf(levels: Levels, filters: readonly Filter[]): Manner {
  // Client libraries match what arrives against their own filters, so it is spelled as they are.
  const name = levels.join(filters.length > 0 && filters.every(({ isDotted }) => isDotted) ? '.' : '/');
  return {
    topic: isTopicName(name) ? name : undefined,
    isWanted: filters.length > 0,
    isHidden: filters.length === 0 && isHiddenFrom(['#'], levels),
    qos: Math.max(0, ...filters.map(({ qos }) => qos)),
    keepsRetainFlag: filters.some(({ keepsRetainFlag }) => keepsRetainFlag),
    subscriptionIds: filters.flatMap(({ id }) => id ?? []),
  };
}
