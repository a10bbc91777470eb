import type { Broker, Consumer, Outlet, Subscription, Ticket } from '../broker/index.js';
import type { Envelope, Hop } from '../message/index.js';
import type { Refusal } from '../swim/index.js';
import { Manners } from './filters.js';
import type { Session } from './session.js';

export interface Delivery {
  feed: Feed;
  ticket: Ticket;
}

/** Where all of a connection's feeds lead. */
export interface FeedEnd {
  readonly isReady: boolean;
  send(delivery: Delivery, envelope: Envelope, hop: Hop, body: Buffer): boolean;
  idle(feed: Feed): void;
  end(refusal: Refusal): void;
}

/** A connection's consumer of one queue: its session's, or a share group's. */
export class Feed implements Outlet {
  readonly consumer: Consumer;
  /** It has left the group, and only waits for acknowledgements [MQTT-3.10.4-3]. */
  isRetired = false;

  constructor(
    broker: Broker,
    subscription: Subscription,
    public manners: Manners,
    private readonly outbound: FeedEnd,
  ) {
    this.consumer = broker.sources.attach(subscription, this);
  }

  get isReady(): boolean {
    return !this.isRetired && this.outbound.isReady;
  }

  send(envelope: Envelope, hop: Hop, body: Buffer, ticket: Ticket): boolean {
    return this.outbound.send({ feed: this, ticket }, envelope, hop, body);
  }

  idle(): void {
    this.outbound.idle(this);
  }

  end(refusal: Refusal): void {
    if (!this.isRetired) this.outbound.end(refusal);
  }
}

/** A connection's feeds, kept in step with its session's filters and given turns. */
export class Feeds {
  /** Of the session's own queue. The others are of share groups. */
  readonly own: Feed;
  private readonly bySubscription = new Map<Subscription, Feed>();

  constructor(
    private readonly broker: Broker,
    private readonly session: Session,
    private readonly outbound: FeedEnd,
  ) {
    this.own = new Feed(broker, session.subscription, new Manners([]), outbound);
    this.bySubscription.set(session.subscription, this.own);
    this.followFilters();
  }

  /** The session's filters have changed. */
  followFilters(): void {
    const { broker, session, outbound, bySubscription } = this;
    for (const feed of bySubscription.values()) feed.isRetired = feed !== this.own;
    this.own.manners = new Manners(session.filters);
    for (const { filter, subscription } of session.groups.values()) {
      const manners = new Manners([filter]);
      const feed = bySubscription.get(subscription) ?? new Feed(broker, subscription, manners, outbound);
      bySubscription.set(subscription, Object.assign(feed, { manners, isRetired: false }));
    }
  }

  /** Stops a share group's messages before the session leaves it, which may end the group. */
  retire(subscription: Subscription): void {
    const feed = this.bySubscription.get(subscription);
    if (feed) feed.isRetired = true;
  }

  /** There may be room for more. The feed that fills it goes last next time, so that a busy one starves no other. */
  wake(): void {
    const { outbound, bySubscription } = this;
    if (!outbound.isReady) return;
    for (const [subscription, feed] of [...bySubscription]) {
      if (feed.isRetired && feed.consumer.unsettledCount === 0) {
        feed.consumer.close();
        bySubscription.delete(subscription);
        continue;
      }
      feed.consumer.wake();
      if (outbound.isReady) continue;
      bySubscription.delete(subscription);
      bySubscription.set(subscription, feed);
      return;
    }
  }

  close(): void {
    for (const feed of this.bySubscription.values()) feed.consumer.close();
  }
}
