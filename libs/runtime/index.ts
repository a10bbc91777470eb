import { setFlagsFromString } from 'node:v8';

// The runtime's settings for a node. They are made here because a program cannot choose its own command line.

/** Call it before a node's code is loaded. */
export function tuneForLoading(): void {
  // Loading would grow the young generation by 12 MB that an idle node never uses.
  setFlagsFromString('--semi-space-growth-factor=1');
  // It would also have code optimised that never runs again, and the compilers' memory is never given back.
  setFlagsFromString('--no-maglev --no-turbofan');
  // A small buffer keeps its whole pool in memory, and a node's limits count on that being little.
  Buffer.poolSize = 8192;
}

export function tuneForTraffic(): void {
  setFlagsFromString('--semi-space-growth-factor=2');
  // A third of V8's own count, so that a node which starts under load is at its full speed sooner.
  setFlagsFromString('--maglev --turbofan --invocation-count-for-turbofan=1000');
  // Left to itself, V8 collects a node's whole heap whenever buffers have grown by a fixed amount, which is several
  // times a second while large messages pass. These make them count against a limit that grows with the heap.
  setFlagsFromString('--external-memory-accounted-in-global-limit --heap-growing-percent=300');
}
