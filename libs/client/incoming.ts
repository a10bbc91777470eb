import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { contentOf, DEFAULT_PRIORITY, type Envelope, entriesOf, Header, idOf } from '../message/index.js';
import type { Outcome, Settle } from './session.js';

export interface Received {
  /** Who sent it, as its first Edge has verified. */
  readonly from: string;
  /** The bytes as they were sent. An AMQP string comes as UTF-8, and a map or a list as its encoded sections. */
  readonly body: Buffer;
  /** A binary id comes in hexadecimal. */
  readonly id: string;
  readonly correlationId?: string;
  /** For a publication. */
  readonly topic?: string;
  readonly subject?: string;
  readonly replyTo?: string;
  readonly contentType?: string;
  readonly contentEncoding?: string;
  /** The application properties, as text. */
  readonly headers: Readonly<Record<string, string>>;
  readonly priority: number;
  /** What is left of its life. */
  readonly ttlMs?: number;
  /** Failed attempts to deliver it. */
  readonly deliveryCount: number;
  /** You have dealt with it, and the Edge may forget it. Only the first of these three calls counts. */
  accept(): void;
  /** Gives it back, to be delivered again. After ten attempts it is a dead letter, and its sender is told. */
  retry(): void;
  /** It can never be dealt with. It is a dead letter, and its sender is told. */
  reject(reason?: string): void;
}

/** A message on its way to the user. */
export class Arrival {
  readonly message: Received;
  /** Hears when it is settled. */
  onSettled: (() => void) | undefined;

  constructor(
    readonly envelope: Envelope,
    private onOutcome: Settle | undefined,
  ) {
    this.message = {
      from: envelope.source ?? '',
      body: contentOf(envelope.body).bytes,
      id: idOf(envelope, 'message-id')?.toString('hex') ?? '',
      correlationId: idOf(envelope, 'correlation-id')?.toString('hex'),
      topic: envelope.topic,
      subject: envelope.property('subject')?.toString(),
      replyTo: envelope.replyTopic ?? envelope.property('reply-to')?.toString(),
      contentType: envelope.property('content-type')?.toString(),
      contentEncoding: envelope.property('content-encoding')?.toString(),
      headers: Object.fromEntries([...entriesOf(envelope), [Header.stamps, envelope.stamps]]),
      priority: envelope.priority ?? DEFAULT_PRIORITY,
      ttlMs: envelope.ttlMs,
      deliveryCount: envelope.deliveryCount,
      accept: () => this.settle('accepted'),
      retry: () => this.settle('failed'),
      reject: (reason = 'rejected by its recipient') => this.settle({ rejected: String(reason).slice(0, 256) }),
    };
  }

  get isSettled(): boolean {
    return this.onOutcome === undefined;
  }

  settle(outcome: Outcome): void {
    const { onOutcome } = this;
    if (!onOutcome) return;
    this.onOutcome = undefined;
    onOutcome(outcome);
    this.onSettled?.();
  }
}

/** As on an Edge, the body counts too, because a sender's counter may start again at 1. */
export function repeatKeyOf(scope: string, envelope: Envelope): string {
  const { source, topic, idKey, body } = envelope;
  return hash('sha256', JSON.stringify([scope, source, topic, idKey, body.length, crc32(body)]), 'base64');
}

/** Lends a message to the body of a loop. Coming round again accepts it; `break` and `throw` give it back. */
export function* lend<Item>(item: Item, message: Received | undefined): Generator<Item> {
  try {
    yield item;
    message?.accept();
  } finally {
    message?.retry();
  }
}
