import { TLSSocket } from 'node:tls';
import { buildConnector, Pool } from 'undici';
import type { Clock } from '../clock/index.js';
import { type NodeSettings, withoutEndSlash } from '../config/index.js';
import { type Callee, clientTlsOptions, type Doors } from '../security/index.js';
import type { Log } from '../telemetry/index.js';

const CONNECT_TIMEOUT_MS = 3000;
const FAILURES_IN_A_ROW = 3;
const SUSPECT_MS = 5000;
/** Whether a failed request may have arrived is judged by its connection, which HTTP/2 would share. */
const HTTP_1_ONLY = { allowH2: false };

export interface Place {
  settings: NodeSettings;
  doors: Doors;
  clock: Clock;
  log: Log;
}

/** One address that requests go to, of a backend or a neighbour, and what they have shown of its health. */
export class Upstream {
  readonly pool: Pool;
  readonly basePath: string;
  private failureCount = 0;
  private suspectUntilMs = 0;

  constructor(
    /** What a caller is told of it. Never its address. */
    readonly name: string,
    readonly url: URL,
    callee: Callee,
    private readonly place: Place,
  ) {
    this.basePath = withoutEndSlash(url.pathname);
    // An exchange keeps its own deadline.
    const timeouts = { headersTimeout: 0, bodyTimeout: 0 };
    // A resumed session shows no chain, so there would be nothing to judge after a reload.
    const dial = buildConnector({
      ...clientTlsOptions(place.settings, callee),
      timeout: CONNECT_TIMEOUT_MS,
      maxCachedSessions: 0,
      ...HTTP_1_ONLY,
    });
    const connect: buildConnector.connector = (options, done) =>
      dial(options, (...result) => {
        done(...result);
        if (result[1] instanceof TLSSocket && !result[1].destroyed) place.doors.watch(result[1], callee);
      });
    this.pool = new Pool(url.origin, { connect, ...timeouts, ...HTTP_1_ONLY });
  }

  /** A suspect is used only when there is nothing else. */
  get isSuspect(): boolean {
    return this.failureCount >= FAILURES_IN_A_ROW && this.place.clock.elapsed() < this.suspectUntilMs;
  }

  answered(): void {
    this.failureCount = 0;
  }

  unreachable(cause: string): void {
    this.failed(cause, FAILURES_IN_A_ROW);
  }

  failed(cause: string, weight = 1): void {
    const { isSuspect: wasSuspect, place } = this;
    this.failureCount += weight;
    this.suspectUntilMs = place.clock.elapsed() + SUSPECT_MS;
    if (this.isSuspect && !wasSuspect) place.log.warn({ url: this.url.href, cause }, 'HTTP upstream is failing');
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
