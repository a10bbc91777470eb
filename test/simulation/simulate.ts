import { VirtualClock } from '../support/virtual-clock.js';
import { MAX_SKEW_MS, planFaults } from './faults.js';
import { History } from './history.js';
import { heldCopies } from './invariants/drained.js';
import { INVARIANTS } from './invariants/index.js';
import { Network } from './network.js';
import { SimulatedNode } from './node.js';
import { SimulatedParticipant } from './participant.js';
import { planRegion } from './plan.js';
import { Random } from './random.js';
import { planWorkload } from './workload.js';

/** Time for links to come up, for Edges to settle on their first uplinks, and for subscriptions to be known. */
const WARM_UP_MS = 12_000;
const BUSY_MS = 12_000;
/** A copy for a prefix that nobody serves waits a minute, by a clock that may have been set back. */
const MAX_DRAIN_MS = 120_000 + 2 * MAX_SKEW_MS;

/** Runs the region of one seed. `tamper` is given each Core as it starts. */
export async function simulate(seed, tamper?) {
  const random = new Random(seed, 'plan');
  const plan = planRegion(random);
  const hasFaults = random.chance(0.8);
  const isColdStart = hasFaults && random.chance(0.15);

  const clock = new VirtualClock();
  const history = new History(clock);
  const network = new Network(clock, new Random(seed, 'network'));
  const world = { clock, history, network, tamper, random: new Random(seed, 'world') };
  const nodes = new Map([...plan.configs].map(([id, config]) => [id, new SimulatedNode(world, config)]));
  const participants = new Map(plan.participants.map((each) => [each.name, new SimulatedParticipant(world, each)]));

  const late = isColdStart ? random.some(nodes.values(), random.between(0, 3)) : [];
  const faults = hasFaults ? planFaults(random, plan, { ...world, nodes }, { durationMs: BUSY_MS, late }) : [];
  const moments = faults.map(({ atMs }) => atMs);
  const workload = planWorkload(random, plan, participants, { durationMs: BUSY_MS, moments });
  const run = { plan, hasFaults, isColdStart, history, nodes, participants };
  const violations = [];
  try {
    for (const node of nodes.values()) {
      node.skewMs = random.between(-MAX_SKEW_MS, MAX_SKEW_MS);
      if (!late.includes(node)) await node.start();
    }
    for (const participant of participants.values()) {
      participant.mishapShare = hasFaults ? random.pick([0, 0, 0.2]) : 0;
      participant.connect();
    }
    await clock.run(isColdStart ? 0 : WARM_UP_MS);
    const startMs = clock.elapsed();
    for (const { atMs, act } of [...faults, ...workload].sort((a, b) => a.atMs - b.atMs)) {
      await clock.run(startMs + atMs - clock.elapsed());
      await act();
    }
    history.note('the last fault is over, and the last message is handed to its sender');
    const isBusy = () => participants.values().some(({ owedCount }) => owedCount > 0) || heldCopies(run).length > 0;
    for (let waitedMs = 0; waitedMs < MAX_DRAIN_MS && isBusy(); waitedMs += 1000) await clock.run(1000);
    for (const [invariant, check] of Object.entries(INVARIANTS)) {
      for (const text of check(run)) violations.push({ invariant, text });
    }
  } catch (error) {
    violations.push({ invariant: 'nothing throws', text: error.stack });
  }
  return { ...run, violations };
}
