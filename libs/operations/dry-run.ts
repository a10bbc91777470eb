import { Envelope } from '../message/index.js';
import type { Journey, Travelling } from '../routing/index.js';
import { formatTopic, outboxOf, ownerOf, parseRecipients, parseTopic } from '../swim/index.js';
import type { Operated } from './operated.js';
import type { DryRunView, Step } from './views.js';

const MAX_DESTINATIONS = 1000;
const EXPLANATIONS = {
  'unknown-recipient': 'every Edge of its prefix has advertised, and none has it',
  'no-route': "the link's contract does not name it",
  'routing-loop': 'its only way leads back',
};

/** Where a message with no properties would go from here. It asks the router as the broker does, and changes nothing. */
export function dryRun(node: Operated, source: string, to: string | undefined, topic: string | undefined): DryRunView {
  const { broker } = node;
  const { settings, router } = broker.context;
  const edge = router.topology.edges.get(router.topology.holderOf(source) ?? '');
  const isFromChild = edge?.gateway === settings.id && edge.branch.id !== settings.id;
  const journey: Journey = { source, path: isFromChild ? [edge.branch.id] : [], turns: 0, isLoop: false };
  const recipients = to === undefined ? undefined : parseRecipients(to);
  const explain = (destination: Travelling) => ({ to: destination.to, step: stepOf(node, destination) });
  if (topic === undefined) {
    return {
      source,
      destinations: recipients!.map((name) => explain({ kind: 'mailbox', to: outboxOf(name), journey })),
    };
  }

  const levels = parseTopic(topic);
  // It throws the refusal that the sender would get.
  if (settings.participants.has(source)) broker.openInlet({ name: source, kind: 'participant' }, levels);
  const step: Step = { node: settings.id, action: 'deliver', reason: 'a subscription here matches' };
  const destinations = [
    ...router.spread({ ...journey, topic: levels }, levels, recipients).map(explain),
    ...broker.bindings.match(new Envelope(Buffer.alloc(0)), levels, recipients).map(({ to }) => ({ to, step })),
  ];
  return { source, topic: formatTopic(levels), destinations: destinations.slice(0, MAX_DESTINATIONS) };
}

export function stepOf({ broker, federation }: Operated, destination: Travelling): Step {
  const { settings, router } = broker.context;
  const node = settings.id;
  const hop = router.nextHop(destination);
  if (hop.kind === 'local') return { node, action: 'deliver', reason: 'it is a participant here' };
  if (hop.kind === 'fail') return { node, action: 'fail', reason: `${hop.reason}: ${EXPLANATIONS[hop.reason]}` };
  if (hop.kind === 'wait') return { node, action: 'wait', reason: `${hop.name} is out of reach` };
  if (hop.kind === 'unrouted') {
    return { node, action: 'fail', reason: 'no-route: nobody is known to serve it, so it would fail after a minute' };
  }

  const via = hop.id;
  if (!federation.status().get(via)) return { node, action: 'wait', via, reason: `the link to ${via} is down` };
  const { kind, to } = destination;
  const edgeId = kind === 'mailbox' ? router.topology.edgeOf(ownerOf(to)) : to;
  const edge = router.topology.edges.get(edgeId ?? '');
  const isUplink = settings.neighbours.some((each) => each.id === via && each.kind === 'uplink');
  const known = edge ? `${edgeId} is at ${edge.gateway}` : 'a static route names it';
  return { node, action: 'forward', via, reason: isUplink ? 'the uplink takes what is not known below' : known };
}
