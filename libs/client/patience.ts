import { invalid } from './errors.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Patience {
  signal?: AbortSignal;
  /** Infinity waits for ever. Default: 30,000. */
  timeoutMs?: number;
}

export function checkPatience({ signal, timeoutMs = 0 }: Patience): void {
  if (!(timeoutMs >= 0)) invalid(`timeoutMs must be zero or more, not ${timeoutMs}`);
  signal?.throwIfAborted();
}

/** Calls back when the time is up or the signal aborts. Returns what cancels that. */
export function whenImpatient({ signal, timeoutMs = DEFAULT_TIMEOUT_MS }: Patience, action: () => void): () => void {
  const timer = timeoutMs > MAX_TIMER_MS ? undefined : setTimeout(action, timeoutMs);
  signal?.addEventListener('abort', action);
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', action);
  };
}

/** The outcome of the work or, if patience ends first, the signal's reason or the given error. */
export function within<Result>(patience: Patience, work: Promise<Result>, lateness: () => Error): Promise<Result> {
  return new Promise((resolve, reject) => {
    const { signal } = patience;
    const cancel = whenImpatient(patience, () => {
      cancel();
      reject(signal?.aborted ? signal.reason : lateness());
    });
    work.finally(cancel).then(resolve, reject);
  });
}
