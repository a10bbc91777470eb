import type { Clock } from '../clock/index.js';
import type { ConnectionHandler, ConnectionOptions, Transport } from './contract.js';
import { Output } from './output.js';
import { Scheduler } from './scheduler.js';

interface Flushable {
  flush(): void;
}

/** What the sessions and links of one connection share, and the tick in which their output leaves. */
export class Wire {
  readonly output: Output;
  readonly scheduler: Scheduler;

  // Totals over all sessions.
  linkCount = 0;
  peerHandleCount = 0;
  partialBytes = 0;
  framesAcknowledged = 0;
  /** Frames that were unacknowledged when their session ended. */
  framesAbandoned = 0;

  private isTickDue = false;
  private sessionsDue: Flushable[] = [];
  private readonly runTick: () => void;

  constructor(
    transport: Transport,
    readonly clock: Clock,
    readonly options: ConnectionOptions,
    readonly handler: ConnectionHandler,
    host: { guard(action: () => void): void; written(): void },
  ) {
    const pending = () => this.requestTick();
    const tick = () => this.tick();
    this.output = new Output(transport, { pending, written: host.written });
    this.scheduler = new Scheduler(this.output, pending);
    this.runTick = () => host.guard(tick);
  }

  flushSoon(session: Flushable): void {
    this.sessionsDue.push(session);
    this.requestTick();
  }

  private requestTick(): void {
    if (this.isTickDue) return;
    this.isTickDue = true;
    this.clock.soon(this.runTick);
  }

  private tick(): void {
    const { output, scheduler } = this;
    // Outcomes and acknowledgements go ahead of the transfers of this round, and what it adds goes in the same write.
    this.flushSessions();
    scheduler.runRound();
    this.flushSessions();
    scheduler.pacer?.endTick();
    output.write();
    this.isTickDue = false;
    if (output.isFull || scheduler.isRoundDue || this.sessionsDue.length > 0) this.requestTick();
  }

  private flushSessions(): void {
    const sessions = this.sessionsDue;
    if (sessions.length === 0) return;
    this.sessionsDue = [];
    for (const session of sessions) session.flush();
  }
}
