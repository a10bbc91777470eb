/** A request's way to a backend and back takes this many turns of the event loop, if the backend is quick. */
const MAX_WAITING_TURNS = 3;

/**
 * Does the same step for many requests in a row, at the end of a turn of the event loop. Between other steps,
 * each would find the processor's caches cold.
 */
export class Convoy {
  private steps: (() => void)[] = [];
  private waitedTurns = 0;

  /** While `areMoreComing`, it waits a few turns for them. An idle turn takes microseconds. */
  constructor(private readonly areMoreComing = () => false) {}

  add(step: () => void): void {
    if (this.steps.push(step) === 1) setImmediate(() => this.leave());
  }

  private leave(): void {
    if (this.areMoreComing() && this.waitedTurns++ < MAX_WAITING_TURNS) return void setImmediate(() => this.leave());
    const { steps } = this;
    this.steps = [];
    this.waitedTurns = 0;
    for (const step of steps) step();
  }
}
