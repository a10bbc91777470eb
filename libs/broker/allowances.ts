import { Condition, Refusal } from '../swim/index.js';
import type { Context } from './context.js';

const WINDOW_MS = 1000;
/** One sender floods another if it makes this many times as much work. */
const FLOOD_RATIO = 20;

/** Counted in bytes: a message of any size costs as much as 8 KiB of body. */
export function workOf(messageCount: number, bytes: number): number {
  return messageCount * 8192 + bytes;
}

interface Usage {
  connections: number;
  links: number;
  /** Messages that it may still send at once. */
  tokens: number;
  tokensAt: number;
  windowWork: number;
}

/** Holds each participant to its own limits, so that none can starve another. */
export class Allowances {
  /** Lately one participant has sent far more than another, who must not wait behind it. */
  isContended = false;
  private readonly usages = new Map<string, Usage>();
  private active: Usage[] = [];
  private windowAt = 0;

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
  spend(name: string, bytes: number, isPaced = false): void {
    const { perSecond, storeSize } = this.limitsOf(name);
    const usage = this.usageOf(name);
    if (usage.windowWork === 0) this.active.push(usage);
    usage.windowWork += workOf(1, bytes);
    if (this.context.journal.copies.bytesOf(name) >= storeSize) {
      throw new Refusal(
        Condition.resourceLimit,
        `the undelivered messages, dead letters and retained values of ${name} have reached its limit of ${storeSize} bytes`,
      );
    }
    if (perSecond === undefined) return;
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

  /** Called for each commit. */
  review(): void {
    const now = this.context.clock.elapsed();
    const works = this.active.map(({ windowWork }) => windowWork);
    const isUneven = works.length > 1 && Math.max(...works) > FLOOD_RATIO * Math.min(...works);
    this.isContended ||= isUneven;
    if (now - this.windowAt < WINDOW_MS) return;
    this.isContended = isUneven;
    this.windowAt = now;
    for (const usage of this.active) usage.windowWork = 0;
    this.active = [];
  }

  private limitsOf(name: string) {
    const { participants, limits } = this.context.settings;
    return participants.get(name)?.limits ?? limits.perParticipant;
  }

  private usageOf(name: string): Usage {
    const known = this.usages.get(name);
    if (known) return known;
    const usage = { connections: 0, links: 0, tokens: 0, tokensAt: -Infinity, windowWork: 0 };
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
