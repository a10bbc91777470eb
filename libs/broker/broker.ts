import { pack, Unpacker } from '../body/index.js';
import type { NeighbourSettings, NodeSettings } from '../config/index.js';
import { type Arrival, type Copy, slotOf } from '../journal/index.js';
import { DEFAULT_PRIORITY, type Envelope, readEnvelope } from '../message/index.js';
import type { Router } from '../routing/index.js';
import { type Levels, Refusal, stamper } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import { admitSubmission, type Inlet, openInlet } from './admit.js';
import { admitForeign } from './admit-foreign.js';
import { admitForwarded } from './admit-forwarded.js';
import { Allowances } from './allowances.js';
import { Bindings } from './bindings.js';
import { type Answer, Commits } from './commit.js';
import { Contention } from './contention.js';
import { type Client, type Context, Counts, countOne } from './context.js';
import { DeadLetters } from './dead-letters.js';
import { Consumer, type ConsumerOptions, type DeliveryParts, type Outlet } from './deliver.js';
import { withoutDuplicates } from './duplicates.js';
import { Outcomes } from './outcomes.js';
import { Queues } from './queues.js';
import { Retained } from './retained.js';
import { Routes } from './route.js';
import { Sources } from './sources.js';
import { Subscriptions } from './subscriptions.js';

/** The one way through a node: admit, route, commit, accept, deliver, settle. */
export class Broker {
  readonly context: Context;
  readonly allowances: Allowances;
  readonly commits: Commits;
  readonly queues: Queues;
  readonly bindings: Bindings;
  readonly subscriptions: Subscriptions;
  readonly sources: Sources;
  readonly deadLetters: DeadLetters;
  readonly retained: Retained;
  readonly routes: Routes;
  private readonly contention: Contention;
  private readonly parts: DeliveryParts;

  /** The journal is loaded, and the router has what the node knew when it stopped, so its backlog is queued at once. */
  constructor(given: Omit<Context, 'counts' | 'stampIn' | 'stampOut'>) {
    const { id } = given.settings;
    const context = { ...given, counts: new Counts(), stampIn: stamper(id, 'IN'), stampOut: stamper(id, 'OUT') };
    this.context = context;
    const outcomes = new Outcomes(context, {
      submitOwn: (envelope) => this.take(envelope, undefined, undefined),
      loseRetained: (destination) => this.retained.lose(destination),
      deadLetterBytes: () => this.queues.deadLetters.bytes,
      queueDeadLetter: (copy) => {
        this.queues.place(copy);
        this.queues.flushSoon();
      },
    });
    this.queues = new Queues(context, {
      fail: (copy, failure) => outcomes.fail(copy, failure),
      drop: (copy, cause) => outcomes.drop(copy, cause),
      retained: () => this.retained,
      overflow: (queue) => this.subscriptions.overflow(queue),
    });
    this.routes = new Routes(context);
    this.allowances = new Allowances(context);
    this.contention = new Contention(context.clock);
    this.commits = new Commits(context, this.queues, this.contention);
    this.bindings = new Bindings(context);
    this.subscriptions = new Subscriptions(context, this.queues, this.bindings);
    this.parts = { context, queues: this.queues, outcomes, unpacker: new Unpacker() };
    this.deadLetters = new DeadLetters(this.parts);
    this.retained = new Retained(context, this.queues.retainedValues, this);
    this.sources = new Sources(this.parts, this.subscriptions, this.retained);
    this.queueBacklog();
  }

  /** Throws a Refusal if the client may not send there. */
  openInlet(sender: Client, address: string | Levels | undefined): Inlet {
    return openInlet(this.context.settings, sender, address);
  }

  /** Takes a participant's message. */
  submit(sender: Client, inlet: Inlet, bytes: Buffer, answer: Answer): void {
    try {
      this.take(this.admit(sender, inlet, bytes), undefined, answer, sender.session);
    } catch (error) {
      this.refuse(sender.name, error, answer);
    }
  }

  /** Checks a participant's message, and throws a Refusal if it will not do. */
  admit(sender: Client, inlet: Inlet, bytes: Buffer): Envelope {
    this.commits.checkRoom(false);
    if (sender.kind !== 'node') {
      this.contention.count(sender.name, bytes.length);
      this.allowances.spend(sender.name, sender.isPaced);
    }
    const envelope = readEnvelope(bytes, 'participant');
    admitSubmission(this.context, sender, inlet, envelope);
    return envelope;
  }

  /**
   * Stores admitted messages, and whatever `alongside` changes, in one commit. It throws a Refusal before it has
   * changed anything; after that the commit is tried until it holds, and then `done` is called.
   */
  transact(sender: Client, envelopes: readonly Envelope[], alongside: () => void, done: () => void): void {
    if (envelopes.length > 0) this.commits.checkRoom(false);
    // Routing may refuse too, so it is tried first.
    for (const envelope of envelopes) this.routes.of(envelope, undefined);
    this.context.journal.marks.keeping(() => {
      for (const envelope of envelopes) this.take(envelope, undefined, undefined, sender.session);
    });
    this.context.counts.accepted += envelopes.length;
    alongside();
    this.context.journal.committer.afterCommit(done);
  }

