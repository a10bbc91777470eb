import { executionAsyncResource } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';

// V8's settings for a node. They are made here because a program cannot choose its own command line.

const keptAlive: object[] = [];

/** Call it before a node's code is loaded. */
export function tuneForLoading(): void {
  // Loading would grow the young generation by 12 MB that an idle node never uses.
  setFlagsFromString('--semi-space-growth-factor=1');
  // It would also have code optimised that never runs again, and the compilers' memory is never given back.
  setFlagsFromString('--no-maglev --no-turbofan');
}

export function tuneForTraffic(): void {
  setFlagsFromString('--semi-space-growth-factor=2');
  setFlagsFromString('--maglev --turbofan');
  // A node's young generation is small, and threads that share its collection cost more CPU than they save in time.
  setFlagsFromString('--no-parallel-scavenge');
  // V8 counts buffers against the old generation's limit, but sets that from the growth of objects alone. Left to
  // itself, it collects a node's whole heap several times a second while large messages pass.
  setFlagsFromString('--heap-growing-percent=300');
  // If a full collection finds none of nextTick's objects, V8 forgets their shape, and makes all later ones the slow way.
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}
