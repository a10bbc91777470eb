import { compileSelector, type Destination } from '../routing/index.js';
import { Condition, formatTopic, type Levels, quote, Refusal, subscriptionOf } from '../swim/index.js';
import type { Binding, Bindings } from './bindings.js';
import type { Context } from './context.js';
import { Holdings } from './holdings.js';
import type { Queue } from './queue.js';
import type { Queues } from './queues.js';

const DOCUMENT_KIND = 'subscription';
/** How long a subscription outlasts its owner, who may be missing from the config by mistake. */
const OWNERLESS_MS = 30 * 86_400_000;

export interface TopicFilter {
  pattern: Levels;
  selector?: string;
  /** It does not take what this session publishes. */
  notFrom?: string;
}

/** What a subscriber asks for. A durable one is stored in this form. */
export interface SubscriptionTerms {
  owner: string;
  roles?: readonly string[];
  /** Only a durable or shared subscription needs one. It is unique among its owner's. */
  name?: string;
  /** A publication that several of them take is queued once. */
  filters: readonly TopicFilter[];
  isDurable: boolean;
  isShared: boolean;
  /** It keeps what it holds, and takes nothing new. */
  isPaused?: boolean;
  /** When its owner was found missing from the config. */
  ownerlessSince?: number;
  /** Whatever its protocol needs to keep with it, as JSON. */
  details?: unknown;
}

export interface Subscription {
  readonly id: string;
  /** Where its owner can read its queue, such as RJ_JAL.SUB.<id>. */
  readonly address: string;
  terms: SubscriptionTerms;
  readonly queue: Queue;
  readonly destination: Destination & { kind: 'subscription' };
  bindings: readonly Binding[];
}

