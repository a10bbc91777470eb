import { Counter, Gauge, Registry } from 'prom-client';
import type { NodeSettings, StoreSettings } from '../config/index.js';
import { Member, RedisRateLedger, RedisServer, type RedisStore, Siblings } from '../store/index.js';
import { ActiveNode } from './active-node.js';
import { haltingClock, unlessAborted, whenAborted } from './halting-clock.js';
import type { NodeProcess } from './node-process.js';

/** A node whose store is in Redis (§2.7). It stands by, is active while it holds its lease, and stands by again. */
export class PairMember {
  readonly metrics = new Registry();
  private readonly server: RedisServer;
  private readonly member: Member;
  private store: RedisStore | undefined;

  constructor(
    private readonly host: NodeProcess,
    store: StoreSettings,
  ) {
    this.server = new RedisServer({ ...host.settings, store }, host.log);
    this.member = new Member(this.server, host.settings.id);
    const registers = [this.metrics];
    const held: Gauge = new Gauge({
      name: 'swim_ems_lease_held',
      help: '1 while this process surely holds its lease in Redis.',
      registers,
      collect: () => held.set(Number(this.store?.lease.isSure === true)),
    });
    const losses: Counter = new Counter({
      name: 'swim_ems_store_losses_total',
      help: 'Times that Redis was found with less than it had confirmed.',
      registers,
      collect: () => {
        losses.reset();
        losses.inc(this.member.lossCount);
      },
    });
  }

  reconfigure(settings: NodeSettings): void {
    this.server.reconfigure({ ...settings, store: settings.store! });
  }

  /** Until the process is told to stop. */
  async run(): Promise<void> {
    const { log, stopping } = this.host;
    try {
      await unlessAborted(stopping, this.server.reach(stopping));
      for (;;) {
        log.info('standing by for the lease');
        // With nobody to take over, giving up the lease while Redis is away would gain nothing.
        let hasPartner = this.store !== undefined;
        const onHeld = () => {
          hasPartner = true;
        };
        this.store = await unlessAborted(stopping, this.member.acquire(stopping, onHeld));
        this.store.lease.givesUp = hasPartner;
        await this.serve(this.store);
      }
    } catch (error) {
      if (error !== stopping.reason) throw error;
    } finally {
      await this.store?.close();
      this.server.close();
    }
  }

  /** Returns if the lease is lost. Throws `stopping.reason` once the node has stopped. */
  private async serve(store: RedisStore): Promise<void> {
    const { host, server } = this;
    const { settings, log, doors, stopping } = host;
    const { lease } = store;
    const { signal } = lease;
    const interrupted = new AbortController();
    const interrupt = () => {
      // A stop does not wait for ever for a Redis that is away.
      lease.givesUp = true;
      interrupted.abort();
    };
    for (const each of [stopping, signal]) each.addEventListener('abort', interrupt, { signal: interrupted.signal });

    let node: ActiveNode | undefined;
    try {
      const ledger = new RedisRateLedger(server, settings.role);
      node = await ActiveNode.start(settings, log, doors, { store, signal, mayDeliver: () => lease.isSure, ledger });
      const { core } = node;
      lease.onSure = () => core.broker.queues.dispatchAll();
      if (settings.role === 'gateway') {
        new Siblings(server, store, interrupted.signal, {
          learn: (key, record) => core.broker.context.journal.marks.learn(key, record),
          adopt: (id, theirs) =>
            unlessAborted(theirs.lease.signal, core.adopt(id, theirs, haltingClock(theirs.lease.signal))),
        }).join(settings.id);
      }
      await host.serve(node, whenAborted(interrupted.signal));
      signal.throwIfAborted();
      await unlessAborted(signal, node.stop());
    } catch (error) {
      if (!signal.aborted) throw error;
      log.warn({ cause: (signal.reason as Error).message }, 'no longer active');
      await node?.closeDoors();
    }
    stopping.throwIfAborted();
  }
}
