import type { Clock, Timer } from '../clock/index.js';
import type { Log } from '../telemetry/index.js';
import type { Change, Store } from './store.js';

/** Changes that nobody waits for, such as removals, ride with the next commit, or go alone after this long. */
const IDLE_COMMIT_MS = 20;
const RETRY_MS = 1000;

/** A part of the journal that has changes to write. */
export interface Contributor {
  /** Adds its changes to a commit that starts now. */
  collect(changes: Change[]): void;
  /** That commit has ended. If it failed, its changes are to be collected again. */
  finish(succeeded: boolean): void;
}

export interface CommitListener {
  /** All that was changed before this call is in the commit that starts now. */
  started(): void;
  succeeded(): void;
  failed(cause: Error): void;
}

/** Group commit: the first change that somebody waits for starts a commit at once, and what comes meanwhile is the next. */
export class Committer {
  /** Why the last commit failed, until one succeeds. */
  failure: Error | undefined;
  private running: Promise<void> | undefined;
  private isWanted = false;
  private isClosed = false;
  private timer: Timer | undefined;
  private waiting: (() => void)[] = [];
  private contributors: readonly Contributor[] = [];
  private listener: CommitListener | undefined;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  serve(contributors: readonly Contributor[]): void {
    this.contributors = contributors;
  }

  listen(listener: CommitListener): void {
    this.listener = listener;
  }

  /** Asks for a commit as soon as the store is free. */
  now(): void {
    if (this.isWanted) return;
    this.isWanted = true;
    if (!this.running && !this.failure) this.clock.soon(this.start.bind(this));
  }

  eventually(): void {
    if (!this.isClosed) this.timer ??= this.clock.after(IDLE_COMMIT_MS, this.now.bind(this));
  }

  /** Calls back once all that has been changed so far is durable. */
  afterCommit(action: () => void): void {
    this.waiting.push(action);
    this.now();
  }

  /** Makes one last commit. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.running;
    await this.commit();
    this.timer?.cancel();
  }

  private start(): void {
    if (this.isClosed || this.running) return;
    this.running = this.commit().then(() => {
      this.running = undefined;
      if (this.isClosed) return;
      if (this.failure) {
        this.timer?.cancel();
        this.timer = this.clock.after(RETRY_MS, () => this.start());
      } else if (this.isWanted) this.start();
    });
  }

  private async commit(): Promise<void> {
    this.isWanted = false;
    this.timer?.cancel();
    this.timer = undefined;
    const { waiting } = this;
    this.waiting = [];
    const changes: Change[] = [];
    for (const contributor of this.contributors) contributor.collect(changes);
    this.listener?.started();
    try {
      // A full store may have room for the rest only after its deletions.
      const deletions = this.failure ? changes.filter(({ value, isTied }) => !value && !isTied) : [];
      if (deletions.length > 0) await this.store.commit(deletions);
      if (changes.length > 0) await this.store.commit(changes);
    } catch (cause) {
      const failure = cause as Error;
      if (!this.failure) this.log.error({ cause: failure.message }, 'the store cannot write; messages are refused');
      this.failure = failure;
      this.waiting.unshift(...waiting);
      for (const contributor of this.contributors) contributor.finish(false);
      this.listener?.failed(failure);
      return;
    }
    if (this.failure) this.log.info('the store writes again');
    this.failure = undefined;
    for (const contributor of this.contributors) contributor.finish(true);
    this.listener?.succeeded();
    for (const action of waiting) action();
  }
}