/** This node's topic subscriptions (§2.5.2). Each has a queue of its own. */
export class Subscriptions {
  /** Called when the node's interest may have changed. */
  changed: () => void = () => {};
  /** The ids of durable subscriptions whose records are damaged, by the spelling that their addresses have. */
  readonly damaged = new Map<string, string>();
  /** Each is called with a subscription that has ended. */
  readonly onRemoved = new Set<(subscription: Subscription) => void>();
  private readonly byAddress = new Map<string, Subscription>();
  private readonly byName = new Map<string, Subscription>();
  private readonly holdings: Holdings;
  private readonly awaitingCommit = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly queues: Queues,
    private readonly bindings: Bindings,
  ) {
    this.holdings = new Holdings(context);
    const stored = context.journal.documents.all<{ id: string; terms: SubscriptionTerms }>(DOCUMENT_KIND);
    for (const { id, terms } of stored) this.add(id, terms);
    for (const [kind, id = ''] of context.journal.documents.damaged.map((key) => key.split(':'))) {
      if (kind === DOCUMENT_KIND) this.damaged.set(id.toUpperCase(), id);
    }
    this.reviewOwners();
  }

  /** For when their copies have become dead letters. */
  forgetDamaged(): void {
    for (const id of this.damaged.values()) this.context.journal.documents.set(DOCUMENT_KIND, id, undefined);
  }

  /** Each filter counts as one. */
  get size(): number {
    return this.holdings.filterCount;
  }

  all(): Iterable<Subscription> {
    return this.byAddress.values();
  }

  at(address: string): Subscription | undefined {
    return this.byAddress.get(address);
  }

  /** Whether the address is that of a durable subscription which a crash would still undo. */
  awaitsCommit(address: string): boolean {
    return this.awaitingCommit.has(address);
  }

  named(owner: string, name: string): Subscription | undefined {
    return this.byName.get(`${owner} ${name}`);
  }

  /** Throws a Refusal if the owner may not have such a filter. */
  check(owner: string, { pattern, selector }: TopicFilter): void {
    if (selector) compileSelector(selector);
    if (!this.bindings.isGranted(owner, pattern)) {
      throw new Refusal(Condition.unauthorized, `${owner} may not subscribe to ${quote(formatTopic(pattern))}`);
    }
    const problem = this.context.settings.registry?.topicProblem(pattern);
    if (problem) throw new Refusal(Condition.notFound, problem);
  }

  /** It takes the place of any with the same name. */
  create(terms: SubscriptionTerms): Subscription {
    for (const filter of terms.filters) this.check(terms.owner, filter);
    const old = terms.name === undefined ? undefined : this.named(terms.owner, terms.name);
    this.holdings.checkRoom(terms.owner, weightOf(terms) - (old ? weightOf(old.terms) : 0));
    if (old) this.remove(old);
    const subscription = this.add(this.context.newId(), terms);
    this.save(subscription);
    if (terms.isDurable) {
      this.awaitingCommit.add(subscription.address);
      this.context.journal.committer.afterCommit(() => this.awaitingCommit.delete(subscription.address));
    }
    return subscription;
  }

  /** Its queue stays as it is. */
  update(
    subscription: Subscription,
    changes: Partial<Pick<SubscriptionTerms, 'filters' | 'roles' | 'isPaused' | 'details'>>,
  ): void {
    const before = subscription.terms;
    const terms = { ...before, ...changes };
    const known = new Set(before.filters);
    for (const filter of terms.filters) if (!known.has(filter)) this.check(terms.owner, filter);
    const growth = weightOf(terms) - weightOf(before);
    this.holdings.checkRoom(terms.owner, growth);
    this.holdings.count(terms.owner, growth);
    subscription.terms = terms;
    this.bindings.bind(subscription);
    this.save(subscription);
  }

  /** What it holds is dropped, and its consumers are told why. */
  remove(
    subscription: Subscription,
    refusal = new Refusal(Condition.resourceDeleted, 'the subscription has been deleted'),
  ): void {
    const { id, address, terms, queue } = subscription;
    if (!this.byAddress.delete(address)) return;
    if (terms.name !== undefined) this.byName.delete(`${terms.owner} ${terms.name}`);
    this.holdings.count(terms.owner, -weightOf(terms));
    this.bindings.unbind(subscription);
    if (terms.isDurable) {
      this.context.journal.documents.set(DOCUMENT_KIND, id, undefined);
      this.context.log.info(
        { participant: terms.owner, subscription: terms.name, dropped: queue.depth },
        'unsubscribed',
      );
    }
    this.queues.delete(queue);
    for (const taker of [...queue.takers]) taker.end(refusal);
    for (const listener of this.onRemoved) listener(subscription);
    this.changed();
  }

  /** A live subscriber that is this far behind is told so, which is better than gaps that it cannot see. */
  overflow(queue: Queue): void {
    const refusal = new Refusal(Condition.resourceLimit, 'the subscription is ended: its queue has reached its limit');
    this.context.log.warn({ subscription: queue.name }, refusal.message);
    this.remove(this.at(queue.name)!, refusal);
  }

  /** A subscription whose grant is gone keeps what it holds, and gains nothing until the grant is back. */
  applyGrants(): void {
    this.reviewOwners();
    for (const subscription of this.all()) {
      this.bindings.unbind(subscription);
      this.bindings.bind(subscription);
    }
    this.changed();
  }

  private reviewOwners(): void {
    const { settings, clock, log } = this.context;
    for (const subscription of this.all()) {
      const { owner, name, isDurable, ownerlessSince } = subscription.terms;
      const since = isDurable && !settings.participants.has(owner) ? (ownerlessSince ?? clock.now()) : undefined;
      if (since !== ownerlessSince) {
        if (since !== undefined)
          log.warn({ participant: owner, subscription: name }, 'a subscription has lost its owner');
        subscription.terms = { ...subscription.terms, ownerlessSince: since };
        this.save(subscription);
      } else if (since !== undefined && clock.now() - since >= OWNERLESS_MS) this.remove(subscription);
    }
  }

  private add(id: string, terms: SubscriptionTerms): Subscription {
    const { owner, name, isDurable } = terms;
    const address = subscriptionOf(owner, id);
    const queue = this.queues.open('subscription', address);
    queue.pool = this.holdings.of(owner);
    const destination = { kind: 'subscription', to: address, owner, isDurable } as const;
    const subscription = { id, address, terms, queue, destination, bindings: [] };
    this.byAddress.set(address, subscription);
    if (name !== undefined) this.byName.set(`${owner} ${name}`, subscription);
    this.holdings.count(owner, weightOf(terms));
    this.bindings.bind(subscription);
    return subscription;
  }

  private save({ id, terms }: Subscription): void {
    if (terms.isDurable) this.context.journal.documents.set(DOCUMENT_KIND, id, { id, terms });
    this.changed();
  }
}

function weightOf({ filters }: SubscriptionTerms): number {
  return Math.max(1, filters.length);
}
