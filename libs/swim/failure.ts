/** Why a copy is a dead letter, as its report says. A row in the store holds the position here plus one, so only append. */
export const FAILURES = [
  'unknown-recipient',
  'no-route',
  'expired',
  'rejected',
  'too-many-attempts',
  'too-large',
  'queue-full',
  'routing-loop',
  'damaged',
] as const;
export type Failure = (typeof FAILURES)[number];
