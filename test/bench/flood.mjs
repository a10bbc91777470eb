// node test/bench/flood.mjs [SECONDS] [IDLE_CONNECTIONS] [RUNS]
// One participant's latency, at 200 messages a second through one Edge: when all is quiet, and while connections that
// never log in are held open and another participant floods. The flood comes from a second process.
// The node drops those connections after 10 s. A longer run replaces them, and so adds their handshakes.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect, createSecureContext } from 'node:tls';
import { LoadClient } from './load.mjs';
import { figure } from './measure.mjs';

const PER_SECOND = 200;
const FLOOD_BATCH = 20_000;
const DIALLER_COUNT = 8;

async function measure([seconds = 4, idleCount = 1000, runCount = 5]) {
  const { withRegion } = await import('../support/plain-node.mjs');
  const run = async (region) => {
    const edge = await region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_JCAB', 'RJ_FLOOD']).start();
    const [jal, jcab] = [await LoadClient.to(edge, 'RJ_JAL'), await LoadClient.to(edge, 'RJ_JCAB')];
    const p99Of = async (count, perSecond) => {
      const sending = jal.send('RJ_JCAB.OUT', { count, perSecond });
      return (await Promise.all([jcab.receive('RJ_JCAB.OUT', { count }), sending]))[0].latencyMs.p99;
    };
    // The first request compiles this process's HTTP client, which must not count as the node's delay.
    await edge.metric('accepted_total');
    await p99Of(FLOOD_BATCH, Infinity);
    const quietMs = await p99Of(seconds * PER_SECOND, PER_SECOND);

    const flooder = fork(import.meta.filename, ['flood']);
    region.onClose(() => flooder.kill());
    const ask = async (question) => flooder.send(question) && (await once(flooder, 'message'))[0];
    let isReady = false;
    void ask({ url: edge.url(), tls: await region.credentials('RJ_FLOOD'), idleCount }).then(() => (isReady = true));
    // As for the quiet figure, the node is warm: both send while the idle connections are being opened.
    while (!isReady) await p99Of(PER_SECOND / 10, PER_SECOND);
    const [acceptedBefore, startMs] = [await edge.metric('accepted_total'), performance.now()];
    const floodedMs = await p99Of(seconds * PER_SECOND, PER_SECOND);
    const acceptedCount = (await edge.metric('accepted_total')) - acceptedBefore;
    const floodRate = Math.round((1000 * acceptedCount) / (performance.now() - startMs)) - PER_SECOND;
    const { openCount } = await ask({});
    flooder.kill();
    return { ratio: floodedMs / quietMs, quietMs, floodedMs, floodRate, openCount };
  };
  const runs = [];
  while (runs.length < runCount) runs.push(await withRegion(run));
  const ratios = runs.sort((a, b) => a.ratio - b.ratio).map(({ ratio }) => ratio.toFixed(1));
  const { quietMs, floodedMs, floodRate, openCount } = runs[runCount >> 1];
  const spread = runCount > 1 ? ` (runs from ${ratios[0]} to ${ratios.at(-1)})` : '';
  const beside = `beside ${figure(floodRate)} msg/s and ${figure(openCount)} connections`;
  console.log(`${floodedMs} ms ${beside}; ${quietMs} ms when quiet: ${ratios[runCount >> 1]} times${spread}`);
}

async function flood({ url, tls, idleCount }) {
  const idle = new Set();
  const secureContext = createSecureContext({ ca: tls.ca });
  const hold = async () => {
    const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), secureContext });
    socket.on('error', () => {}).resume();
    await once(socket, 'secureConnect');
    idle.add(socket.once('close', () => idle.delete(socket) && hold().catch(() => {})));
  };
  const dial = async (_, first) => {
    for (let n = first; n < idleCount; n += DIALLER_COUNT) await hold();
  };
  const client = await LoadClient.connect({ url, user: 'RJ_FLOOD', tls });
  const count = FLOOD_BATCH;
  void Promise.all(Array.from({ length: DIALLER_COUNT }, dial)).then(() =>
    process.on('message', () => process.send({ openCount: idle.size })).send({}),
  );
  for (;;) await Promise.all([client.receive('RJ_FLOOD.OUT', { count }), client.send('RJ_FLOOD.OUT', { count })]);
}

if (process.argv[2] === 'flood') process.once('message', flood).once('disconnect', () => process.exit());
else await measure(process.argv.slice(2).map(Number));
