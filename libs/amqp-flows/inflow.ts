import {
  ACCEPTED,
  type Connection,
  type IncomingDelivery,
  RELEASED,
  type Receiver,
  type ReceiverHandler,
} from '../amqp/index.js';
import type { Broker } from '../broker/index.js';
import { Condition } from '../swim/index.js';
import { amqpErrorOf, type Objection } from './objection.js';

/** A neighbour's credit must cover a long round trip; the bytes in flight are bounded apart from it. */
const CREDIT = { participant: 4096, neighbour: 16_384 };

export type Take = (bytes: Buffer, answer: (objection?: Objection) => void, transactionId?: string) => void;

/** Holds a sender to a rate. */
export interface Pace {
  /** The most credit that a link should hold now. */
  share(): number;
  /** Calls back when a link with no credit may have some. Returns what takes the request back. */
  whenDue(action: (credit: number) => void): () => void;
}

/** A link on which messages come in: it hands them to the broker, answers each, and keeps credit to what can be stored. */
export class Inflow implements ReceiverHandler {
  /** Messages that have come and are not yet answered. */
  pendingCount = 0;
  /** Whoever opens the link may set these. */
  pace: Pace | undefined;
  posting: ReceiverHandler['posting'];
  private isWindingDown = false;
  private cancelWait: (() => void) | undefined;
  private isPaused = false;

  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
    private readonly link: Receiver,
    private readonly sender: keyof typeof CREDIT,
    private readonly take: Take,
    private readonly onClosed: () => void,
  ) {}

  message(bytes: Buffer, delivery: IncomingDelivery): void {
    const { commits } = this.broker;
    this.pendingCount++;
    const answer = (refusal?: Objection) => {
      this.pendingCount--;
      if (refusal) this.refuse(delivery, refusal);
      else delivery.settle(ACCEPTED);
      this.grantCredit();
    };
    this.take(bytes, answer, delivery.transactionId);
    if (this.isPaused || !commits.isBehind) return;
    this.isPaused = true;
    this.connection.pause();
    commits.whenCaughtUp(() => {
      this.isPaused = false;
      this.connection.resume();
    });
  }

  closed(): void {
    this.isWindingDown = true;
    this.cancelWait?.();
    this.onClosed();
  }

  grantCredit(least = 0): void {
    if (this.isWindingDown || this.cancelWait) return;
    const { link, pendingCount, pace } = this;
    const window = CREDIT[this.sender];
    if (!this.broker.commits.hasRoom) {
      link.setCredit(0);
      this.cancelWait = this.broker.commits.whenRoom(() => this.endWait(0));
    } else if (link.credit + pendingCount <= window * 0.75) {
      const share = Math.max(least, pace?.share() ?? window);
      if (link.credit < share * 0.75) link.setCredit(Math.min(share, window - pendingCount));
      else if (link.credit === 0) this.cancelWait = pace?.whenDue((credit) => this.endWait(credit));
    }
  }

  windDown(): void {
    this.isWindingDown = true;
    this.link.setCredit(0);
  }

  private endWait(leastCredit: number): void {
    this.cancelWait = undefined;
    this.grantCredit(leastCredit);
  }

  private refuse(delivery: IncomingDelivery, objection: Objection): void {
    const error = amqpErrorOf(objection);
    // A sender that wants no outcomes can be told only by a detach.
    if (delivery.presettled) this.link.close(error);
    // The copy is not at fault, so the neighbour keeps it.
    else if (this.sender === 'neighbour' && error.condition === Condition.resourceLimit) delivery.settle(RELEASED);
    else delivery.settle({ kind: 'rejected', error });
  }
}
