import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from './connection.js';
import { EmsError } from './errors.js';
import type { ClientOptions, Login } from './login.js';
import type { Session } from './session.js';

const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 2000;
/** A connection that ends sooner counts as a failed try, so that the pauses go on growing. */
const STEADY_MS = 5000;
/** An Edge may refuse a good login while it reloads, so one that has worked is tried this often. */
const MAX_REFUSED_ROUNDS = 3;

/** What lives longer than a connection. */
export interface Resumable {
  resume(session: Session): void;
  suspend(): void;
  end(error: EmsError): void;
}

/** Keeps one connection up, to whichever Edge answers. */
export class Dialler {
  readonly firstConnected: Promise<void>;
  private readonly users = new Set<Resumable>();
  private readonly stop = new AbortController();
  private connection: Connection | undefined;
  private session: Session | undefined;
  private learnedUrls: URL[] = [];
  /** Why each Edge was last out of reach. */
  private readonly problems = new Map<string, string>();
  private failure: EmsError | undefined;

  constructor(
    private readonly login: Login,
    private readonly onConnection: ClientOptions['onConnection'],
  ) {
    this.firstConnected = new Promise((resolve, reject) => {
      this.add({ resume: () => resolve(), suspend: () => {}, end: reject });
    });
    void this.keepConnected();
  }

  /** Throws if the client has ended. */
  add(user: Resumable): void {
    this.checkOpen();
    this.users.add(user);
    if (this.session) user.resume(this.session);
  }

  remove(user: Resumable): void {
    this.users.delete(user);
  }

  checkOpen(): void {
    if (this.failure) throw this.failure;
  }

  /** The error for something that the Edge has not done in time. */
  lateness(what: string, messageId?: string): EmsError {
    if (this.session) return new EmsError('timeout', `The Edge did not ${what} in time`, { messageId });
    const tried = this.urls.map(({ host }) => `${host}: ${this.problems.get(host) ?? 'no answer yet'}`);
    return new EmsError('unreachable', `No Edge could be reached (${tried.join('; ')})`, { messageId });
  }

  async close(failure = new EmsError('closed', 'The client has been closed')): Promise<void> {
    this.failure ??= failure;
    for (const user of [...this.users]) user.end(this.failure);
    this.users.clear();
    this.stop.abort();
    await this.connection?.close();
  }

  private get urls(): URL[] {
    return [...new Map([...this.login.urls, ...this.learnedUrls].map((url) => [url.href, url])).values()];
  }

  private async keepConnected(): Promise<void> {
    let pauseMs = FIRST_PAUSE_MS;
    let refusalCount = 0;
    let allowedRounds = 1;
    for (let turn = 0; !this.failure; turn++) {
      const url = this.urls[turn % this.urls.length]!;
      const startedAt = performance.now();
      this.connection = new Connection(url, this.login);
      const wasUp = await this.connection.opened;
      if (wasUp && !this.failure) this.begin(this.connection);
      const error = await this.connection.ended;
      if (this.failure) return;
      // When all the addresses of a name fail, Node's error has a code and no message.
      this.problems.set(url.host, error.message || String((error as NodeJS.ErrnoException).code));
      if (wasUp) {
        this.lose(url, error);
        allowedRounds = MAX_REFUSED_ROUNDS;
        if (performance.now() - startedAt > STEADY_MS) pauseMs = FIRST_PAUSE_MS;
      }
      // A connection ends with an EmsError only if TLS or the login was refused.
      if (!(error instanceof EmsError)) refusalCount = 0;
      else if (++refusalCount >= allowedRounds * this.urls.length) return this.close(error);
      const isRoundOver = (turn + 1) % this.urls.length === 0;
      if (!isRoundOver) continue;
      // Of a random length, so that an Edge's clients do not all come back in one instant.
      await sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal: this.stop.signal }).catch(() => {});
      pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
    }
  }

  private begin({ url, session, failoverUrls }: Connection): void {
    this.session = session;
    this.learnedUrls = failoverUrls;
    this.problems.clear();
    for (const user of [...this.users]) user.resume(session);
    this.tell({ url: url.href, isUp: true });
  }

  private lose(url: URL, error: Error): void {
    this.session = undefined;
    for (const user of [...this.users]) user.suspend();
    this.tell({ url: url.href, isUp: false, error });
  }

  /** In a task of its own, so that a listener that throws does not end the dialling. */
  private tell(change: { url: string; isUp: boolean; error?: Error }): void {
    queueMicrotask(() => this.onConnection?.(change));
  }
}
