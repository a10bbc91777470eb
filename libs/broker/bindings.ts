import { type Envelope, fieldOf } from '../message/index.js';
import { compileSelector, covers, type Destination, type Selector, TopicTree } from '../routing/index.js';
import type { Levels } from '../swim/index.js';
import type { Context } from './context.js';
import type { Subscription, TopicFilter } from './subscriptions.js';

/** A filter that is in force: its subscription is not paused, and its owner has the grant. */
export interface Binding extends Omit<TopicFilter, 'selector'> {
  subscription: Subscription;
  filter: TopicFilter;
  selector: Selector | undefined;
}

/** Finds the subscriptions that take a publication. */
export class Bindings {
  private readonly tree = new TopicTree<Binding>();

  constructor(private readonly context: Context) {}

  interest(): Levels[] {
    return this.tree.patterns();
  }

  /** `session` is the publisher's, if that is connected here. */
  match(envelope: Envelope, topic: Levels, recipients?: readonly string[], session?: string): Destination[] {
    const destinations: Destination[] = [];
    let mayRepeat = false;
    let own: Subscription['destination'] | undefined;
    for (const binding of this.tree.match(topic)) {
      const { terms, destination } = binding.subscription;
      if (recipients && !recipients.includes(terms.owner)) continue;
      if (session && binding.notFrom === session) {
        own = destination;
        continue;
      }
      if (!this.takes(binding, envelope, topic)) continue;
      destinations.push(destination);
      mayRepeat ||= terms.filters.length > 1;
    }
    if (!mayRepeat) return destinations;
    return Array.from(new Set(destinations), (each) => (each === own ? { ...own, isEcho: true } : each));
  }

  takes({ subscription, selector }: Binding, envelope: Envelope, topic: Levels): boolean {
    const { guard, settings } = this.context;
    const { owner, roles } = subscription.terms;
    if (guard && owner !== settings.id && !guard.mayRead({ name: owner, roles }, topic)) return false;
    return !selector || selector((name) => fieldOf(envelope, name));
  }

  /** Filters that are bound already stay so, since a session may add its many one at a time. */
  bind(subscription: Subscription): void {
    const { owner, filters, isPaused } = subscription.terms;
    const before = new Map(subscription.bindings.map((binding) => [binding.filter, binding]));
    subscription.bindings = (isPaused ? [] : filters).flatMap((filter) => {
      const kept = before.get(filter);
      if (before.delete(filter)) return kept!;
      const { pattern, selector, notFrom } = filter;
      if (!this.isGranted(owner, pattern)) return [];
      const binding = {
        subscription,
        filter,
        pattern,
        notFrom,
        selector: selector ? compileSelector(selector) : undefined,
      };
      this.tree.add(pattern, binding);
      return binding;
    });
    for (const binding of before.values()) this.tree.remove(binding.pattern, binding);
  }

  unbind(subscription: Subscription): void {
    for (const binding of subscription.bindings) this.tree.remove(binding.pattern, binding);
    subscription.bindings = [];
  }

  isGranted(owner: string, pattern: Levels): boolean {
    const { id, participants } = this.context.settings;
    return owner === id || (participants.get(owner)?.subscribe.some((grant) => covers(grant, pattern)) ?? false);
  }
}
