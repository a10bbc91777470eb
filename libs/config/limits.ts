import type { z } from 'zod';
import type { Limits } from './settings.js';
import { count, durationMs, section, sizeBytes, wholeNumber } from './values.js';

/** The keys below have no defaults in the schema, since a participant's own limits replace only what they name. */
const PARTICIPANT_DEFAULTS = { connections: 2000, links: 30_000, subscriptions: 25_000, storeSize: 8 * 2 ** 30 };

export const participantLimitKeys = {
  connections: count.optional().describe('The most connections at one time. Default: 2,000.'),
  links: count.optional().describe('The most AMQP links at one time. Default: 30,000.'),
  subscriptions: wholeNumber(1, 60_000).optional().describe('The most subscriptions. Default: 25,000.'),
  perSecond: count.optional().describe('The most messages that it sends in a second. Default: no limit.'),
  storeSize: sizeBytes('1 KiB', '64 TiB')
    .optional()
    .describe('The most bytes of its undelivered messages, and the most in its subscriptions. Default: 8 GiB.'),
};

export const limitsSchema = section({
  messageSize: sizeBytes('1 KiB', '1 GiB').prefault('16 MiB').describe('The largest message.'),
  queueMessages: count.prefault('2,000,000').describe('The most messages in one queue.'),
  queueSize: sizeBytes('1 KiB', '64 TiB').prefault('4 GiB').describe('The most bytes in one queue.'),
  storeSize: sizeBytes('1 KiB', '64 TiB').prefault('16 GiB').describe('The most bytes in the store.'),
  duplicateMarks: count
    .prefault('2,000,000')
    .describe('How many messages are remembered in order to suppress duplicates.'),
  connections: count.prefault('10,000').describe('The most connections at one time, on each address under `listen`.'),
  connectionsBeforeLogin: count
    .prefault('2,000')
    .describe('The most of them that have not logged in. The oldest of these gives way to a new connection.'),
  subscriptions: wholeNumber(1, 60_000).prefault('50,000').describe('The most subscriptions at one time.'),
  traceSize: sizeBytes('0 B', '64 GiB').prefault('128 MiB').describe('The size of the trace. 0 keeps none.'),
  perParticipant: section(participantLimitKeys)
    .prefault({})
    .describe('What each participant may use, unless it has limits of its own.'),
  httpTimeout: durationMs('100ms', '1h')
    .prefault('60s')
    .describe('The longest wait for an HTTP response to start, and the longest stall in it.'),
});

export function readLimits(limits: z.output<typeof limitsSchema>): Limits {
  return {
    maxMessageBytes: limits.messageSize,
    maxQueueMessages: limits.queueMessages,
    maxQueueBytes: limits.queueSize,
    maxStoreBytes: limits.storeSize,
    maxDuplicateMarks: limits.duplicateMarks,
    maxConnections: limits.connections,
    maxConnectionsBeforeLogin: limits.connectionsBeforeLogin,
    maxSubscriptions: limits.subscriptions,
    maxTraceBytes: limits.traceSize,
    perParticipant: { ...PARTICIPANT_DEFAULTS, ...limits.perParticipant },
    httpTimeoutMs: limits.httpTimeout,
  };
}
