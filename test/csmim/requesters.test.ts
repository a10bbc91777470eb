import { decode, Encoder } from 'cbor-x';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { startEdge } from '../broker/rig.js';

const GRANTS = { publish: ['v1/#'], subscribe: ['v1/#'] };

async function start(limits = {}) {
  const participants = { RJ_OVEN: GRANTS, RJ_SEAT: GRANTS };
  const { node, pass, read } = await startEdge({ csmim: 'true', participants, limits });
  const { broker } = node.core;
  /** The statuses of a participant's responses. */
  const listen = (name) => {
    const address = `v1/response/${name}/#`;
    const { messages } = read(address, {}, (outlet) => broker.sources.consume({ name }, { address }, outlet));
    return () => messages.map(({ body }) => decode(body.content).status);
  };
  const claim = (name, domain, path) => {
    const client = { name, kind: 'participant', roles: [`domain:${domain}`] };
    const type = 'csmim.obj.oven.1';
    const payload = new Encoder({ useRecords: false }).encode({
      etag: Buffer.of(1),
      types: [{ id: type }],
      objects: [{ path, type }],
    });
    const inlet = broker.openInlet(client, `v1/command/${name}/core/csmim/registration/claim`);
    const result = {};
    broker.submit(client, inlet, rhea.message.encode({ body: rhea.message.data_section(payload) }), (refusal) => {
      result.outcome = refusal?.condition ?? 'accepted';
    });
    return result;
  };
  return { pass, listen, claim };
}

test('a request is judged by the roles of the login that sent it, not by those of another with its name', async () => {
  const { pass, listen, claim } = await start();
  const statuses = listen('RJ_OVEN');
  claim('RJ_OVEN', 'airline', 'aircraft/doors');
  claim('RJ_OVEN', 'aircraft', 'aircraft/lights');
  await pass(2000);
  expect(statuses()).toEqual([403, 200]);
});

test("a flood of requests is refused, and costs nobody else's", async () => {
  const { pass, listen, claim } = await start({ queueMessages: '200' });
  const statuses = listen('RJ_SEAT');
  const flood = () => Array.from({ length: 150 }, () => claim('RJ_OVEN', 'airline', 'airline/oven'));
  const results = flood();
  claim('RJ_SEAT', 'airline', 'airline/seat');
  results.push(...flood());
  await pass(10_000);
  expect(statuses()).toEqual([200]);
  expect(results.filter(({ outcome }) => outcome === 'amqp:resource-limit-exceeded')).toHaveLength(300 - 64);
  const later = claim('RJ_OVEN', 'airline', 'airline/oven');
  await pass();
  expect(later.outcome).toBe('accepted');
});
