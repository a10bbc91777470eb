import { quote } from '../swim/index.js';
import { Bell } from './bell.js';
import { Consumer, type ConsumerParts } from './consumer.js';
import { checkInteger, type EmsError, invalid } from './errors.js';
import { type Arrival, lend, type Received } from './incoming.js';
import { checkPatience, type Patience, whenImpatient, within } from './patience.js';
import type { Source } from './session.js';

export const DEFAULT_PREFETCH = 100;
export const MAX_PREFETCH = 10_000;

/** The timeout is for starting to read. The signal also ends the reading, once what you hold is settled. */
export interface ReadOptions extends Patience {
  /** A JMS selector, such as "DEP_AIRPORT = 'RJAA'". */
  selector?: string;
  /** How many messages may be here and not yet settled. Default: 100. */
  prefetch?: number;
}

/** In `for await`, each message is accepted when the loop's body has run to its end, and given back if it has not. */
export interface Messages extends AsyncIterable<Received> {
  /** The next message, which you must settle yourself. Undefined if none comes in time, or the reading has ended. */
  take(timeoutMs?: number): Promise<Received | undefined>;
  /** Stops reading. What is not settled goes back, and a durable subscription stays. */
  close(): Promise<void>;
}

export interface Subscription extends Messages {
  /** Stops reading, and deletes a durable subscription with all that it holds, unless another reader shares it. */
  unsubscribe(): Promise<void>;
}

/** Hands the messages of a queue or a subscription to the user. */
export class Reader implements Subscription {
  isStopped = false;
  private readonly consumer: Consumer;
  private readonly attached: Promise<void>;
  private readonly bell = new Bell();
  private readonly inHand = new Set<Arrival>();
  private readonly forgetSignal: () => void;
  private closed: Promise<boolean> | undefined;
  private failure: EmsError | undefined;

  static async open(parts: ConsumerParts, source: Source, options: ReadOptions): Promise<Reader> {
    const { prefetch = DEFAULT_PREFETCH, selector, signal } = options;
    checkPatience(options);
    checkInteger('prefetch', prefetch, 1, MAX_PREFETCH);
    parts.dialler.checkOpen();
    const reader = new Reader(parts, { ...source, selector }, prefetch, signal);
    try {
      await within(options, reader.attached, () => parts.dialler.lateness(`open ${quote(source.address)}`));
      return reader;
    } catch (error) {
      void reader.close();
      throw error;
    }
  }

  private constructor(
    private readonly parts: ConsumerParts,
    source: Source,
    private readonly prefetch: number,
    signal: AbortSignal | undefined,
  ) {
    const started = Promise.withResolvers<void>();
    this.attached = started.promise;
    this.forgetSignal = whenImpatient({ signal, timeoutMs: Number.POSITIVE_INFINITY }, () => this.stop());
    this.consumer = new Consumer(parts, source, prefetch, {
      attached: started.resolve,
      arrived: () => this.bell.ring(),
      ended: (error) => {
        started.reject(error);
        if (error.code !== 'closed') this.failure = error;
        this.stop();
      },
    });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Received> {
    try {
      for (let message = await this.take(); message; message = await this.take()) yield* lend(message, message);
    } finally {
      this.stop();
    }
  }

  async take(timeoutMs?: number): Promise<Received | undefined> {
    return (await this.takeArrival(timeoutMs))?.message;
  }

  async takeArrival(timeoutMs = Number.POSITIVE_INFINITY): Promise<Arrival | undefined> {
    checkPatience({ timeoutMs });
    const deadline = performance.now() + timeoutMs;
    while (!this.isStopped) {
      const arrival = this.consumer.unclaimed.shift();
      if (arrival) return this.handOver(arrival);
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) return undefined;
      if (this.inHand.size >= this.prefetch) {
        invalid(`You hold ${this.inHand.size} messages; settle one before taking another, or raise prefetch`);
      }
      await this.bell.wait(leftMs);
    }
    if (this.failure) throw this.failure;
    return undefined;
  }

  async close(): Promise<void> {
    await this.detach(false);
  }

  async unsubscribe(): Promise<void> {
    if (this.closed) invalid('The subscription is closed; subscribe again in order to unsubscribe');
    if (!(await this.detach(true))) throw this.parts.dialler.lateness('end the subscription');
  }

  /** Takes nothing more, and leaves when the user has settled what the user holds. */
  stop(): void {
    this.isStopped = true;
    this.bell.ring();
    if (this.inHand.size === 0) void this.detach(false);
  }

  private handOver(arrival: Arrival): Arrival {
    this.inHand.add(arrival);
    arrival.onSettled = () => {
      this.inHand.delete(arrival);
      if (this.isStopped) this.stop();
    };
    return arrival;
  }

  private detach(isFinal: boolean): Promise<boolean> {
    for (const arrival of this.inHand) {
      arrival.onSettled = undefined;
      arrival.settle('released');
    }
    this.inHand.clear();
    this.isStopped = true;
    this.bell.ring();
    this.forgetSignal();
    this.closed ??= this.consumer.close(isFinal);
    return this.closed;
  }
}
