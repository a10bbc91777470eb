import type { Clock } from '../clock/index.js';
import type { Batch } from './batch.js';
import type { BodyCache } from './body-cache.js';
import type { Committer } from './committer.js';

/** A batch that is being drained is gone by then. */
const DELAY_MS = 1000;
/** A few batches a commit, so that it never holds up much. */
const BUDGET_PER_COMMIT = 256;
const COST = { rows: 1, bodies: 32 };
/** A batch is sparse with under this share left, if it is large enough for that to matter. */
const SPARSE = { share: 1 / 4, overBytes: 8192, overRows: 16 };

/** The two ways to make a batch smaller. Each has it written again. */
export interface Shrinker<Destination> {
  thinRows(batch: Batch<Destination>): void;
  /** Its bodies are in memory. */
  rewriteBodies(batch: Batch<Destination>): void;
}

/** Decides when a batch that is mostly removed is written again, so that a stuck message pins no space. */
export class Compactor<Destination> {
  /** The sparse batches noticed since the last round began, and those that the round has yet to do. */
  private noticed = new Set<Batch<Destination>>();
  private due = new Set<Batch<Destination>>();

  constructor(
    private readonly committer: Committer,
    private readonly clock: Clock,
    private readonly cache: BodyCache<Destination>,
    private readonly shrinker: Shrinker<Destination>,
  ) {}

  noteIfSparse(batch: Batch<Destination>): void {
    if (hasSparseBodies(batch) || hasSparseRows(batch)) this.noticed.add(batch);
  }

  forget(batch: Batch<Destination>): void {
    this.due.delete(batch);
    this.noticed.delete(batch);
  }

  /** Does nothing while the last round is unfinished. */
  startRound(): void {
    if (this.due.size > 0 || this.noticed.size === 0) return;
    [this.due, this.noticed] = [this.noticed, this.due];
    this.clock.after(DELAY_MS, () => this.compactNext());
  }

  private compactNext(budget = BUDGET_PER_COMMIT): void {
    const [batch] = this.due;
    if (!batch) return;
    if (budget <= 0) return this.committer.afterCommit(() => this.compactNext());
    if (hasSparseRows(batch)) this.shrinker.thinRows(batch);
    const isRewritten = hasSparseBodies(batch);
    if (isRewritten) {
      if (!batch.envelopes) return this.cache.fetch(batch, () => this.compactNext(budget));
      this.shrinker.rewriteBodies(batch);
    }
    this.due.delete(batch);
    this.compactNext(budget - (isRewritten ? COST.bodies : COST.rows));
  }
}

function hasSparseBodies({ liveBytes, storedBytes }: Batch<unknown>): boolean {
  return storedBytes > SPARSE.overBytes && liveBytes < storedBytes * SPARSE.share;
}

function hasSparseRows({ liveCount, rowCount }: Batch<unknown>): boolean {
  return rowCount > SPARSE.overRows && liveCount < rowCount * SPARSE.share;
}
