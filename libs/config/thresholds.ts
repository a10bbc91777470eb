import type { z } from 'zod';
import { count, durationMs, section, wholeNumber } from './values.js';

export const lockoutSchema = section({
  failures: wholeNumber(1, 1000).prefault('10').describe('How many wrong passwords lock a name out.'),
  duration: durationMs('1s', '30d')
    .prefault('5m')
    .describe('How long a lockout lasts, and how long wrong passwords are remembered after the last.'),
});

export const alertsSchema = section({
  storePercent: wholeNumber(1, 100).prefault('80').describe('The share of `limits.storeSize` that is in use.'),
  queueMessages: count.prefault('100,000').describe('The messages in any one queue.'),
  queueAge: durationMs('1s', '365d').prefault('15m').describe('How long the oldest message of a queue has waited.'),
  deadLetters: count.prefault('100').describe('The dead letters that the node holds.'),
  linkDown: durationMs('1s', '365d').prefault('1m').describe('How long a link has been down.'),
  failedLogins: count.prefault('20').describe('The logins refused within the last minute.'),
  certificateExpiry: durationMs('1s', '365d')
    .prefault('14d')
    .describe('How long ahead the expiry of a certificate or a CA is announced.'),
  crlExpiry: durationMs('1s', '365d')
    .prefault('6h')
    .describe('How long ahead the expiry of a revocation list is announced.'),
});

/** Durations are in milliseconds. */
export type LockoutSettings = z.output<typeof lockoutSchema>;
export type AlertSettings = z.output<typeof alertsSchema>;
