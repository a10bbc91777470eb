import { randomUUID } from 'node:crypto';
import type { Registry } from 'prom-client';
import type { NodeSettings } from '../config/index.js';
import { type HttpGateway, type RateLedger, startHttpGateway } from '../http-gateway/index.js';
import type { Store } from '../journal/index.js';
import { attachSocket } from '../network/index.js';
import { answerInquiries, type Operated, watchAlerts } from '../operations/index.js';
import type { Doors } from '../security/index.js';
import { refuseUnfinishedMove } from '../store/index.js';
import type { Log } from '../telemetry/index.js';
import { Core } from './core.js';
import { haltingClock } from './halting-clock.js';
import { createMetrics } from './metrics.js';
import { Sockets } from './sockets.js';

/** What runs beside the core. */
interface Service {
  reconfigure?(settings: NodeSettings): void;
  close(): Promise<void>;
}

/** A store, and the terms on which this process has it. */
export interface Tenure {
  store: Store;
  /** Once it aborts, another process may be using the store. */
  signal: AbortSignal;
  mayDeliver?(): boolean;
  ledger?: RateLedger;
}

/** All that a node runs while it has its store. A standby has none of it. */
export class ActiveNode {
  readonly operated: Operated;
  readonly metrics: Registry;
  private http: HttpGateway | undefined;
  private readonly services: Service[] = [];
  private closing: Promise<unknown> | undefined;

  static async start(settings: NodeSettings, log: Log, doors: Doors, tenure: Tenure): Promise<ActiveNode> {
    const { store, signal, mayDeliver, ledger } = tenure;
    await refuseUnfinishedMove(store);
    const sockets = new Sockets(settings, log, doors, signal);
    const clock = haltingClock(signal);
    const core = await Core.start(settings, { store, network: sockets, clock, log, newId: randomUUID, mayDeliver });
    const node = new ActiveNode(core, sockets, doors);
    await sockets.listen({
      amqp: (socket, door) => attachSocket(socket, (transport) => core.listener.accept(transport, door)),
      mqtt: (socket, door) => core.mqtt?.accept(socket, door),
    });
    node.http = await startHttpGateway(core.broker, doors, ledger);
    node.services.push(node.http);
    return node;
  }

  private constructor(
    readonly core: Core,
    private readonly sockets: Sockets,
    doors: Doors,
  ) {
    const { broker, federation, listener } = core;
    const backendsOf = (service: string) => this.http?.backendsOf(service) ?? [];
    const alerts = watchAlerts(core, doors);
    this.services.push(alerts);
    this.operated = { broker, federation, listener, backendsOf, alerts: alerts.current };
    this.metrics = createMetrics(this.operated);
    answerInquiries(this.operated);
  }

  reconfigure(settings: NodeSettings): void {
    for (const part of [this.sockets, this.core, ...this.services]) part.reconfigure?.(settings);
  }

  /** Takes no more connections or requests. */
  async closeDoors(): Promise<void> {
    this.sockets.close();
    this.closing ??= Promise.all(this.services.map((service) => service.close()));
    await this.closing;
  }

  async stop(): Promise<void> {
    await this.closeDoors();
    await this.core.stop();
    this.sockets.cut();
  }
}
