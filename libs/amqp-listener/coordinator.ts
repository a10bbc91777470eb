import {
  ACCEPTED,
  ErrorCondition,
  type IncomingDelivery,
  type Receiver,
  readTransactionRequest,
} from '../amqp/index.js';
import { amqpErrorOf, type Objection, UNKNOWN_TRANSACTION } from '../amqp-flows/index.js';
import { DecodeError } from '../encoding/index.js';
import { Condition, Refusal } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import type { Transaction } from './transaction.js';

const CAPABILITIES = ['amqp:local-transactions', 'amqp:multi-txns-per-ssn', 'amqp:multi-ssns-per-txn'];
/** Open, or committed and not yet on disk. */
const MAX_TRANSACTIONS = 1024;
/** Neither a full store nor a rate holds it back, since a commit may be what empties the store. */
const CREDIT = 64;

/** Declares and discharges the transactions of one connection (§4.2, §4.3). Any of its links may work in them. */
export class Coordinator {
  committingCount = 0;
  private readonly open = new Map<string, { transaction: Transaction; link: Receiver }>();
  private declaredCount = 0;

  constructor(
    private readonly begin: () => Transaction,
    private readonly log: Log,
  ) {}

  find(id: string): Transaction | undefined {
    return this.open.get(id)?.transaction;
  }

  /** When the link ends, the transactions that were declared on it are rolled back. */
  accept(link: Receiver, onClosed: () => void): void {
    const message = (bytes: Buffer, delivery: IncomingDelivery) => {
      const objection = this.serve(link, bytes, delivery);
      if (objection) {
        this.log.warn({ audit: true, cause: objection.message }, 'transaction refused');
        refuse(link, delivery, objection);
      }
      if (link.credit < CREDIT / 2) link.setCredit(CREDIT);
    };
    const closed = () => {
      for (const [id, each] of this.open) if (each.link === link) this.take(id)?.rollBack();
      onClosed();
    };
    link.accept({ message, closed }, { target: { capabilities: CAPABILITIES } });
    link.setCredit(CREDIT);
  }

  private serve(link: Receiver, bytes: Buffer, delivery: IncomingDelivery): Objection | undefined {
    try {
      if (delivery.presettled) throw new Refusal(Condition.invalidField, 'a declare or discharge must be unsettled');
      const request = readTransactionRequest(bytes);
      if (request.kind === 'discharge') return this.discharge(request.transactionId, request.fails, delivery);
      if (request.isGlobal) throw new Refusal(Condition.notImplemented, 'only local transactions are supported');
      delivery.declared(this.declare(link));
      return undefined;
    } catch (error) {
      if (error instanceof Refusal) return error;
      if (!(error instanceof DecodeError)) throw error;
      return { condition: Condition.decodeError, message: `not a request to a coordinator: ${error.message}` };
    }
  }

  private declare(link: Receiver): string {
    if (this.open.size + this.committingCount >= MAX_TRANSACTIONS) {
      throw new Refusal(Condition.resourceLimit, `a connection has at most ${MAX_TRANSACTIONS} open transactions`);
    }
    const id = String(++this.declaredCount);
    this.open.set(id, { transaction: this.begin(), link });
    return id;
  }

  private discharge(id: string, fails: boolean, delivery: IncomingDelivery): Objection | undefined {
    const transaction = this.take(id);
    if (!transaction) return UNKNOWN_TRANSACTION;
    if (fails) {
      transaction.rollBack();
      return void delivery.settle(ACCEPTED);
    }
    const cause = transaction.commit(() => {
      this.committingCount--;
      delivery.settle(ACCEPTED);
    });
    if (!cause) return void this.committingCount++;
    return { condition: ErrorCondition.rolledBack, message: `the transaction is rolled back: ${cause.message}` };
  }

  private take(id: string): Transaction | undefined {
    const transaction = this.find(id);
    this.open.delete(id);
    return transaction;
  }
}

/** §4.2: by a detach if the source cannot take a rejection. Proton and Qpid JMS list no outcomes, yet take one. */
function refuse(link: Receiver, delivery: IncomingDelivery, objection: Objection): void {
  const error = amqpErrorOf(objection);
  const outcomes = link.source?.outcomes ?? [];
  if (delivery.presettled || (outcomes.length > 0 && !outcomes.includes('amqp:rejected:list'))) link.close(error);
  else delivery.settle({ kind: 'rejected', error });
}
