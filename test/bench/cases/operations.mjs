// How long each operator command takes under a large backlog, and what watching a node costs it.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { until } from '../../support/plain-node.mjs';
import { LoadClient } from '../load.mjs';
import { elapsedMs, figure, inTurns, median } from '../measure.mjs';
import { node } from '../ours.mjs';
import { openRoute } from '../route.mjs';

const COMMAND = join(import.meta.dirname, '../../../dist/apps/cli/main.js');
const PATIENCE_MS = 600_000;

export async function operations({ newRegion, scaled, report }) {
  const [region, count] = [newRegion(), scaled(1_000_000)];
  const edge = region.edge('RJ_EEMS', ['RJ_JAL', 'RJ_JCAB'], {
    operators: { RJ_OPS: {} },
    limits: { queueMessages: 2 * count },
  });
  region.uplink(edge, region.gateway('RJ_GEMS'));
  edge.config.admin = edge.config.admin.replace('http', 'https');
  await region.start();
  await region.credentials('RJ_OPS');
  const { cert, key } = region.certificateFiles('RJ_OPS');
  const run = async (line) => {
    const words = [COMMAND, ...line.split(' '), '-c', edge.configFile, '--cert', cert, '--key', key];
    // 4 is an answer too: nothing was found.
    const answered = (error) => (error.code === 4 ? error : Promise.reject(error));
    return (await promisify(execFile)(process.execPath, words).catch(answered)).stdout;
  };
  const time = async (state, ...lines) => {
    for (const line of lines) {
      const what = `With ${figure(count)} ${state}: \`${line}\``;
      report({ what, value: `${figure(await elapsedMs(() => run(line)))} ms` });
    }
  };
  const deadLetters = async () => JSON.parse(await run('status --json')).activity.traffic.deadLetters;

  const jal = await LoadClient.to(edge, 'RJ_JAL');
  await jal.send('RJ_JCAB.OUT', { count: 1, application_properties: { GUFI: 'first-flight' } });
  await jal.send('RJ_JCAB.OUT', { count, application_properties: { GUFI: 'busy-flight' } });
  await time('queued', 'status', 'queues', 'routes', 'routes --to RJ_JCAB', 'dead-letters list');
  await time('queued', 'trace first-flight', 'trace busy-flight', 'trace 1', 'trace no-such-flight');

  const { participants } = edge.config;
  edge.config.participants = { RJ_JAL: {} };
  edge.config.uplinks = [];
  await edge.reload();
  await until(async () => (await deadLetters()) > count, 'all are dead letters', PATIENCE_MS);
  await time(
    'dead letters',
    'status',
    'dead-letters list',
    'dead-letters list --recipient RJ_NOBODY',
    'dead-letters purge --reason expired',
  );
  edge.config.participants = participants;
  await edge.reload();
  await time('dead letters', 'dead-letters replay --all');
  edge.config.participants = { RJ_JAL: {} };
  await edge.reload();
  await until(async () => (await deadLetters()) > count, 'all are dead letters again', PATIENCE_MS);
  await time('dead letters', 'dead-letters purge --all');
}

export async function tracing({ newRegion, scaled, report }) {
  const open = async (isWatched) => {
    const region = newRegion();
    const route = await node(region, { config: isWatched ? {} : { limits: { traceSize: '0 B' } } });
    const { rate } = await openRoute(region, route);
    return () => {
      const scraping = isWatched ? setInterval(() => route.edge.metrics(), 1000) : undefined;
      return rate(scaled(100_000)).finally(() => clearInterval(scraping));
    };
  };
  const [watched, bare] = (await inTurns(await open(true), await open(false))).map(median);
  const value = `${figure(watched)} msg/s against ${figure(bare)} with neither: ${Math.round((100 * watched) / bare)}%`;
  report({ what: 'The trace, and a scrape of the metrics each second', value });
}
