// The cases that are scripts of their own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { figure } from '../measure.mjs';

async function outputOf(region, name, ...words) {
  const script = join(import.meta.dirname, `../${name}`);
  // In a process group of its own, so that the nodes that it starts end with it.
  const child = spawn(process.execPath, [script, ...words], { stdio: ['ignore', 'pipe', 'inherit'], detached: true });
  region.onClose(() => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, 'SIGKILL'));
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  if (code !== 0) throw new Error(`${name} exited with ${code}\n${output}`);
  return output.trim();
}

export async function flood({ newRegion, scaled, report }) {
  const run = (seconds, runCount) => outputOf(newRegion(), 'flood.mjs', scaled(seconds), scaled(1000), runCount);
  report({ what: "One participant's p99 at 200 msg/s, beside a flood and idle connections", value: await run(4, 5) });
  report({ what: 'The same, while each connection that the node drops is replaced', value: await run(15, 1) });
}

export async function fleet({ newRegion, scaled, report }) {
  const output = await outputOf(newRegion(), 'fleet.mjs', '--aircraft', scaled(500), '--idle-seconds', scaled(10));
  const { aircraft, linkUp, linksLost, groundMegabytes, groundIdleCpuPercent } = JSON.parse(output);
  const what = `${aircraft} aircraft link to one ground Gateway`;
  report({ what, value: `${figure(linkUp.ms / 1000)} s; ${linksLost} links lost afterwards` });
  const memory = `${groundMegabytes.withFleet} MB of anonymous memory (${groundMegabytes.alone} MB alone)`;
  report({ what: 'That Gateway, with the fleet idle', value: `${memory}, ${groundIdleCpuPercent}% of a core` });
}
