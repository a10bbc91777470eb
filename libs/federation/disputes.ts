import type { Documents } from '../journal/index.js';
import type { Advert } from '../routing/index.js';
import type { Relay } from './judge-advert.js';

/** An advert that was refused or cut, kept as it came, since a reload may let more of it stand. */
export interface Dispute {
  /** As it was configured then, for the case that a reload removes it. */
  from: Relay;
  given: Advert;
  /** Each as "claimant claim". */
  claims: string[];
  /** Nothing has been learned of its Gateway, which the registry lacks. */
  isStranger: boolean;
}

/**
 * The disputed adverts, by origin. They are stored, since after a restart the same advert counts as old.
 * A stranger's is not, since it is judged when it comes again.
 */
export class Disputes {
  private readonly byOrigin: Map<string, Dispute>;

  constructor(
    private readonly documents: Documents,
    private readonly learned: ReadonlyMap<string, Advert>,
  ) {
    this.byOrigin = new Map(documents.all<Dispute>('dispute').map((each) => [each.given.origin, each]));
    // Its advert was damaged, or has been replaced by a release that kept no disputes.
    for (const [origin, { given }] of this.byOrigin) {
      if (given.sequence < (learned.get(origin)?.sequence ?? Infinity)) this.set(origin, undefined);
    }
  }

  get size(): number {
    return this.byOrigin.size;
  }

  all(): Dispute[] {
    return [...this.byOrigin.values()];
  }

  get(origin: string): Dispute | undefined {
    return this.byOrigin.get(origin);
  }

  /** Undefined ends it. */
  set(origin: string, dispute: Dispute | undefined): void {
    const wasStored = this.get(origin)?.isStranger === false;
    if (dispute) this.byOrigin.set(origin, dispute);
    else this.byOrigin.delete(origin);
    if (dispute?.isStranger === false) this.documents.set('dispute', origin, dispute);
    else if (wasStored) this.documents.set('dispute', origin, undefined);
  }

  /** The claims of those that any chain of links leads to from `own`. Other strangers are forgotten. */
  review(own: Advert): string[] {
    if (this.size === 0) return [];
    const linked = new Set(own.links.map(({ to }) => to));
    for (const origin of linked) {
      const advert = this.get(origin)?.given ?? this.learned.get(origin);
      for (const { to } of advert?.links ?? []) linked.add(to);
    }
    for (const [origin, { isStranger }] of this.byOrigin) {
      if (isStranger && !linked.has(origin)) this.set(origin, undefined);
    }
    return [...linked].flatMap((origin) => this.get(origin)?.claims ?? []);
  }
}
