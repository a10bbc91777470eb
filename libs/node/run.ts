import { startAdmin } from '../admin/index.js';
import type { NodeSettings } from '../config/index.js';
import { tuneForTraffic } from '../runtime/index.js';
import { EmbeddedStore } from '../store/index.js';
import { ActiveNode } from './active-node.js';
import { whenAborted } from './halting-clock.js';
import { NodeProcess } from './node-process.js';
import { PairMember } from './pair-member.js';

/** Runs a node until SIGTERM or SIGINT. SIGHUP calls `load` again. */
export async function runNode(load: () => NodeSettings): Promise<void> {
  const process = new NodeProcess(load);
  const { settings, log } = process;
  // The folder is claimed before any port, so that starting a node twice is named as such.
  const home = settings.store ? new PairMember(process, settings.store) : new EmbeddedStore(settings.dataDir);
  const pair = home instanceof PairMember ? home : undefined;
  process.onReload = (next) => pair?.reconfigure(next);

  const metrics = async () => {
    const registries = [process.active?.metrics, pair?.metrics];
    return (await Promise.all(registries.map((registry) => registry?.metrics()))).join('');
  };
  const admin = await startAdmin(
    { settings: () => process.settings, active: () => process.active?.operated, metrics },
    log,
    process.doors,
  );
  tuneForTraffic();
  await (home instanceof PairMember ? home.run() : runAlone(process, home));
  await admin.close();
  log.info('stopped');
}

async function runAlone(process: NodeProcess, store: EmbeddedStore): Promise<void> {
  const { settings, log, doors } = process;
  const node = await ActiveNode.start(settings, log, doors, { store, signal: new AbortController().signal });
  await process.serve(node, whenAborted(process.stopping));
  await node.stop();
  await store.close();
}
