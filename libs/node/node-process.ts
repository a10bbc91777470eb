import type { NodeSettings } from '../config/index.js';
import { Doors } from '../security/index.js';
import { createLog, type Log } from '../telemetry/index.js';
import type { ActiveNode } from './active-node.js';

/** What cannot change while the process runs. */
const fixedParts = ({ id, dataDir, listen, admin, logLevel, store, csmim }: NodeSettings): Record<string, unknown> => ({
  id,
  dataDir,
  listen,
  admin,
  logLevel,
  csmim,
  'store.redis': store?.redis,
  'store.group': store?.group,
  'store.sentinel.primary': store?.sentinel?.primary,
});

/** What lasts as long as the process, whether it is active or a standby: its settings, log, doors and its signals. */
export class NodeProcess {
  settings: NodeSettings;
  readonly log: Log;
  readonly doors: Doors;
  /** Aborted by SIGTERM or SIGINT. */
  readonly stopping: AbortSignal;
  /** Set while it takes traffic. */
  active: ActiveNode | undefined;
  /** May throw, to refuse the new settings. */
  onReload: ((settings: NodeSettings) => void) | undefined;

  constructor(private readonly load: () => NodeSettings) {
    this.settings = load();
    this.log = createLog(this.settings.id, this.settings.logLevel);
    this.doors = new Doors(this.settings, this.log);
    const stop = new AbortController();
    this.stopping = stop.signal;
    const onStop = (signal: string) => {
      this.log.info({ signal }, 'stopping');
      stop.abort();
    };
    process.on('SIGTERM', onStop).on('SIGINT', onStop);
    process.on('SIGHUP', () => this.reload());
  }

  /** The node is ready, and follows reloads, until `end`. */
  async serve(node: ActiveNode, end: Promise<void>): Promise<void> {
    const { settings } = this;
    // There may have been a reload while it was starting.
    if (node.core.broker.context.settings !== settings) node.reconfigure(settings);
    this.active = node;
    this.log.info({ role: settings.role, listen: settings.listen }, 'ready');
    await end;
    this.active = undefined;
  }

  private reload(): void {
    try {
      if (this.stopping.aborted) throw new Error('the node is stopping');
      const next = this.load();
      const [before, after] = [fixedParts(this.settings), fixedParts(next)];
      const changed = Object.keys(before).find((key) => String(before[key]) !== String(after[key]));
      if (changed) throw new Error(`a change to ${changed} needs a restart`);
      this.onReload?.(next);
      this.doors.reconfigure(next);
      this.active?.reconfigure(next);
      this.settings = next;
      this.log.info({ audit: true }, 'reloaded');
    } catch (error) {
      this.log.error({ audit: true, cause: (error as Error).message }, 'not reloaded; the old settings stay in force');
    }
  }
}
