import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import rhea from 'rhea';
import { Condition } from '../swim/index.js';
import { ACCEPTED } from './codec.js';
import type { AmqpError } from './errors.js';

/** `released` gives a message back; `failed` does so too and counts an attempt; a rejection makes it a dead letter. */
export type Outcome = 'accepted' | 'released' | 'failed' | { rejected: string };
export type Settle = (outcome: Outcome) => void;

/** What to read. */
export interface Source {
  address: string;
  selector?: string;
  /** See the messages and leave them in the queue. */
  isBrowser?: boolean;
  subscription?: { name: string; isDurable: boolean; isShared: boolean };
}

export interface ReceiverHandler {
  attached(): void;
  message(bytes: Buffer, settle: Settle): void;
  /** The Edge has refused the link, ended it, or confirmed its end. */
  detached(error: AmqpError | undefined): void;
}

interface Transfer {
  performative: { message_format: number; aborted?: boolean; more?: boolean };
  payload?: Buffer;
}

/** The parts of rhea 3.0 that its typings leave out. */
interface Internals {
  on_transfer(frame: Transfer): void;
  incoming: { process(session: unknown): void };
  connection: { _register(): void };
}

/** rhea decodes format 0 itself, and hands over the bytes of any other. */
const RAW_FORMAT = 1;
const NOTHING = Buffer.alloc(0);

/** A connection's one session, with the faults of rhea's receiving side taken out. */
export class Session {
  private readonly amqp: rhea.Session & Internals;
  private isAborted = false;

  constructor(
    connection: rhea.Connection,
    private readonly socket: Socket,
  ) {
    this.amqp = connection.create_session() as rhea.Session & Internals;
    this.amqp.begin();
    const onTransfer = this.amqp.on_transfer.bind(this.amqp);
    this.amqp.on_transfer = (frame) => {
      // rhea's decoder changes the types of ids, and a body of ten bytes can make it allocate a gigabyte.
      frame.performative.message_format = RAW_FORMAT;
      frame.payload ??= NOTHING;
      this.isAborted = frame.performative.aborted === true;
      if (this.isAborted) frame.performative.more = false;
      onTransfer(frame);
      // It opens the session's window again only when it has other work.
      this.amqp.connection._register();
    };
  }

  /** A link with no target, so each message says where it goes. */
  openSender(): rhea.Sender {
    return this.amqp.open_sender({ name: randomUUID(), target: {} as rhea.TargetTerminusOptions, snd_settle_mode: 0 });
  }

  /** At most `prefetch` messages are unsettled on it at a time. */
  openReceiver(source: Source, prefetch: number, handler: ReceiverHandler): rhea.Receiver {
    // As in JMS, a subscription is named by its link, up to the bar.
    const name = `${source.subscription?.name ?? ''}|${randomUUID()}`;
    const link = this.amqp.open_receiver({ name, source: terminusOf(source), autoaccept: false, credit_window: 0 });
    link.on('receiver_open', () => {
      // A refusal is an attach with no terminus, followed by a detach with the reason.
      if (!link.source?.address) return;
      link.add_credit(prefetch);
      handler.attached();
    });
    link.on('message', ({ message, delivery }: { message: Buffer; delivery: rhea.Delivery }) => {
      // rhea keeps deliveries in a ring until the oldest is settled, and stalls when that is full. This mark stays
      // on our side: it frees the place in the ring, and the outcome can still be sent later.
      Object.assign(delivery, { settled: true });
      if (this.isAborted) link.add_credit(1);
      else if (link.is_open()) handler.message(message, (outcome) => this.settle(link, delivery, outcome));
    });
    link.on('receiver_close', () => handler.detached(link.error as AmqpError | undefined));
    return link;
  }

  /** rhea writes each frame by itself. This gathers a tick's frames into one write. */
  gatherWrites(): void {
    if (this.socket.writableCorked) return;
    this.socket.cork();
    setImmediate(() => this.socket.uncork());
  }

  /** Drops the connection, so that the dialler makes a new one. */
  abandon(): void {
    this.socket.destroy();
  }

  private settle(link: rhea.Receiver, delivery: rhea.Delivery, outcome: Outcome): void {
    if (this.socket.destroyed || !link.is_open()) return;
    link.add_credit(1);
    if (outcome === 'accepted') return delivery.update(true, ACCEPTED);
    // rhea gives a delivery the outcome of the one before it, if both are settled in one tick. So this goes alone.
    this.amqp.incoming.process(this.amqp);
    if (outcome === 'released') delivery.release();
    else if (outcome === 'failed') delivery.modified({ delivery_failed: true });
    else delivery.reject({ condition: Condition.invalidField, description: outcome.rejected });
    this.amqp.incoming.process(this.amqp);
  }
}

function terminusOf({ address, selector, isBrowser, subscription }: Source): rhea.Source {
  return {
    address,
    ...(selector && { filter: rhea.filter.selector(selector) }),
    ...(isBrowser && { distribution_mode: 'copy' }),
    ...(subscription?.isDurable && { durable: 2, expiry_policy: 'never' }),
    ...(subscription?.isShared && { capabilities: ['shared', 'global'] }),
  };
}
