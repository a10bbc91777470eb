import type { NeighbourSettings } from '../config/index.js';
import type { Messaging } from './operated.js';
import type { LinkView } from './views.js';

/** In the order of the config. */
export function linksOf(
  { broker, federation }: Messaging,
  neighbours = broker.context.settings.neighbours,
): LinkView[] {
  const { settings, counts, router } = broker.context;
  const isUp = federation.status();
  const hasUplink = settings.neighbours.some(({ id, kind }) => kind === 'uplink' && isUp.get(id));
  const isSpare = ({ id, kind }: NeighbourSettings) => {
    const edge = router.topology.edges.get(id);
    return kind === 'uplink' ? hasUplink : kind === 'child' && edge?.branch.isAttached && edge.gateway !== settings.id;
  };
  const depthOf = (kind: 'neighbour' | 'waiting', id: string) => broker.queues.find(kind, id)?.depth ?? 0;
  return neighbours.map((neighbour) => {
    const { id, kind, foreign } = neighbour;
    const idle = isSpare(neighbour) ? 'standby' : 'down';
    return {
      neighbour: id,
      kind,
      state: isUp.get(id) ? 'up' : idle,
      isForeign: foreign !== undefined,
      sent: counts.sent.get(id) ?? 0,
      received: counts.received.get(id) ?? 0,
      waiting: depthOf('neighbour', id) + depthOf('waiting', id),
    };
  });
}
