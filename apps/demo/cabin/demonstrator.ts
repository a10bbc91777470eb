import { randomUUID } from 'node:crypto';
import { confirm, expectMessage, listen, QUIET_MS, takeUntil } from '../expectations.js';
import { readExamples } from '../folder.js';
import { describeJourney } from '../journey.js';
import type { Example, Region } from '../region.js';

const MOUNT = 'fleet/ja801a/';
const MENU = 'v1/data/airline/menu';
const ORDER = 'v1/data/passenger/12a/order';
const TEMPERATURE = 'v1/data/airline/oven/temperature';
const HEAT = 'v1/command/GS_CATERING/airline/oven/heat';
const READINGS = 50;
const COMMAND_TTL_MS = 1000;

/** Figure 7 of the CSMIM paper: two modules with AMQP nodes, a concentrator and a ground station. */
export async function demonstrator(): Promise<Example> {
  return {
    files: await readExamples('cabin/demonstrator'),
    cableEnds: ['AC_HUB', 'GS_GEMS'],
    picture: `
   AC_OVEN ── AC_GALLEY (AISD) ──┐
                                 AC_HUB (AISD) ~~ air-ground ~~ GS_GEMS ── GS_EEMS ── GS_CATERING
   AC_SEAT ── AC_SEATS (PIESD) ──┘`,
    async run(region) {
      for (const scenario of [orderMeal, loseGround]) {
        await scenario(region);
        await region.disconnectAll();
      }
    },
    serve: async (
      region,
    ) => `Connect any AMQP 1.0 client with SASL EXTERNAL. The certificates are in ${region.pkiPath('')}

   AC_OVEN      ${region.edgeOf('AC_OVEN').listen[0]}  send to ${TEMPERATURE}
   GS_CATERING  ${region.edgeOf('GS_CATERING').listen[0]}  receive from fleet/#

To see all that can flow: swim-ems flows ${region.folder}/*.yaml`,
  };
}

async function orderMeal(region: Region): Promise<void> {
  console.log('\n1. State from the ground, and a contract between domains');
  const { oven, seat, catering } = await connectAll(region);
  const id = await catering.publish(MOUNT + MENU, { body: 'fish, noodles', retain: true });
  const menu = await expectMessage(await seat.subscribe(MENU), 'the menu', (each) => each.id === id);
  console.log(`   GS_CATERING retains ${MOUNT}${MENU}. AC_SEAT reads it as ${menu.topic}`);
  console.log(`      ${describeJourney(menu)}`);

  const galley = await listen(region, oven, 'v1/#', seat, ORDER);
  const ids = [randomUUID(), randomUUID()];
  await seat.publish(HEAT, { id: ids[0], body: '250' });
  await seat.publish(ORDER, { id: ids[1], body: 'noodles' });
  const order = await expectMessage(galley, 'the order', (each) => ids.some((id) => id === each.id));
  confirm(order.topic === ORDER, "a seat's command reached the galley");
  console.log(
    '   AC_SEAT publishes a command to the oven, and an order. Only the order is in the contract, and arrives.',
  );
  console.log(`      ${describeJourney(order)}`);
}

async function loseGround(region: Region): Promise<void> {
  console.log('\n2. The air-ground link is lost');
  const { oven, catering } = await connectAll(region);
  const ground = await listen(region, catering, MOUNT + TEMPERATURE, oven, TEMPERATURE);
  const commands = await listen(region, oven, HEAT, catering, MOUNT + HEAT);
  const reports = await catering.reports();
  region.cable.cut();
  const ids: string[] = [];
  for (let count = 0; count < READINGS; count++) ids.push(await oven.publish(TEMPERATURE, { body: `${count}` }));
  const command = await catering.publish(MOUNT + HEAT, { body: '180', ttlMs: COMMAND_TTL_MS });
  console.log(`   AC_OVEN publishes ${READINGS} readings. GS_CATERING sends a command that is good for 1 s.`);
  const report = await expectMessage(reports, 'the report on the command', (each) => each.correlationId === command);
  console.log(`   GS_CATERING is told: ${report.body}`);

  region.cable.mend();
  const isReading = ({ id }: { id: string }) => ids.includes(id);
  for (const id of ids) {
    confirm((await expectMessage(ground, 'a reading', isReading)).id === id, 'a reading is missing or repeated');
  }
  confirm(!(await takeUntil(ground, QUIET_MS, isReading)), 'a reading arrived twice');
  confirm(!(await takeUntil(commands, QUIET_MS, ({ id }) => id === command)), 'the command arrived late');
  console.log(`   The aircraft dials again. All ${READINGS} readings arrive in order, and the command does not.`);
}

async function connectAll(region: Region) {
  const [oven, seat, catering] = await Promise.all([
    region.connect('AC_OVEN'),
    region.connect('AC_SEAT'),
    region.connect('GS_CATERING'),
  ]);
  return { oven, seat, catering };
}
