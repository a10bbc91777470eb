import type { Broker, Client, Consumer, Outlet, Subscription, Ticket } from '../broker/index.js';
import { Writer } from '../encoding/index.js';
import { compose, contentOf, type Envelope, type Hop, idOf } from '../message/index.js';
import { quote, Refusal, readTopic } from '../swim/index.js';
import { encodeCbor } from './cbor.js';
import { Guard } from './guard.js';
import { REGISTRATION_PATH, VERSION } from './names.js';
import { Registrations } from './registrations.js';
import { type Requester, Requesters } from './requesters.js';
import { Denial, readClaim, readRenewal, Status } from './requests.js';

const REQUESTS = [VERSION, 'command', '*', ...REGISTRATION_PATH.split('/'), '*'];

/** Runs a module's registration service, its directory, and the access rules that claims carry. */
export function startCentralServices(broker: Broker): { stop(): void } {
  return new CentralServices(broker);
}

/** Takes one request for each commit, so that a burst of claims holds up nobody's traffic. */
class CentralServices implements Outlet {
  isReady = true;
  private readonly self: Client;
  private readonly registrations: Registrations;
  private readonly requesters: Requesters;
  private readonly writer = new Writer();
  private readonly sessionEnded = ({ terms }: Subscription) => this.review(terms.owner);
  private subscription!: Subscription;
  private consumer!: Consumer;
  private isStopped = false;

  constructor(private readonly broker: Broker) {
    const { context, subscriptions } = broker;
    this.self = { name: context.settings.id, kind: 'node' };
    this.registrations = new Registrations(broker, this.self);
    this.requesters = new Requesters(broker);
    context.guard = new Guard(this.registrations.objects, (client, request) => this.requesters.note(client, request));
    this.subscribe();
    subscriptions.onRemoved.add(this.sessionEnded);
    for (const owner of this.registrations.owners()) this.review(owner);
  }

  /** The guard stays, for whatever the node still takes while it stops. */
  stop(): void {
    this.isStopped = true;
    this.broker.subscriptions.onRemoved.delete(this.sessionEnded);
    this.consumer.close();
    this.broker.subscriptions.remove(this.subscription);
  }

  send(envelope: Envelope, hop: Hop, body: Buffer, ticket: Ticket): boolean {
    const { consumer } = this;
    const { clock, journal } = this.broker.context;
    this.isReady = false;
    clock.soon(() => {
      if (this.isStopped) return;
      this.serve(envelope, hop.topic!, contentOf(body).bytes);
      consumer.settle(ticket, 'accepted');
      journal.committer.afterCommit(() => {
        this.isReady = true;
        this.consumer.wake();
      });
    });
    return true;
  }

  idle(): void {}

  /** A flood of requests has filled the queue, which ends its subscription. */
  end(): void {
    this.subscribe();
  }

  private subscribe(): void {
    const { subscriptions, sources } = this.broker;
    const filters = [{ pattern: REQUESTS }];
    this.subscription = subscriptions.create({ owner: this.self.name, filters, isDurable: false, isShared: false });
    this.consumer = sources.attach(this.subscription, this);
  }

  private serve(request: Envelope, topic: string, payload: Buffer): void {
    const { broker, self } = this;
    const requester = this.requesters.take(request);
    // Another module's requests are for its own services.
    if (!requester) return;
    const [, , ...rest] = readTopic(topic);
    const body = encodeCbor(this.outcomeOf(requester, rest.at(-1)!, payload));
    const draft = { mqttQos: 1, correlationId: idOf(request, 'correlation-id'), contentType: 'application/cbor', body };
    const answer = (refusal?: Error) =>
      refusal && broker.context.log.warn({ client: request.source, cause: refusal.message }, 'a response is refused');
    try {
      // Never to the request's own response topic, with which anyone could make the node publish anywhere.
      broker.submit(self, broker.openInlet(self, [VERSION, 'response', ...rest]), compose(this.writer, draft), answer);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      answer(error);
    }
  }

  private outcomeOf({ client, session }: Requester, resource: string, payload: Buffer): object {
    try {
      if (resource === 'claim') {
        const { etag, objects } = readClaim(payload);
        this.registrations.claim(client, session, etag, objects);
      } else if (resource === 'renew') this.registrations.renew(client, session, readRenewal(payload).etag);
      else throw new Denial(Status.notFound, `there is no resource ${quote(resource)}; use claim or renew`);
      // The session may have ended while the request waited.
      this.review(client.name);
      return { status: Status.ok };
    } catch (error) {
      if (error instanceof Refusal) return { status: Status.unavailable, error: error.message };
      if (!(error instanceof Denial)) throw error;
      return { status: error.status, error: error.message, ...(error.path && { path: error.path }) };
    }
  }

  private review(owner: string): void {
    try {
      if (!this.isStopped) this.registrations.review(owner);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.broker.commits.whenRoom(() => this.review(owner));
    }
  }
}
