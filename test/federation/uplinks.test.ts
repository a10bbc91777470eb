import { expect, test } from 'vitest';
import { World } from '../cabin/world.js';

/** Each uplink exports a topic of its own. */
async function start() {
  const world = new World();
  world.edge('AC_GALLEY', ['AC_OVEN']);
  for (const name of ['FIRST', 'SECOND']) {
    world.edge(`AC_${name}`, [`AC_AT${name}`]);
    world.uplink('AC_GALLEY', `AC_${name}`, { export: [`v1/${name.toLowerCase()}`] });
  }
  await world.start();
  const readers = ['FIRST', 'SECOND'].map((name) => world.user(`AC_AT${name}`, `AC_${name}`).read('#'));
  const publish = () => {
    for (const topic of ['v1/first', 'v1/second']) world.user('AC_OVEN', 'AC_GALLEY').send(topic, 'x');
    return world.pass();
  };
  return { world, publish, heard: () => readers.map(({ lines }) => lines()) };
}

test('a publication does not wait for a standby uplink, which is not being dialled', async () => {
  const { world, publish, heard } = await start();
  await publish();
  expect(heard()).toEqual([['v1/first=x'], []]);
  expect(world.nodes.get('AC_GALLEY').core.broker.context.journal.copies.bytesOf('AC_OVEN')).toBe(0);
});

test('a publication waits for a better uplink, which is', async () => {
  const { world, publish, heard } = await start();
  world.cut('AC_GALLEY', 'AC_FIRST');
  await world.pass(10_000);
  await publish();
  await world.mend('AC_GALLEY', 'AC_FIRST');
  await world.pass(30_000);
  expect(heard()).toEqual([['v1/first=x'], ['v1/second=x']]);
});
