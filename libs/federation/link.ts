import {
  type AmqpError,
  type Connection,
  type ConnectionHandler,
  ErrorCondition,
  type Receiver,
  type Sender,
} from '../amqp/index.js';
import { Flows } from '../amqp-flows/index.js';
import type { Broker } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import type { NeighbourSettings } from '../config/index.js';
import type { ControlMessage } from './control-message.js';
import { type Progress, STALL_MS, watchForStall } from './stall-watch.js';

/** Under the 5 s within which a silent neighbour is to have been replaced. */
export const IDLE_TIMEOUT_MS = 4500;

export type LinkOptions = Required<Parameters<Connection['configure']>[0]>;

export interface LinkEvents {
  /** When this node first ran on its store. */
  readonly ownBirth: number;
  opened(link: Link): void;
  /** The neighbour has given credit for the first time. */
  credited(link: Link): void;
  told(link: Link, message: ControlMessage): void;
  closed(link: Link, error: AmqpError | undefined): void;
}

/** One connection to a neighbour, whichever end dialled: to a node of ours, or to another vendor's broker. */
export abstract class Link implements ConnectionHandler {
  openedAt: number | undefined;
  hasCredit = false;
  /** When the neighbour first ran on its store, if it says. */
  birth: number | undefined;
  protected connection!: Connection;
  protected flows!: Flows;
  protected watch: Timer | undefined;

  constructor(
    protected readonly broker: Broker,
    readonly neighbour: NeighbourSettings,
    readonly isDialled: boolean,
    protected readonly events: LinkEvents,
  ) {}

  abstract options(): LinkOptions;
  abstract receiverRequested(link: Receiver): void;
  abstract senderRequested(link: Sender): void;
  /** It is to carry this node's copies. */
  abstract carry(): void;
  /** Sends a control message, if the other end is one that reads them. One that `mayDrop` is dropped if many wait. */
  tell?(subject: string, message: Buffer, options?: { mayDrop: boolean }): void;

  bind(connection: Connection): Connection {
    this.connection = connection;
    this.flows = new Flows(this.broker, connection, 'neighbour');
    return connection;
  }

  opened(): void {
    this.openedAt = this.broker.context.clock.elapsed();
    this.events.opened(this);
  }

  closed(error?: AmqpError): void {
    this.watch?.cancel();
    this.events.closed(this, error);
  }

  windDown(description: string): void {
    this.flows.windDown(description);
  }

  fail(condition: string, description: string): void {
    this.connection.close({ condition, description });
  }

  protected watchProgress(read: () => Progress): void {
    this.watch = watchForStall(this.broker, this.connection, read, (oldestAgeMs) => {
      this.broker.context.log.warn({ neighbour: this.neighbour.id, oldestAgeMs }, 'link stalled');
      this.fail(ErrorCondition.forced, `nothing has been settled for ${STALL_MS} ms`);
    });
  }
}
