import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Broker, Client } from '../broker/index.js';
import type { Identity } from '../security/index.js';
import { Condition, Refusal } from '../swim/index.js';
import { Account } from './account.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set for the messaging routes, before their handlers run. */
    call: Call;
  }
}

const MAX_COMMIT_WAIT_MS = 30_000;

export type CallerOf = (request: FastifyRequest) => Identity | Promise<Identity>;

/** One request of a known caller, from its headers until its answer has been sent or its connection is lost. */
export class Call {
  /** Why it must not wait for anything more. */
  interruption: Refusal | undefined;
  private onInterruption: (() => void) | undefined;
  private endings: ((isAnswered: boolean) => void)[] | undefined = [];

  constructor(
    readonly broker: Broker,
    readonly client: Client,
    readonly account: Account,
    readonly reply: FastifyReply,
    /** Throws if a reload has taken the caller's login away since the request came. */
    readonly confirm: () => Promise<void>,
  ) {}

  /** Resolves with true once `begin` calls back, or with false at the time limit or an interruption. */
  async wait(maxMs: number, begin: (done: () => void) => void): Promise<boolean> {
    if (this.interruption) return false;
    const { promise: outcome, resolve } = Promise.withResolvers<boolean>();
    this.onInterruption = () => resolve(false);
    const timer = this.broker.context.clock.after(maxMs, this.onInterruption);
    try {
      begin(() => resolve(true));
      return await outcome;
    } finally {
      timer.cancel();
    }
  }

  /** Resolves once all that the request has changed is durable. */
  async stored(): Promise<void> {
    const { journal, settings } = this.broker.context;
    const { committer } = journal;
    if (!committer.failure && (await this.wait(MAX_COMMIT_WAIT_MS, (done) => committer.afterCommit(done)))) return;
    throw new Refusal(Condition.resourceLimit, `${settings.id} has made the change, but has not yet stored it`);
  }

  whenEnded(action: (isAnswered: boolean) => void): void {
    if (this.endings) this.endings.push(action);
    else action(false);
  }

  interrupt(refusal: Refusal): void {
    this.interruption ??= refusal;
    this.onInterruption?.();
  }

  end(isAnswered: boolean): void {
    const { endings = [] } = this;
    this.endings = undefined;
    if (!isAnswered) this.interrupt(new Refusal(Condition.resourceLimit, 'the caller has gone'));
    for (const action of endings) action(isAnswered);
  }
}

/** The requests in progress. */
export class Calls {
  private readonly accounts = new Map<string, Account>();
  private readonly all = new Set<Call>();
  private stopping: Refusal | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly callerOf: CallerOf,
  ) {}

  async open(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const { broker, callerOf, accounts } = this;
    const { settings } = broker.context;
    const { name, kind, roles } = await callerOf(request);
    const { socket } = request.raw;
    if (kind === 'neighbour') throw new Refusal(Condition.unauthorized, `${name} is a node, not a participant`);
    if (this.stopping) throw this.stopping;
    if (socket.destroyed) throw new Refusal(Condition.resourceLimit, 'the caller has gone');

    const account = accounts.getOrInsertComputed(name, () => new Account(name));
    account.openRequest();
    const call = new Call(broker, { name, kind, roles }, account, reply, async () => {
      if (broker.context.settings !== settings) await callerOf(request);
    });
    this.all.add(call);
    call.whenEnded(() => {
      this.all.delete(call);
      account.closeRequest();
    });
    reply.raw.once('close', () => call.end(reply.raw.writableFinished && !socket.errored));
    request.call = call;
  }

  /** Whoever waits is answered now, on a connection that then closes. */
  stop(): void {
    this.stopping = new Refusal(Condition.resourceLimit, `${this.broker.context.settings.id} is stopping`);
    for (const call of this.all) {
      call.reply.header('connection', 'close');
      call.interrupt(this.stopping);
    }
  }
}
