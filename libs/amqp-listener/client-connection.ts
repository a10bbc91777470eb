import type { AmqpError, Connection, ConnectionHandler, Receiver, Sender, Terminus } from '../amqp/index.js';
import { amqpErrorOf, Flows, UNKNOWN_TRANSACTION } from '../amqp-flows/index.js';
import type { Broker, Client, Ticket } from '../broker/index.js';
import { Condition, quote, Refusal } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import type { Account } from './account.js';
import { Coordinator } from './coordinator.js';
import { readSource, storedSource, subscriptionName } from './source-request.js';
import { Transaction } from './transaction.js';

export const SHARED_SUBSCRIPTIONS = 'SHARED-SUBS';

/** A participant's or an operator's connection: it turns attaches into inlets and consumers. */
export class ClientConnection implements ConnectionHandler {
  private readonly flows: Flows;
  private readonly coordinator: Coordinator;
  /** What gives its place among the client's connections back, or why it has none. */
  private readonly place: (() => void) | Refusal;

  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
    private readonly client: Client,
    private readonly account: Account,
    private readonly log: Log,
  ) {
    this.flows = new Flows(broker, connection, 'participant');
    this.coordinator = new Coordinator(() => new Transaction(broker, client, account), log);
    try {
      this.place = broker.allowances.take(client.name, 'connections');
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // SASL cannot give a reason, so the login passes. With this, Qpid JMS waits for the close that follows the open.
      connection.configure({ properties: { 'amqp:connection-establishment-failed': true } });
      this.place = error;
    }
  }

  opened(): void {
    const { place, client, connection } = this;
    if (place instanceof Refusal) {
      this.log.warn({ cause: place.message }, 'connection refused');
      return connection.close(amqpErrorOf(place));
    }
    client.session = `amqp ${client.name} ${connection.remote.containerId}`;
    this.log.debug('connected');
  }

  receiverRequested(link: Receiver): void {
    const { broker, client, account, coordinator } = this;
    this.answer(link, link.target, (temporary, release) => {
      if (link.target?.coordinator) return coordinator.accept(link, release);
      const address = temporary ?? link.target?.address;
      const inlet = broker.openInlet(client, address);
      account.senderCount++;
      const inflow = this.flows.inflow(
        link,
        (bytes, answer, transactionId) => {
          if (transactionId === undefined) return broker.submit(client, inlet, bytes, answer);
          const transaction = coordinator.find(transactionId);
          const objection = transaction ? transaction.post(inlet, bytes) : UNKNOWN_TRANSACTION;
          if (objection) broker.noteRefusal(this.log, objection.message);
          answer(objection);
        },
        () => {
          account.senderCount--;
          release();
        },
      );
      inflow.pace = account;
      inflow.posting = (transactionId, change) => {
        const transaction = coordinator.find(transactionId);
        if (transaction) transaction.unfinishedCount += change;
      };
      link.accept(inflow, { target: { address } });
      inflow.grantCredit();
    });
  }

  senderRequested(link: Sender<Ticket>): void {
    const { broker, connection } = this;
    this.answer(link, link.source, (temporary, release) => {
      const source = temporary ? { ...link.source, address: temporary } : (link.source ?? this.resume(link));
      const { request, filters } = readSource(
        link,
        source,
        connection.remote.containerId,
        broker.context.settings.aliases,
      );
      const outflow = this.flows.outflow(release);
      outflow.link = link;
      outflow.enlist = (transactionId, retirement) => {
        const transaction = this.coordinator.find(transactionId);
        return transaction ? transaction.retire(retirement) : UNKNOWN_TRANSACTION;
      };
      try {
        outflow.consumer = broker.sources.consume(this.client, request, outflow);
      } catch (error) {
        outflow.closed({ closing: false });
        throw error;
      }
      const reply = { source: { ...source, filters }, offeredCapabilities: [SHARED_SUBSCRIPTIONS] };
      // One that is stored does not wait, since it is consumers that make room in a full store.
      if (!broker.subscriptions.awaitsCommit(outflow.consumer.queue.name)) link.accept(outflow, reply);
      else broker.context.journal.committer.afterCommit(link.acceptLater(outflow, reply));
    });
  }

  closed(error?: AmqpError): void {
    if (!(this.place instanceof Refusal)) this.place();
    this.log.debug({ cause: error?.description }, 'disconnected');
  }

  windDown(description: string): void {
    this.flows.windDown(description, () => this.coordinator.committingCount > 0);
  }

  /** A dynamic terminus gets a temporary queue. `release` deletes that, and gives the link's place back. */
  private answer(
    link: Receiver | Sender<Ticket>,
    terminus: Terminus | undefined,
    accept: (temporaryAddress: string | undefined, release: () => void) => void,
  ): void {
    const undoings: (() => void)[] = [];
    const release = () => {
      for (const undo of undoings.splice(0)) undo();
    };
    try {
      undoings.push(this.broker.allowances.take(this.client.name, 'links'));
      const temporary = terminus?.dynamic ? this.broker.sources.openTemporary(this.client) : undefined;
      if (temporary) undoings.push(temporary.delete);
      accept(temporary?.address, release);
    } catch (error) {
      release();
      if (!(error instanceof Refusal)) throw error;
      this.log.warn({ audit: true, cause: error.message }, 'link refused');
      link.refuse(amqpErrorOf(error));
    }
  }

  private resume(link: Sender<Ticket>): Partial<Terminus> {
    const isGlobal = link.desiredCapabilities.includes('global') || link.name.includes('|global');
    const name = subscriptionName(link, isGlobal ? '' : this.connection.remote.containerId, true);
    const terms = this.broker.sources.subscriptionNamed(this.client, name);
    if (!terms) throw new Refusal(Condition.notFound, `there is no durable subscription ${quote(link.name)}`);
    return storedSource(terms, isGlobal);
  }
}
