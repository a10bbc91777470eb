/** Why a copy is a dead letter, as its report says. A stored row's state follows from the order, so only append. */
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

export const stateOf = (failure: Failure): number => FAILURES.indexOf(failure) + 1;
/** Undefined for a copy that is not a dead letter. */
export const failureOf = (state: number): Failure | undefined => (state > 0 ? FAILURES[state - 1] : undefined);
