import type { Broker, Client, Subscription } from '../broker/index.js';
import type { Filter } from './filters.js';

const NAME_PREFIX = 'mqtt-share:';

/**
 * Share groups (§4.8.2): one subscription each, which lasts while any session is a member. A group is its identity's
 * own, or anyone who guessed its name could take its messages.
 */
export class Shares {
  private readonly members = new Map<Subscription, Set<object>>();

  constructor(private readonly broker: Broker) {}

  /** Throws a Refusal if the group is new and cannot be made. */
  join(member: object, { name: owner, roles }: Client, { text, pattern }: Filter): Subscription {
    const { subscriptions } = this.broker;
    const name = NAME_PREFIX + text;
    const group =
      subscriptions.named(owner, name) ??
      subscriptions.create({ owner, roles, name, filters: [{ pattern }], isDurable: true, isShared: true });
    if (String(roles) !== String(group.terms.roles)) subscriptions.update(group, { roles });
    this.members.getOrInsert(group, new Set()).add(member);
    return group;
  }

  leave(member: object, group: Subscription): void {
    const members = this.members.get(group);
    members?.delete(member);
    if (members?.size) return;
    this.members.delete(group);
    this.broker.subscriptions.remove(group);
  }

  /** After a restart, once the stored sessions have joined again. */
  removeDeserted(): void {
    const { subscriptions } = this.broker;
    for (const each of [...subscriptions.all()]) {
      if (each.terms.name?.startsWith(NAME_PREFIX) && !this.members.has(each)) subscriptions.remove(each);
    }
  }
}