  /** Takes a neighbour's copy. Another vendor's broker has no annotations of ours, so `topicOf` says what is a publication. */
  forward(
    from: NeighbourSettings,
    bytes: Buffer,
    answer: Answer,
    topicOf?: (envelope: Envelope) => string | undefined,
  ): void {
    try {
      this.commits.checkRoom(true);
      const envelope = readEnvelope(bytes, from.foreign ? 'participant' : 'node');
      if (from.foreign) admitForeign(this.context, from, envelope, topicOf?.(envelope));
      admitForwarded(this.context, from, envelope);
      this.take(envelope, from, answer);
    } catch (error) {
      this.refuse(from.id, error, answer);
    }
  }

  /** Counts and audits a message that was not taken. The log names its sender. */
  noteRefusal(log: Log, cause: string): void {
    this.context.counts.refused++;
    log.warn({ audit: true, cause }, 'message refused');
  }

  /** A consumer of the copies whose next hop is this neighbour. */
  openLane(neighbour: NeighbourSettings, outlet: Outlet, options: Pick<ConsumerOptions, 'lane' | 'isSplit'>): Consumer {
    return new Consumer(this.parts, this.queues.open('neighbour', neighbour.id), outlet, { ...options, neighbour });
  }

  /** With `haveWaysChanged` false only interest differs, and backlogs stay where they are. */
  useRouter(router: Router, haveWaysChanged: boolean): void {
    this.context.router = router;
    this.routes.forget();
    if (haveWaysChanged) this.queues.reroute(['neighbour', 'waiting', 'unrouted']);
  }

  reconfigure(settings: NodeSettings, router: Router): void {
    const { context } = this;
    context.settings = settings;
    context.journal.trace.maxBytes = settings.limits.maxTraceBytes;
    context.journal.marks.maxMarks = settings.limits.maxDuplicateMarks;
    this.useRouter(router, true);
    this.queues.reroute(['mailbox', 'reports']);
    this.subscriptions.applyGrants();
    // A commit is also when a new limit on the store is noticed.
    context.journal.committer.now();
  }

  /** Writes what has been settled. Consumers are to be closed first. */
  async close(): Promise<void> {
    this.queues.stop();
    await this.context.journal.close();
  }

  private take(
    envelope: Envelope,
    from: NeighbourSettings | undefined,
    answer: Answer | undefined,
    session?: string,
  ): void {
    const { clock, counts, stampIn } = this.context;
    const route = this.routes.of(envelope, from);
    const { publication, dropped } = route;
    const { duplicates } = counts;
    const retained =
      publication && envelope.isRetained ? this.retained.receive(envelope, publication.topic) : undefined;
    const takers =
      publication && (!retained || retained.isNews)
        ? this.bindings.match(envelope, publication.topic, publication.recipients, session)
        : [];
    const destinations = withoutDuplicates(this.context, envelope, route, takers, from);
    let onwardCount = 0;
    for (const each of route.onward) if (destinations[onwardCount] === each) onwardCount++;
    if (retained) destinations.splice(onwardCount, 0, retained.row);
    if (from) countOne(counts.received, from.id);
    if (dropped) countOne(counts.dropped, dropped);
    if (!from && route.onward.length > 0) pack(envelope);

    const now = clock.now();
    envelope.stamps = stampIn(envelope.stamps, now);
    const { ttlMs = Infinity, absoluteExpiry = Infinity, priority = DEFAULT_PRIORITY } = envelope;
    const terms = { arrivedAt: now, expiresAt: Math.min(now + ttlMs, absoluteExpiry), priority };
    const first = this.commits.add(envelope, destinations, terms, answer, from && !from.foreign ? onwardCount : 0);
    const note = counts.duplicates > duplicates ? 'duplicate' : dropped;
    this.trace(envelope, from?.id ?? '', now, first, destinations.length, note);
  }

  private trace(envelope: Envelope, from: string, at: number, first: Copy, count: number, note: Arrival['note']): void {
    const { idKey = '', gufi, source = '', topic = '' } = envelope;
    // A message that is sent straight to a queue has no list until it leaves this node.
    const recipientList = envelope.recipientList ?? (topic ? '' : (envelope.destinations ?? ''));
    this.context.journal.trace.arrived({ at, first, count, idKey, gufi, source, from, topic, recipientList, note });
  }

  private queueBacklog(): void {
    const { queues, subscriptions } = this;
    const { outcomes } = this.parts;
    const { copies } = this.context.journal;
    copies.forEachStored((copy) => {
      // Whether it was delivered before the stop is not stored, and first-acquirer must never be wrongly true.
      copies.batchOf(copy).markSent(slotOf(copy));
      const { kind, to } = copies.destination(copy);
      const isOrphan = kind === 'subscription' && subscriptions.damaged.has(to.split('.').at(-1)!);
      if (isOrphan && !queues.placeOf(copy)) outcomes.fail(copy, 'damaged');
      else queues.place(copy);
    });
    if (subscriptions.damaged.size > 0) outcomes.whenDone(() => subscriptions.forgetDamaged());
  }

  private refuse(client: string, error: unknown, answer: Answer): void {
    if (!(error instanceof Refusal)) throw error;
    this.noteRefusal(this.context.log.child({ client }), error.message);
    answer(error);
  }
}
