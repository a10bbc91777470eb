import { setTimeout as sleep } from 'node:timers/promises';
import { typedIdOf } from '../message/index.js';
import { quote } from '../swim/index.js';
import { decodeId } from './codec.js';
import { EmsError } from './errors.js';
import type { Arrival, Received } from './incoming.js';
import { type Message, type Prepared, prepare } from './outgoing.js';
import type { Reader, ReadOptions } from './reader.js';
import type { Submissions } from './submissions.js';

const DEFAULT_RETRY_DELAY_MS = 1000;

/** Returns the reply, or nothing if there is none. If it throws, the message is tried again. */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler with no `return` must fit.
export type Handler = (request: Received) => Message | void | Promise<Message | void>;

export interface ServeOptions extends ReadOptions {
  /** How many requests are handled at a time. Default: 1, which keeps their order. */
  concurrency?: number;
  /** The pause after a failure, so that a short outage does not use up a message's ten attempts. Default: 1,000. */
  retryDelayMs?: number;
  /** Hears what the handler throws, and of a reply that is refused. Default: a line on standard error. */
  onError?(error: unknown, request: Received): void;
}

/** Handles one request after another until the reading ends. A request is accepted only after its reply is. */
export async function serveInTurn(reader: Reader, submissions: Submissions, handler: Handler, options: ServeOptions) {
  const { retryDelayMs = DEFAULT_RETRY_DELAY_MS, onError = printError, signal } = options;
  for (let arrival = await reader.takeArrival(); arrival; arrival = await reader.takeArrival()) {
    const request = arrival.message;
    try {
      const reply = await handler(request);
      if (reply) await submissions.submit(prepareReply(arrival, reply), { timeoutMs: Number.POSITIVE_INFINITY });
      request.accept();
    } catch (error) {
      if (error instanceof EmsError && error.code === 'closed' && reader.isStopped) return;
      onError(error, request);
      if (!arrival.isSettled) await sleep(retryDelayMs, undefined, { signal }).catch(() => {});
    } finally {
      request.retry();
    }
  }
}

function prepareReply({ message, envelope }: Arrival, reply: Message): Prepared {
  const prepared = message.replyTo ? prepare(reply, message.replyTo) : prepare({ ...reply, to: message.from });
  const id = typedIdOf(envelope);
  prepared.correlationId ??= typeof id === 'object' ? decodeId(id.encoded) : id;
  return prepared;
}

function printError(error: unknown, { id, from }: Received): void {
  console.error('Could not handle the message %s from %s:', quote(id), from, error);
}
