import { isDeepStrictEqual } from 'node:util';
import { AmqpListener } from '../amqp-listener/index.js';
import { adopt, Broker } from '../broker/index.js';
import type { Clock } from '../clock/index.js';
import type { NodeSettings } from '../config/index.js';
import { Atlas, Federation, type Network } from '../federation/index.js';
import { Journal, type Store } from '../journal/index.js';
import { MqttListener } from '../mqtt/index.js';
import { type Destination, senderOf } from '../routing/index.js';
import type { Log } from '../telemetry/index.js';

const STOP_POLL_MS = 10;

export interface Surroundings {
  store: Store;
  network: Network;
  clock: Clock;
  log: Log;
  newId(): string;
  /** False while another process may have taken over the store. Call `dispatchAll` when it is true again. */
  mayDeliver?(): boolean;
}

/** A whole node but for its sockets, disk and clock, which it is given. The simulation runs this too. */
export class Core {
  readonly listener: AmqpListener;
  /** On every Edge, listening or not, since stored sessions must expire. */
  readonly mqtt: MqttListener | undefined;
  private readonly centralServices: { stop(): void } | undefined;

  static async start(settings: NodeSettings, surroundings: Surroundings): Promise<Core> {
    const { store, clock, log, newId, mayDeliver = () => true } = surroundings;
    // Only a cabin module loads these.
    const csmim = settings.csmim ? await import('../csmim/index.js') : undefined;
    const journal = await openJournal(settings.id, store, settings, surroundings);
    const atlas = new Atlas(settings, journal.documents, clock, log);
    const broker = new Broker({ settings, router: atlas.router, journal, clock, log, newId, mayDeliver });
    return new Core(
      broker,
      new Federation(broker, atlas, surroundings.network),
      surroundings,
      csmim?.startCentralServices,
    );
  }

  private constructor(
    readonly broker: Broker,
    readonly federation: Federation,
    private readonly surroundings: Surroundings,
    startCentralServices: ((broker: Broker) => { stop(): void }) | undefined,
  ) {
    this.listener = new AmqpListener(broker, {
      acceptNeighbour: (id, connection) => federation.accept(id, connection),
      failoverUrls: () => broker.context.settings.store?.failover ?? [],
    });
    this.mqtt = broker.context.settings.role === 'edge' ? new MqttListener(broker) : undefined;
    this.centralServices = startCentralServices?.(broker);
    federation.configure(broker.context.settings);
  }

  /** Takes over the backlog of another member of the group, whose store nobody else may be using. Halting `clock` gives up. */
  async adopt(memberId: string, store: Store, clock = this.surroundings.clock): Promise<number> {
    const { context } = this.broker;
    const journal = await openJournal(memberId, store, context.settings, { ...this.surroundings, clock });
    try {
      await context.journal.marks.learnAll(store);
      return await adopt(this.broker, memberId, journal);
    } finally {
      await journal.close();
    }
  }

  /** Whoever's login or grants have changed is disconnected, and logs in again under the new ones. */
  reconfigure(settings: NodeSettings): void {
    const before = this.broker.context.settings;
    // This gives the broker the new settings too.
    this.federation.configure(settings);
    // Limits are read as they are needed, and certificates are the concern of the Doors.
    const accountOf = ({ participants, operators }: NodeSettings, name: string) => [
      { ...participants.get(name), limits: undefined },
      operators.get(name),
    ];
    const isAffected = (name: string) => !isDeepStrictEqual(accountOf(before, name), accountOf(settings, name));
    if (![...before.participants.keys(), ...before.operators.keys()].some(isAffected)) return;
    for (const listener of [this.listener, this.mqtt]) {
      listener?.windDown('your login or grants have changed', isAffected);
    }
  }

  /** Lets what is in flight be settled, and stores that. */
  async stop(): Promise<void> {
    const { broker, federation, listener, mqtt } = this;
    const description = `${broker.context.settings.id} is stopping`;
    federation.stop(description);
    listener.windDown(description);
    mqtt?.windDown(description);
    this.centralServices?.stop();
    while (listener.connectionCount > 0 || mqtt?.connectionCount || !federation.isClosed) {
      await new Promise<void>((resolve) => broker.context.clock.after(STOP_POLL_MS, resolve));
    }
    await broker.close();
  }
}

async function openJournal(nodeId: string, store: Store, { limits }: NodeSettings, { clock, log }: Surroundings) {
  const journal = new Journal<Destination>(store, clock, log, {
    nodeId,
    maxMarks: limits.maxDuplicateMarks,
    maxTraceBytes: limits.maxTraceBytes,
    accountOf: senderOf,
    salvage: { kind: 'salvage', to: '' },
  });
  await journal.load();
  return journal;
}
