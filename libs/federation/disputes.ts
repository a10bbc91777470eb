import type { Documents } from '../journal/index.js';
import type { Advert } from '../routing/index.js';

/** An advert that was refused or cut, kept as it came, since a reload may let more of it stand. */
export interface Dispute {
  fromId: string;
  given: Advert;
  /** Each as "claimant claim". */
  claims: string[];
  /** All of it was refused, since the registry lacks its Gateway. */
  isStranger: boolean;
}

/**
 * The disputed adverts, by origin. One that was cut is stored, since after a restart the same advert counts as old.
 * A stranger's is not, since it was never learned and so is judged when it comes again.
 */
export class Disputes {
  private readonly byOrigin: Map<string, Dispute>;

  constructor(private readonly documents: Documents) {
    this.byOrigin = new Map(documents.all<Dispute>('dispute').map((each) => [each.given.origin, each]));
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

  /** The claims of those that a link leads to, from these adverts or by way of strangers. Other strangers are forgotten. */
  review(adverts: Iterable<Advert>): string[] {
    if (this.size === 0) return [];
    const linked = new Set([...adverts].flatMap(neighboursOf));
    for (const origin of linked) {
      const dispute = this.get(origin);
      if (dispute?.isStranger) for (const next of neighboursOf(dispute.given)) linked.add(next);
    }
    const claims: string[] = [];
    for (const [origin, dispute] of this.byOrigin) {
      if (linked.has(origin)) claims.push(...dispute.claims);
      else if (dispute.isStranger) this.set(origin, undefined);
    }
    return claims;
  }
}

function neighboursOf({ links }: Advert): string[] {
  return links.map(({ to }) => to);
}
