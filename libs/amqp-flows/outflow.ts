import {
  type AmqpError,
  ErrorCondition,
  type LinkEnd,
  type Outcome,
  type Sender,
  type SenderHandler,
} from '../amqp/index.js';
import type { Consumer, Outlet, Settlement, Ticket } from '../broker/index.js';
import type { Writer } from '../encoding/index.js';
import { type Envelope, type Hop, writeHead } from '../message/index.js';
import { Condition, type Refusal } from '../swim/index.js';
import { amqpErrorOf, type Objection } from './objection.js';

export const UNKNOWN_TRANSACTION: Objection = {
  condition: ErrorCondition.unknownTransaction,
  message: 'this connection has no open transaction with that id',
};

/** A delivery whose outcome waits for its transaction. Either `apply` and then `conclude` are called, or `undo`. */
export interface Retirement {
  /** False once the broker has taken the message back, and so may have given it to another consumer. */
  isHeld(): boolean;
  apply(): void;
  /** The commit is on disk. */
  conclude(): void;
  undo(): void;
}

/** A link on which a consumer's messages go out. */
export class Outflow implements Outlet, SenderHandler<Ticket> {
  /** Both are set by whoever opens the link, before it can be used. */
  link!: Sender<Ticket>;
  consumer: Consumer | undefined;
  /** Replaced where there are transactions. */
  enlist: (transactionId: string, retirement: Retirement) => Objection | undefined = () => UNKNOWN_TRANSACTION;
  private isWindingDown = false;
  /** The deliveries that are in a transaction. `fallback` is for a rollback, and set once the peer has settled. */
  private readonly enlistments = new Map<Ticket, { transactionId: string; outcome: Outcome; fallback?: Settlement }>();
  private finishClosing: (() => void) | undefined;

  constructor(
    private readonly heads: Writer,
    private readonly receiver: 'participant' | 'neighbour',
    private readonly onClosed: () => void,
  ) {}

  get isReady(): boolean {
    return !this.isWindingDown && this.link.sendable;
  }

  send(envelope: Envelope, hop: Hop, body: Buffer, ticket: Ticket): boolean {
    const head = writeHead(this.heads, envelope, hop);
    if (head.length + body.length > this.link.maxMessageBytes) return false;
    this.link.send(head, body, ticket);
    return true;
  }

  idle(): void {
    this.link.idle();
  }

  end(refusal: Refusal): void {
    this.link.close(amqpErrorOf(refusal));
  }

  sendable(): void {
    this.consumer?.wake();
  }

  settled(ticket: Ticket, outcome: Outcome): void {
    const enlistment = this.enlistments.get(ticket);
    if (!enlistment) this.consumer?.settle(ticket, settlementOf(outcome));
    // A rollback consumes nothing, whatever the source's default outcome is.
    else enlistment.fallback = settlementOf(outcome) === 'released' ? 'released' : 'failed';
  }

  enlisted(ticket: Ticket, outcome: Outcome, transactionId: string, conclude: () => void): AmqpError | undefined {
    const { consumer, enlistments } = this;
    const earlier = enlistments.get(ticket);
    if (earlier) {
      if (earlier.transactionId !== transactionId) {
        return { condition: ErrorCondition.illegalState, description: 'a delivery has outcomes in two transactions' };
      }
      earlier.outcome = outcome;
      return undefined;
    }
    const enlistment = { transactionId, outcome, fallback: undefined };
    const leave = (settlement: Settlement | undefined, isTied: boolean) => {
      enlistments.delete(ticket);
      if (settlement) consumer?.settle(ticket, settlement, isTied);
      if (enlistments.size === 0) this.finishClosing?.();
    };
    const objection = this.enlist(transactionId, {
      isHeld: () => consumer?.holds(ticket) === true,
      apply: () => leave(settlementOf(enlistment.outcome), true),
      conclude,
      // One that the peer has not settled stays with it, for another outcome (§4.4.4.2).
      undo: () => leave(enlistment.fallback, false),
    });
    if (!objection) enlistments.set(ticket, enlistment);
    return objection && amqpErrorOf(objection);
  }

  /** The consumer outlasts the link while a transaction holds any of its messages, which nobody else may then get. */
  closed({ error, closing }: LinkEnd, unsettled: Ticket[] = []): void {
    const { consumer } = this;
    // A consumer that has worked and leaves in good order merely had messages fetched ahead. No message fells a link.
    const hasFailed = error !== undefined || consumer?.settledCount === 0;
    const isSuspect = hasFailed && this.receiver === 'participant' && !this.isWindingDown;
    this.isWindingDown = true;
    this.finishClosing = () => {
      consumer?.close({ isSuspect, isFinal: closing && !error });
      this.onClosed();
    };
    if (this.enlistments.size === 0) return this.finishClosing();
    for (const ticket of unsettled) if (!this.enlistments.has(ticket)) consumer?.settle(ticket, 'released');
  }

  windDown(): void {
    this.isWindingDown = true;
  }
}

/** AMQP 1.0 §3.4. A message that is undeliverable here has nowhere else to go: a queue has one owner. */
function settlementOf(outcome: Outcome): Settlement {
  if (outcome.kind === 'rejected') return outcome.error?.condition === Condition.tooLarge ? 'too-large' : 'rejected';
  if (outcome.kind !== 'modified') return outcome.kind;
  if (outcome.undeliverableHere) return 'rejected';
  return outcome.deliveryFailed ? 'failed' : 'released';
}
