import { type CheckedNode, DOMAINS, type Domain, type Wiring } from '../../../libs/config/index.js';
import { aggregate } from '../../../libs/routing/index.js';
import { formatTopic, type Levels } from '../../../libs/swim/index.js';
import { candidatesAt } from './candidates.js';
import { Routers } from './routers.js';
import { topicWays, type Way, wayTo } from './ways.js';

/** All that can get from one Edge to another by one way. */
export interface Flow {
  way: { id: string; file: string; domain?: Domain }[];
  isTowardMoreTrusted: boolean;
  topics: { sent: string; received: string }[];
  recipients: string[];
  services: string[];
}

interface Renaming {
  sent: Levels;
  received: Levels;
}

interface Gathered {
  way: Way;
  /** By the pattern as sent. */
  topics: Map<string, Renaming>;
  names: Set<string>;
}

export function findFlows(wiring: Wiring): Flow[] {
  const gathered = new Map<string, Gathered>();
  const along = (way: Way): Gathered => {
    const key = JSON.stringify(way.map(({ file }) => file.name));
    return gathered.getOrInsertComputed(key, () => ({ way, topics: new Map(), names: new Set() }));
  };
  const edges = wiring.nodes.filter(({ settings }) => settings.role === 'edge');
  const names = new Set(
    edges.flatMap(({ settings }) => [...settings.participants.keys(), ...settings.services.keys()]),
  );
  const uplinkCounts = wiring.nodes.map(
    ({ settings }) => settings.neighbours.filter(({ kind }) => kind === 'uplink').length,
  );
  // One set of routers for each choice of uplink.
  const states = Array.from({ length: Math.max(1, ...uplinkCounts) }, (_, choice) => new Routers(wiring, choice));

  for (const origin of edges) {
    const candidates = candidatesAt(wiring, origin);
    // Links hold a sender to its prefix, and to no more of its name.
    for (const source of origin.settings.serves.map((prefix) => `${prefix}_ANYONE`)) {
      for (const routers of states) {
        for (const sent of candidates) {
          for (const { way, topic } of topicWays(routers, source, [origin], sent)) {
            if (way.at(-1)!.settings.role === 'edge')
              along(way).topics.set(JSON.stringify(sent), { sent, received: topic });
          }
        }
        for (const name of names) {
          const way = wayTo(routers, source, [origin], name);
          if (way && way.length > 1) along(way).names.add(name);
        }
      }
    }
  }
  return [...gathered.values()].map(flowOf);
}

function flowOf({ way, topics, names }: Gathered): Flow {
  const all = [...topics.values()];
  // A wider pattern stands for a narrower only if the mounts on the way rename both alike.
  const shiftOf = ({ sent, received }: Renaming) => received.length - sent.length;
  const widest = [...new Set(all.map(shiftOf))].flatMap((shift) =>
    aggregate(all.filter((each) => shiftOf(each) === shift).map(({ sent }) => sent)),
  );
  return {
    way: way.map(({ file, settings }) => ({ id: settings.id, file: file.name, domain: settings.domain })),
    isTowardMoreTrusted: way.slice(1).some((node, before) => distrustOf(node) < distrustOf(way[before]!)),
    topics: widest
      .map((sent) => ({ sent: formatTopic(sent), received: formatTopic(topics.get(JSON.stringify(sent))!.received) }))
      .sort((a, b) => (a.sent < b.sent ? -1 : 1)),
    recipients: [...names].filter((name) => !name.startsWith('/')).sort(),
    services: [...names].filter((name) => name.startsWith('/')).sort(),
  };
}

/** A node in no domain, such as one on the ground, is trusted least. */
function distrustOf({ settings: { domain } }: CheckedNode): number {
  return domain ? DOMAINS.indexOf(domain) : DOMAINS.length;
}
