import type { Registry } from 'prom-client';
import { startAdmin } from '../admin/index.js';
import type { NodeSettings } from '../config/index.js';
import { tuneForTraffic } from '../runtime/index.js';
import { EmbeddedStore } from '../store/index.js';
import { ActiveNode } from './active-node.js';
import { whenAborted } from './halting-clock.js';
import { NodeProcess } from './node-process.js';
import { PairMember } from './pair-member.js';

/** Has the store, and runs an active node on it whenever it may. */
interface Tenant {
  metrics?: Registry;
  reconfigure?(settings: NodeSettings): void;
  /** Until the process is told to stop. */
  run(): Promise<void>;
}

/** Runs a node until SIGTERM or SIGINT. SIGHUP calls `load` again. */
export async function runNode(load: () => NodeSettings): Promise<void> {
  const host = new NodeProcess(load);
  const { settings, log, doors } = host;
  // The folder is claimed before any port, so that starting a node twice is named as such.
  const tenant: Tenant = settings.store ? new PairMember(host, settings.store) : loneNode(host);
  host.onReload = (next) => tenant.reconfigure?.(next);

  const metrics = async () => {
    const registries = [host.active?.metrics, tenant.metrics];
    return (await Promise.all(registries.map((registry) => registry?.metrics()))).join('');
  };
  const served = { settings: () => host.settings, active: () => host.active?.operated, metrics };
  const admin = await startAdmin(served, log, doors);
  tuneForTraffic();
  await tenant.run();
  await admin.close();
  log.info('stopped');
}

/** A node with the embedded store, which is active from start to stop. */
function loneNode(host: NodeProcess): Tenant {
  const store = new EmbeddedStore(host.settings.dataDir);
  return {
    async run() {
      const { settings, log, doors, stopping } = host;
      const node = await ActiveNode.start(settings, log, doors, { store, signal: new AbortController().signal });
      await host.serve(node, whenAborted(stopping));
      await node.stop();
      await store.close();
    },
  };
}
