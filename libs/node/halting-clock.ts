import { type Clock, systemClock } from '../clock/index.js';

/** The system's clock until the signal aborts. Whatever runs on it then stands still, and can be dropped. */
export function haltingClock(signal: AbortSignal): Clock {
  const timeouts = new Set<NodeJS.Timeout>();
  signal.addEventListener('abort', () => timeouts.forEach(clearTimeout));
  let now = 0;
  const forget = () => (now = 0);
  return {
    elapsed: systemClock.elapsed,
    // One reading serves all the messages of a read or a commit.
    now() {
      if (now === 0) {
        now = systemClock.now();
        void Promise.resolve().then(forget);
      }
      return now;
    },
    after(delayMs, action) {
      if (signal.aborted) return { cancel() {} };
      const timeout = setTimeout(() => {
        timeouts.delete(timeout);
        action();
      }, delayMs);
      timeouts.add(timeout);
      return {
        cancel() {
          timeouts.delete(timeout);
          clearTimeout(timeout);
        },
      };
    },
    soon: (action) => systemClock.soon(() => signal.aborted || action()),
  };
}

/** Work on a halted clock never ends, so this rejects in its place. */
export function unlessAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}
