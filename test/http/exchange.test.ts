import { once } from 'node:events';
import { PassThrough, Writable } from 'node:stream';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../libs/clock/index.js';
import { Exchange } from '../../libs/http-gateway/exchange.js';

const TIMEOUT_MS = 60_000;
const BODY = Buffer.alloc(8 << 20, 'x');

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** With no socket, since the kernel's buffers would take most of the largest body that can be converted. */
async function answerSlowCaller(bytesPerSecond, incoming = { complete: true }) {
  const raw = new Writable({ write: (chunk, _, done) => setTimeout(done, (1000 * chunk.length) / bytesPerSecond) });
  incoming.socket = { destroy: () => raw.destroy() };
  const request = { socket: {}, raw: incoming, method: 'GET' };
  const upstream = { basePath: '', pool: { dispatch() {} }, answered() {} };
  const adapter = { resource: '/', adaptRequest() {}, adaptResponse: () => ({ convert: () => BODY }) };
  const plan = { call: { path: [] }, upstreams: [upstream].values(), adapter, timeoutMs: TIMEOUT_MS, release() {} };
  const exchange = new Exchange(plan, { raw, request }, { limits: { httpTimeoutMs: TIMEOUT_MS } }, systemClock);
  exchange.start({}, false, () => Object.assign(raw, { headersSent: true }));
  exchange.onResponseStart(undefined, 200, {});
  exchange.onResponseEnd();
  await vi.advanceTimersByTimeAsync(10 * TIMEOUT_MS);
  return [raw.writableFinished, request.problem];
}

test('a converted response may take as long as it keeps moving', async () => {
  expect(await answerSlowCaller(20_000)).toEqual([true, undefined]);
});

test('a converted response that stands still is broken off', async () => {
  expect(await answerSlowCaller(1000)).toEqual([false, 'the response stalled']);
});

test('a caller that is still sending is read from at once, and is not cut off while it reads', async () => {
  const incoming = new PassThrough();
  const startedAt = Date.now();
  const waitedMs = once(incoming, 'resume').then(() => Date.now() - startedAt);
  expect(await answerSlowCaller(20_000, incoming)).toEqual([true, undefined]);
  expect(await waitedMs).toBeLessThan(100);
});
