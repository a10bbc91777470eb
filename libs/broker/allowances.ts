import { Condition, Refusal } from '../swim/index.js';
import type { Context } from './context.js';

interface Usage {
  connections: number;
  links: number;
  /** Messages that it may still send at once. */
  tokens: number;
  tokensAt: number;
}

/** Holds each participant to its own limits, so that none can starve another. */
export class Allowances {
  private readonly usages = new Map<string, Usage>();

  constructor(private readonly context: Context) {}

  /** Counts one more, or throws a Refusal. Returns what gives it back, which is to be called once. */
  take(name: string, what: 'connections' | 'links'): () => void {
    const usage = this.usageOf(name);
    const limit = this.limitsOf(name)[what];
    if (usage[what] >= limit) throw new Refusal(Condition.resourceLimit, `${name} has its limit of ${limit} ${what}`);
    usage[what]++;
    return () => void usage[what]--;
  }

  /** For each message that it sends. Throws a Refusal if it is a second's worth over its rate, or stores too much. */
  spend(name: string, isPaced = false): void {
    const { perSecond, storeSize } = this.limitsOf(name);
    if (this.context.journal.copies.bytesOf(name) >= storeSize) {
      throw new Refusal(
        Condition.resourceLimit,
        `the undelivered messages, dead letters and retained values of ${name} have reached its limit of ${storeSize} bytes`,
      );
    }
    if (perSecond === undefined) return;
    const usage = this.usageOf(name);
    if (this.refill(usage, perSecond) <= -perSecond && !isPaced) {
      throw new Refusal(Condition.resourceLimit, `${name} sends more than its limit of ${perSecond} messages a second`);
    }
    usage.tokens--;
  }

  /** For a protocol that can hold a sender back instead: how many more it may send now. */
  credit(name: string): number {
    const { perSecond } = this.limitsOf(name);
    return perSecond === undefined ? Infinity : Math.floor(this.refill(this.usageOf(name), perSecond));
  }

  private limitsOf(name: string) {
    const { participants, limits } = this.context.settings;
    return participants.get(name)?.limits ?? limits.perParticipant;
  }

  private usageOf(name: string): Usage {
    const known = this.usages.get(name);
    if (known) return known;
    const usage = { connections: 0, links: 0, tokens: 0, tokensAt: -Infinity };
    this.usages.set(name, usage);
    return usage;
  }

  private refill(usage: Usage, perSecond: number): number {
    const now = this.context.clock.elapsed();
    usage.tokens = Math.min(perSecond, usage.tokens + ((now - usage.tokensAt) * perSecond) / 1000);
    usage.tokensAt = now;
    return usage.tokens;
  }
}
