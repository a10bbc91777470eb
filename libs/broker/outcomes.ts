import { type Copy, slotOf } from '../journal/index.js';
import { type Envelope, idOf } from '../message/index.js';
import type { Destination } from '../routing/index.js';
import { type Failure, stateOf } from '../swim/index.js';
import { type Context, countOne } from './context.js';
import { deliveryKey } from './duplicates.js';
import { composeReport, type Reportable, recipientOf, reportableOf } from './reports.js';

/** When a whole backlog fails at once, this many copies are dealt with in each commit. */
const COPIES_PER_COMMIT = 2000;
/**
 * Once dead letters take this share of the store, a publication that nobody read in time is reported and counted but
 * not kept. Otherwise one abandoned subscription would fill the store, and stop everybody.
 */
const UNREAD_STORE_SHARE = 1 / 8;
const MAX_LOGGED_PER_SECOND = 20;

/** Ends copies: removes them or makes them dead letters, and tells their senders in the same commit. */
export class Outcomes {
  /** Copies whose report needs their envelope, which may be on disk. */
  private backlog: { copy: Copy; outcome: Failure }[] = [];
  private next = 0;
  private isWorking = false;
  private logged = { second: 0, count: 0 };
  /** A purge drops a million copies in a row, and the trace would hash a new string for each. */
  private lastDrop = { cause: '', outcome: '' };

  constructor(
    private readonly context: Context,
    private readonly broker: {
      submitOwn(envelope: Envelope): void;
      queueDeadLetter(copy: Copy): void;
      deadLetterBytes(): number;
      loseRetained(destination: Destination & { kind: 'retained' }): void;
    },
  ) {}

  /** `via` is the neighbour that took it. `isTied` keeps the removal in one commit with the rest of a transaction. */
  delivered(copy: Copy, via: string, report: Reportable | undefined, isTied: boolean): void {
    this.context.counts.delivered++;
    if (via) countOne(this.context.counts.sent, via);
    this.trace(copy, via ? 'forwarded' : 'delivered', via);
    if (report) this.report(report, copy, 'delivered');
    this.context.journal.copies.remove(copy, isTied || report !== undefined);
  }

  fail(copy: Copy, failure: Failure): void {
    const destination = this.context.journal.copies.destination(copy);
    if (destination.kind === 'retained') this.broker.loseRetained(destination);
    // A live subscriber asked only for what it can take as it comes; one that stalls must not fill the store.
    const isOwed = destination.kind === 'subscription' ? destination.isDurable : destination.kind !== 'retained';
    if (failure === 'expired' && !isOwed) this.drop(copy, failure);
    else this.enlist(copy, failure);
  }

  drop(copy: Copy, cause: string): void {
    countOne(this.context.counts.dropped, cause);
    if (cause !== this.lastDrop.cause) this.lastDrop = { cause, outcome: `dropped: ${cause}` };
    this.trace(copy, this.lastDrop.outcome);
    this.context.journal.copies.remove(copy);
  }

  /** Calls back once every failure so far is stored. */
  whenDone(action: () => void): void {
    this.context.journal.committer.afterCommit(this.isWorking ? () => this.whenDone(action) : action);
  }

  private enlist(copy: Copy, outcome: Failure): void {
    this.backlog.push({ copy, outcome });
    if (this.isWorking) return;
    this.isWorking = true;
    this.context.clock.soon(() => this.work());
  }

  private work(): void {
    const { copies, committer } = this.context.journal;
    for (const end = this.next + COPIES_PER_COMMIT; this.next < this.backlog.length; this.next++) {
      if (this.next === end) return committer.afterCommit(() => this.work());
      const { copy, outcome } = this.backlog[this.next]!;
      const envelope = copies.envelope(copy);
      if (!envelope) return committer.afterCommit(() => copies.fetch(copy, () => this.work()));
      this.conclude(copy, envelope, envelope.damaged ? 'damaged' : outcome);
    }
    this.backlog = [];
    this.next = 0;
    this.isWorking = false;
  }

  private conclude(copy: Copy, envelope: Envelope, outcome: Failure): void {
    const { journal, counts } = this.context;
    const destination = journal.copies.destination(copy);
    const { source = '' } = envelope;
    // To MQTT, expiry is a message's normal end, and its publisher has no way to read a report.
    if (outcome === 'expired' && envelope.mqttQos !== undefined) return this.drop(copy, outcome);
    this.report(reportableOf(envelope), copy, outcome);
    const isUnread = destination.kind !== 'mailbox' && (outcome === 'expired' || outcome === 'queue-full');
    if (isUnread && this.broker.deadLetterBytes() > this.context.settings.limits.maxStoreBytes * UNREAD_STORE_SHARE) {
      return this.drop(copy, outcome);
    }
    this.trace(copy, outcome);
    journal.copies.touch(copy).setState(slotOf(copy), stateOf(outcome));
    // The sender may try again, and that must not be taken for a duplicate.
    if (envelope.damaged) journal.marks.forgetAll();
    else if (destination.kind === 'mailbox' && !destination.journey.isLoop) {
      journal.marks.forget(source, deliveryKey(envelope, destination.to));
    }
    countOne(counts.deadLetters, outcome);
    this.logDeadLetter(envelope, destination, outcome);
    this.broker.queueDeadLetter(copy);
  }

  private report(about: Reportable, copy: Copy, outcome: Failure | 'delivered'): void {
    const report = composeReport(this.context, about, this.context.journal.copies.destination(copy), outcome);
    if (report) this.broker.submitOwn(report);
  }

  private trace(copy: Copy, outcome: string, via = ''): void {
    const { journal, clock } = this.context;
    journal.trace.ended({ at: clock.now(), copy, outcome, to: journal.copies.destination(copy).to, via });
  }

  /** The dead letter itself is the record, so a flood of them need not flood the log. */
  private logDeadLetter(envelope: Envelope, destination: Destination, reason: Failure): void {
    const { clock, log } = this.context;
    const second = Math.floor(clock.elapsed() / 1000);
    if (second !== this.logged.second) this.logged = { second, count: 0 };
    if (++this.logged.count > MAX_LOGGED_PER_SECOND) return;
    const messageId = (idOf(envelope, 'message-id') ?? '').toString('hex').slice(0, 200);
    const fields = { reason, messageId, source: envelope.source, recipient: recipientOf(destination) };
    if (reason === 'damaged') log.error(fields, 'a stored message is damaged, and is now a dead letter');
    else log.warn(fields, 'dead letter');
  }
}
