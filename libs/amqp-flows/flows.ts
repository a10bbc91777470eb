import { type Connection, ErrorCondition, type Receiver } from '../amqp/index.js';
import { type Broker, closeWhenQuiet } from '../broker/index.js';
import { Writer } from '../encoding/index.js';
import { Inflow, type Take } from './inflow.js';
import { Outflow } from './outflow.js';

/** The links of one connection that carry messages into and out of the broker. */
export class Flows {
  private readonly inflows = new Set<Inflow>();
  private readonly outflows = new Set<Outflow>();
  private readonly heads = new Writer();
  isWindingDown = false;

  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
    private readonly remote: 'participant' | 'neighbour',
  ) {}

  /** The caller accepts the link with it, and then has it grant credit. */
  inflow(link: Receiver, take: Take, onClosed?: () => void): Inflow {
    const inflow = new Inflow(this.broker, this.connection, link, this.remote, take, () => {
      this.inflows.delete(inflow);
      onClosed?.();
    });
    this.inflows.add(inflow);
    if (this.isWindingDown) inflow.windDown();
    return inflow;
  }

  outflow(onClosed?: () => void): Outflow {
    const outflow = new Outflow(this.heads, this.remote, () => {
      this.outflows.delete(outflow);
      onClosed?.();
    });
    this.outflows.add(outflow);
    if (this.isWindingDown) outflow.windDown();
    return outflow;
  }

  /** Starts nothing new, lets what is in flight be settled, and closes. Clients reconnect after this condition. */
  windDown(description: string, isOwnerBusy = () => false): void {
    if (this.isWindingDown) return;
    this.isWindingDown = true;
    for (const flow of [...this.inflows, ...this.outflows]) flow.windDown();
    const { clock } = this.broker.context;
    const isBusy = () =>
      isOwnerBusy() ||
      this.inflows.values().some(({ pendingCount }) => pendingCount > 0) ||
      this.outflows.values().some(({ consumer }) => consumer && consumer.unsettledCount > 0);
    const close = () => this.connection.close({ condition: ErrorCondition.forced, description });
    clock.soon(() => closeWhenQuiet(clock, isBusy, close));
  }
}
