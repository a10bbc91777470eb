import type { Broker } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import type { Levels } from '../swim/index.js';

const REST_MS_PER_PATTERN = 0.1;
const MIN_REST_MS = 20;

/** Follows what is subscribed to here. It rests after each reading, so that churn costs a bounded share of the time. */
export class Interest {
  /** As of the last reading. */
  subscribed: Levels[];
  private rest: Timer | undefined;
  private hasNews = false;

  constructor(
    private readonly broker: Broker,
    private readonly changed: () => void,
  ) {
    this.subscribed = broker.bindings.interest();
    broker.subscriptions.changed = () => {
      this.hasNews = true;
      this.rest ??= broker.context.clock.after(0, () => this.read());
    };
  }

  stop(): void {
    this.rest?.cancel();
  }

  private read(): void {
    this.rest = undefined;
    if (!this.hasNews) return;
    this.hasNews = false;
    this.subscribed = this.broker.bindings.interest();
    const restMs = MIN_REST_MS + REST_MS_PER_PATTERN * this.subscribed.length;
    this.rest = this.broker.context.clock.after(restMs, () => this.read());
    this.changed();
  }
}
