import { crc32 } from '@node-rs/crc32';
import { type Copy, slotOf } from '../journal/index.js';
import { contentOf, type Envelope } from '../message/index.js';
import { allows, type Destination, TopicIndex } from '../routing/index.js';
import { formatTopic, type Levels, readTopic } from '../swim/index.js';
import type { Binding, Bindings } from './bindings.js';
import type { Commits } from './commit.js';
import { type Context, countOne } from './context.js';
import { deliveryKey } from './duplicates.js';
import type { Queue } from './queue.js';

const VALUES_PER_COMMIT = 1000;
/** Of one participant. Each searches the values and adds to every commit, for which all others wait. */
const MAX_RUNNING_REPLAYS = 4;

type Row = Destination & { kind: 'retained' };

interface Held {
  levels: Levels;
  row: Row;
  copy: Copy;
}

/** The last retained value of each topic. Values that cross on their way settle alike everywhere, by version. */
export class Retained {
  private readonly held = new Map<string, Held>();
  private readonly index = new TopicIndex();
  /** The newest value of each topic that waits for its commit. */
  private readonly coming = new Map<string, Row>();
  private readonly replaysByOwner = new Map<string, { runningCount: number; waiting: Map<string, Binding> }>();

  constructor(
    private readonly context: Context,
    private readonly queue: Queue,
    private readonly parts: { commits: Commits; bindings: Bindings },
  ) {}

  /**
   * Gives a retained publication its version, and returns the row that keeps it. It is not news if subscribers have had
   * this value or a newer one: given it now, they would be left with a state that does not stand.
   */
  receive(envelope: Envelope, topic: Levels): { row: Row; isNews: boolean } {
    const to = formatTopic(topic);
    envelope.version ??= this.newVersion(envelope, to);
    const row: Row = {
      kind: 'retained',
      to,
      source: envelope.source!,
      version: envelope.version,
      isDeleted: !envelope.packing && contentOf(envelope.body).bytes.length === 0,
      digest: envelope.addedId ? undefined : digestOf(envelope),
    };
    const isNews = row.version > (this.newest(to)?.version ?? '');
    if (isNews) this.coming.set(to, row);
    return { row, isNews };
  }

  has(topic: string): boolean {
    return this.held.has(topic);
  }

  /** Returns whether a stored value stands. The one that does not is removed. */
  keep(copy: Copy, row: Row): boolean {
    const { copies } = this.context.journal;
    const { to, version } = row;
    if (this.coming.get(to)?.version === version) this.coming.delete(to);
    const rival = this.held.get(to);
    if (rival && rival.row.version >= version) {
      copies.remove(copy);
      return false;
    }
    if (rival) {
      this.queue.take(rival.copy);
      copies.remove(rival.copy);
    }
    const levels = rival?.levels ?? readTopic(to);
    this.held.set(to, { levels, row, copy });
    if (!rival) this.index.set(levels, to);
    return true;
  }

  /** The value has expired, or was never stored. */
  lose(row: Row): void {
    // Not by version, which a retry shares with the value that stands.
    const { to } = row;
    if (this.coming.get(to) === row) this.coming.delete(to);
    const value = this.held.get(to);
    if (value?.row !== row) return;
    this.held.delete(to);
    this.index.set(value.levels, undefined);
  }

  /** Queues the values that a new filter of a subscription matches. */
  replay(binding: Binding): void {
    if (this.held.size + this.coming.size === 0) return;
    const { address, terms } = binding.subscription;
    const replays = this.replaysByOwner.getOrInsert(terms.owner, { runningCount: 0, waiting: new Map() });
    // One that has not started serves a repeat of its request too.
    replays.waiting.set(`${address} ${formatTopic(binding.pattern)}`, binding);
    const startNext = () => {
      for (const [key, next] of replays.waiting) {
        if (replays.runningCount >= MAX_RUNNING_REPLAYS) return;
        replays.waiting.delete(key);
        if (next.subscription.queue.isDeleted) continue;
        replays.runningCount++;
        this.startReplay(next, () =>
          this.context.clock.soon(() => {
            replays.runningCount--;
            startNext();
          }),
        );
      }
    };
    startNext();
  }

  private startReplay(binding: Binding, done: () => void): void {
    const { subscription, pattern } = binding;
    const destination = { ...subscription.destination, isReplay: true } as const;
    const choose = (envelope: Envelope, topic: Levels) => {
      const { isDeleted, pool } = subscription.queue;
      const maxBytes = this.context.settings.participants.get(subscription.terms.owner)?.limits.storeSize ?? Infinity;
      if (!isDeleted && pool.bytes >= maxBytes) countOne(this.context.counts.dropped, 'replay-over-limit');
      const isWanted = !isDeleted && pool.bytes < maxBytes && this.parts.bindings.takes(binding, envelope, topic);
      return isWanted ? [destination] : [];
    };
    this.resend([pattern], choose, false, done);
  }

  /** Stores another copy of each value that the patterns match, for wherever `choose` says. A node needs the deletions too. */
  resend(
    patterns: readonly Levels[],
    choose: (envelope: Envelope, topic: Levels) => Destination[],
    withDeletions = true,
    done = () => {},
  ): void {
    if (this.held.size + this.coming.size === 0) return done();
    const { copies, committer } = this.context.journal;
    const work = (values: Held[]): void => {
      for (let count = 0; values.length > 0; values.pop()) {
        if (++count > VALUES_PER_COMMIT || this.parts.commits.isBehind)
          return committer.afterCommit(() => work(values));
        if (!this.parts.commits.hasRoom) return void this.parts.commits.whenRoom(() => work(values));
        const value = values.at(-1)!;
        const topic = formatTopic(value.levels);
        // A newer value has been sent on as it came, and this one must not follow it.
        if (this.held.get(topic) !== value || this.coming.has(topic)) continue;
        const { copy, row } = value;
        if (row.isDeleted && !withDeletions) continue;
        const envelope = copies.envelope(copy);
        if (!envelope) return copies.fetch(copy, () => work(values));
        const chosen = choose(envelope, value.levels);
        if (chosen.length > 0) this.parts.commits.add(envelope, chosen, copies.batchOf(copy).terms(slotOf(copy)));
      }
      done();
    };
    // What came before the request is held by then.
    committer.afterCommit(() => work(this.matching(patterns).reverse()));
  }

  /**
   * A publication that starts here gets a version above any that this node has seen. A sender's retry still travels,
   * in case its first try was lost, but with the version that it had, or with the lowest if another value has followed.
   */
  private newVersion(envelope: Envelope, topic: string): string {
    const { clock, counts, journal, settings } = this.context;
    const newest = this.newest(topic);
    const isRetry = !envelope.addedId && !journal.marks.add(envelope.source!, deliveryKey(envelope, `\n${topic}`));
    const versionAt = (time: number) => `${String(time).padStart(15, '0')} ${settings.id}`;
    if (isRetry && newest) {
      counts.duplicates++;
      return newest.digest === digestOf(envelope) ? newest.version : versionAt(0);
    }
    return versionAt(Math.max(clock.now(), Number.parseInt(newest?.version ?? '0', 10) + 1));
  }

  private newest(topic: string): Row | undefined {
    return this.coming.get(topic) ?? this.held.get(topic)?.row;
  }

  private matching(patterns: readonly Levels[]): Held[] {
    const names = new Set<string>();
    for (const pattern of patterns) this.index.gather(pattern, names);
    return [...names].map((name) => this.held.get(name)!).filter(({ levels }) => allows(patterns, levels));
  }
}

function digestOf(envelope: Envelope): number {
  return crc32(deliveryKey(envelope, envelope.source!));
}
