import type { Broker } from '../broker/index.js';
import type { NodeSettings } from '../config/index.js';
import type { Doors } from '../security/index.js';
import type { RateLedger } from './limiter.js';

export { Problem, problemOf, sendProblem } from './problem.js';
export { schemaController } from './schema-controller.js';
export type { RateLedger };

export interface HttpGateway {
  reconfigure(settings: NodeSettings): void;
  /** The backends of one of this node's services. */
  backendsOf(service: string): { url: URL; isHealthy: boolean }[];
  close(): Promise<void>;
}

/** Serves the https:// addresses in `listen`. A node with none never loads the HTTP libraries. */
export async function startHttpGateway(broker: Broker, doors: Doors, ledger?: RateLedger): Promise<HttpGateway> {
  const urls = broker.context.settings.listen.filter(({ protocol }) => protocol === 'https:');
  if (urls.length === 0) return { reconfigure() {}, backendsOf: () => [], async close() {} };
  return (await import('./gateway.js')).startGateway(broker, doors, urls, ledger);
}
