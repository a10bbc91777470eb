import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Messages, Received } from '../../../libs/client/index.js';
import { confirm, expectMessage, listen, QUIET_MS, takeUntil } from '../expectations.js';
import { describeJourney, nodesOf } from '../journey.js';
import { PATIENCE_MS, type Region } from '../region.js';
import { serveFilings } from './filing-service.js';
import { FLIGHT_PLAN, NOTAM } from './samples.js';

export const CABLE_ENDS = ['RJ_GEMS', 'WS_GEMS'] as const;
const LOCAL = ['RJ_EEMS'];
const DIRECT = ['RJ_EEMS', 'RJ_GEMS', 'WS_GEMS', 'WS_EEMS'];
const NOTAM_TOPIC = 'apac.rj.jcab.aeronautical.digital-notam.axim-5-1-1.notam';
const STREAM_MESSAGES = 300;
const STREAM_INTERVAL_MS = 4;

/** §2.4.4: RJ_JAL files a flight plan with two providers, and both answer. */
export async function fileFlightPlan(region: Region, body: Buffer): Promise<void> {
  console.log('\n1. Request and reply (§2.4.4)');
  const [jal, jcab, caas] = await connectAll(region);
  const [jalInbox, caasInbox] = await Promise.all([jal.receive(), caas.receive()]);
  await untilDirect(region, jal, caas, caasInbox);
  await untilDirect(region, caas, jal, jalInbox);
  await Promise.all([jalInbox.close(), caasInbox.close()]);

  const plans = new Map<string, Received>();
  const filed = new AbortController();
  const services = [jcab, caas].map((service) =>
    serveFilings(service, (plan) => plans.set(service.name, plan), filed.signal),
  );
  const file = async () => {
    const answers = await jal.fileFlightPlan({ to: ['RJ_JCAB', 'WS_CAAS'], body }, { timeoutMs: PATIENCE_MS });
    console.log(`   RJ_JAL files a flight plan of ${body.length} bytes with RJ_JCAB and WS_CAAS.`);
    for await (const answer of answers) {
      const { recipient } = answer;
      confirm(answer.status === 'replied', `${recipient} did not reply`);
      const [plan, path] = [plans.get(recipient)!, recipient === jcab.name ? LOCAL : DIRECT];
      show(`FILED_FLIGHT_PLAN to ${recipient}, priority ${plan.priority}`, plan, path);
      confirm(plan.body.equals(body), `${recipient} received other bytes than were sent`);
      confirm(plan.priority === 8 && plan.ttlMs !== undefined, 'the FF-ICE defaults were not applied');
      show(`SUBMISSION_RESPONSE from ${recipient}`, answer.reply, path.toReversed());
    }
  };
  // A service that was closed before it had accepted its plan would get that again later, and answer twice.
  await Promise.all([file().finally(() => filed.abort()), ...services]);
}

/** §2.5.5: one publication reaches a local and a remote subscriber. */
export async function publishNotam(region: Region): Promise<void> {
  console.log('\n2. Publish and subscribe (§2.5.5)');
  const [jal, jcab, caas] = await connectAll(region);
  const local = await jal.subscribe('apac.rj.#');
  const remote = await listen(region, caas, 'apac.rj.#', jcab, NOTAM_TOPIC);
  console.log('   RJ_JAL and WS_CAAS subscribe to apac.rj.#');

  const id = await jcab.publish(NOTAM_TOPIC, { body: NOTAM, contentType: 'application/xml' });
  console.log(`   RJ_JCAB publishes to ${NOTAM_TOPIC}`);
  for (const [{ name }, inbox, path] of [
    [jal, local, LOCAL],
    [caas, remote, DIRECT],
  ] as const) {
    const isNotam = (each: Received) => each.id === id;
    show(`NOTAM to ${name}`, await expectMessage(inbox, `the NOTAM for ${name}`, isNotam), path);
    confirm(!(await takeUntil(inbox, QUIET_MS, isNotam)), `${name} received the NOTAM twice`);
  }
}

