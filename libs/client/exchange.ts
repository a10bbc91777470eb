import type { Failure } from '../swim/index.js';
import { Bell } from './bell.js';
import { type Arrival, lend, type Received } from './incoming.js';
import { type Patience, whenImpatient } from './patience.js';

/** What became of a request at one recipient. */
export type Answer =
  | { recipient: string; status: 'replied'; reply: Received }
  /** The node reports that it could not deliver the request. */
  | { recipient: string; status: 'failed'; reason: Failure; node: string; report: Received }
  /** Nothing was heard in time. Whatever comes later waits for `receive` or `reports`. */
  | { recipient: string; status: 'pending' };

/** One answer for each recipient, as they come. Each is accepted when the loop's body has run to its end. */
export interface Answers extends AsyncIterable<Answer> {
  /** The request's message-id. */
  readonly id: string;
}

/** The timeout is for the whole exchange. */
export interface RequestOptions extends Patience {
  /**
   * Recognises a reply that has no correlation-id, among what the recipients send. Default: its FF-ICE
   * referencedMessageIdentifier is the request's uniqueMessageIdentifier.
   */
  isReply?(message: Received): boolean;
}

/** One request, from its sending to its last answer. */
export class Exchange implements Answers {
  /** Run when it ends. */
  readonly cleanups: (() => void)[] = [];
  private readonly silent: Set<string>;
  private readonly heard: { answer: Answer; arrival: Arrival }[] = [];
  private readonly bell = new Bell();
  private isListening = true;
  private isBeingRead = false;
  private failure: { error: unknown } | undefined;

  constructor(
    readonly id: string,
    recipients: readonly string[],
    { signal, timeoutMs }: Patience,
  ) {
    this.silent = new Set(recipients);
    const giveUp = () => (signal?.aborted ? this.fail(signal.reason) : this.stopListening());
    this.cleanups.push(whenImpatient({ signal, timeoutMs }, giveUp));
  }

  awaits(recipient: string): boolean {
    return this.isListening && this.silent.has(recipient);
  }

  /** False if it is not the first word on a recipient. */
  hear(answer: Answer, arrival: Arrival): boolean {
    if (!this.awaits(answer.recipient)) return false;
    this.silent.delete(answer.recipient);
    this.heard.push({ answer, arrival });
    this.bell.ring();
    return true;
  }

  fail(error: unknown): void {
    this.failure ??= { error };
    this.stopListening();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Answer> {
    this.isBeingRead = true;
    try {
      for (;;) {
        if (this.failure) throw this.failure.error;
        const next = this.heard.shift();
        if (next) yield* lend(next.answer, next.arrival.message);
        else if (this.isListening && this.silent.size > 0) await this.bell.wait();
        else break;
      }
    } finally {
      this.finish();
    }
    for (const recipient of this.silent) yield { recipient, status: 'pending' };
  }

  private stopListening(): void {
    this.isListening = false;
    this.bell.ring();
    if (!this.isBeingRead) this.finish();
  }

  /** Answers that the user has not seen go back to their queues. */
  private finish(): void {
    this.isListening = false;
    for (const { answer, arrival } of this.heard.splice(0)) {
      arrival.settle('released');
      this.silent.add(answer.recipient);
    }
    for (const cleanup of this.cleanups.splice(0)) cleanup();
  }
}