/** §2.7: the mesh routes around a link that fails under traffic. */
export async function cutLink(region: Region): Promise<void> {
  const link = CABLE_ENDS.join('–');
  console.log('\n4. A link fails under traffic (§2.7)');
  console.log(`   RJ_JAL sends ${STREAM_MESSAGES} flight plans to WS_CAAS. Half way, the ${link} link is cut.`);
  const { received, jal, caas, inbox } = await stream(region, () => region.cable.cut());
  const direct = received.filter((each) => !nodesOf(each).includes('VT_GEMS'));
  const diverted = received.filter((each) => nodesOf(each).includes('VT_GEMS'));
  confirm(direct.length > 0 && diverted.length > 0, 'the cut did not change the path');
  show(`${direct.length} took the direct link`, direct.at(-1)!, DIRECT);
  show(`${diverted.length} went through VT_GEMS`, diverted.at(-1)!, DIRECT.toSpliced(2, 0, 'VT_GEMS'));
  console.log(`   All ${STREAM_MESSAGES} arrived: none lost, none repeated.`);

  region.cable.mend();
  await untilDirect(region, jal, caas, inbox);
  console.log(`   The ${link} link is mended, and traffic takes it again.`);
}

/** §2.7: the standby of a Gateway carries on from the store that they share. */
export async function loseGateway(region: Region): Promise<void> {
  console.log('\n5. A Gateway is lost under traffic (§2.7)');
  console.log(`   RJ_JAL sends ${STREAM_MESSAGES} flight plans to WS_CAAS. Half way, the active RJ_GEMS is killed.`);
  const { received } = await stream(region, async () => {
    const killedAt = performance.now();
    await region.failOver('RJ_GEMS');
    console.log(`   The standby took over after ${((performance.now() - killedAt) / 1000).toFixed(1)} s.`);
  });
  console.log(`   All ${received.length} arrived: none lost, none repeated.`);
}

/** Sends flight plans with a fault half way, and confirms that each arrives once. */
async function stream(region: Region, fault: () => unknown) {
  const [jal, caas] = await Promise.all([region.connect('RJ_JAL'), region.connect('WS_CAAS')]);
  const inbox = await caas.receive();
  const run = `${Date.now()}-`;
  const isOurs = (each: Received) => each.id.startsWith(run);
  const received: Received[] = [];
  let recovery: unknown;
  const send = async () => {
    for (let count = 0; count < STREAM_MESSAGES; count++) {
      await jal.send({ to: 'WS_CAAS', ffIce: 'FILED_FLIGHT_PLAN', body: FLIGHT_PLAN, id: run + count });
      if (count === STREAM_MESSAGES / 2) recovery = fault();
      await sleep(STREAM_INTERVAL_MS);
    }
  };
  const receive = async () => {
    while (received.length < STREAM_MESSAGES) {
      received.push(await expectMessage(inbox, `flight plan ${received.length + 1} of ${STREAM_MESSAGES}`, isOurs));
    }
  };
  await Promise.all([send().then(() => recovery), receive()]);

  const isRepeated = new Set(received.map(({ id }) => id)).size < STREAM_MESSAGES;
  confirm(!isRepeated && !(await takeUntil(inbox, QUIET_MS, isOurs)), 'a flight plan arrived twice');
  return { received, jal, caas, inbox };
}

function connectAll(region: Region): Promise<[Client, Client, Client]> {
  return Promise.all([region.connect('RJ_JAL'), region.connect('RJ_JCAB'), region.connect('WS_CAAS')]);
}

/** Adverts follow a link by a moment, so this probes until the shortest path is the one in use. */
function untilDirect(region: Region, from: Client, to: Client, inbox: Messages): Promise<void> {
  return region.until(async () => {
    const id = await from.send({ body: 'probe', to: to.name });
    const probe = await expectMessage(inbox, `a message from ${from.name} to ${to.name}`, (each) => each.id === id);
    return nodesOf(probe).length === DIRECT.length;
  }, `the direct route from ${from.name} to ${to.name}`);
}

function show(title: string, message: Received, path: readonly string[]): void {
  console.log(`   ${title}\n      ${describeJourney(message)}`);
  confirm(nodesOf(message).join() === path.join(), `the path should have been ${path.join(', ')}`);
}
