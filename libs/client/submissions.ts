import type rhea from 'rhea';
import { Condition } from '../swim/index.js';
import { encode } from './codec.js';
import type { Dialler, Resumable } from './dialler.js';
import { type AmqpError, EmsError, invalid, refusal } from './errors.js';
import type { Prepared } from './outgoing.js';
import { checkPatience, type Patience, whenImpatient } from './patience.js';
import type { Session } from './session.js';

const MAX_WAITING_MESSAGES = 100_000;
/** What is handed to rhea and not yet settled. One message may pass the limit on bytes. */
const MAX_UNSETTLED_MESSAGES = 1024;
const MAX_UNSETTLED_BYTES = 16 << 20;

interface Submission {
  readonly message: Prepared;
  readonly madeAt: number;
  wasTransmitted: boolean;
  isConcluded: boolean;
  conclude(error?: unknown): void;
}

/** The parts of rhea 3.0 that its typings leave out. */
type Sender = rhea.Sender & { credit: number; delivery_count: number };
type RemoteState = { constructor: { composite_type?: string }; error?: AmqpError } | undefined;

/** Holds each message until an Edge has settled it, and sends it again, in order, on each new connection. */
export class Submissions implements Resumable {
  private waiting = new Set<Submission>();
  private readonly unsettled = new Map<rhea.Delivery, { submission: Submission; byteCount: number }>();
  private unsettledBytes = 0;
  private session: Session | undefined;
  private sender: Sender | undefined;
  private handedCount = 0;
  private isScheduled = false;

  constructor(private readonly dialler: Dialler) {
    dialler.add(this);
  }

  submit(message: Prepared, patience: Patience): Promise<void> {
    return new Promise((resolve, reject) => {
      this.dialler.checkOpen();
      checkPatience(patience);
      if (this.waiting.size >= MAX_WAITING_MESSAGES) {
        invalid(`${MAX_WAITING_MESSAGES} messages are waiting for the Edge; await some before sending more`);
      }
      const submission: Submission = {
        message,
        madeAt: performance.now(),
        wasTransmitted: false,
        isConcluded: false,
        conclude: (error) => {
          submission.isConcluded = true;
          this.waiting.delete(submission);
          cancel();
          if (error === undefined) resolve();
          else reject(error);
        },
      };
      const { signal } = patience;
      const cancel = whenImpatient(patience, () =>
        submission.conclude(signal?.aborted ? signal.reason : this.lateness(submission)),
      );
      this.waiting.add(submission);
      this.transmitSoon();
    });
  }

  resume(session: Session): void {
    this.session = session;
    this.transmitSoon();
  }

  suspend(): void {
    this.session = undefined;
    this.takeBack();
  }

  end({ code, message, condition }: EmsError): void {
    this.takeBack();
    for (const each of this.waiting)
      each.conclude(new EmsError(code, message, { condition, messageId: idInDoubt(each) }));
  }

  private takeBack(): void {
    const open = [...this.unsettled.values()].map(({ submission }) => submission).filter((each) => !each.isConcluded);
    this.waiting = new Set([...open, ...this.waiting]);
    this.unsettled.clear();
    this.unsettledBytes = 0;
    this.sender = undefined;
  }

  private lateness(submission: Submission): EmsError {
    return this.dialler.lateness('accept the message', idInDoubt(submission));
  }

  private transmitSoon(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    queueMicrotask(() => {
      this.isScheduled = false;
      if (this.session && this.waiting.size > 0) this.transmit(this.session);
    });
  }

  private transmit(session: Session): void {
    this.sender ??= this.openSender(session);
    const { sender } = this;
    session.gatherWrites();
    for (const submission of this.waiting) {
      // rhea takes a message off the credit only when it writes it, so `sendable` alone overshoots.
      const hasCredit = sender.sendable() && this.handedCount < sender.delivery_count + sender.credit;
      const hasRoom = this.unsettled.size < MAX_UNSETTLED_MESSAGES && this.unsettledBytes < MAX_UNSETTLED_BYTES;
      if (!hasCredit || !hasRoom) return;
      try {
        const bytes = this.bytesToSend(submission, sender.max_message_size);
        this.unsettled.set(sender.send(bytes, undefined, 0), { submission, byteCount: bytes.length });
        this.unsettledBytes += bytes.length;
        this.handedCount++;
        submission.wasTransmitted = true;
        this.waiting.delete(submission);
      } catch (error) {
        submission.conclude(error);
      }
    }
  }

  private bytesToSend(submission: Submission, maxBytes: number | undefined): Buffer {
    const { message, madeAt } = submission;
    // Time that is spent here is part of the message's life.
    const ttlMs = message.ttlMs && Math.ceil(message.ttlMs - (performance.now() - madeAt));
    if (ttlMs !== undefined && ttlMs <= 0) throw this.dialler.lateness('take the message', idInDoubt(submission));
    const bytes = encode(message, ttlMs);
    if (!maxBytes || bytes.length <= maxBytes) return bytes;
    // The Edge would end the link, and with it the messages that follow.
    const description = `it has ${bytes.length} bytes; the limit is ${maxBytes}`;
    throw refusal('the message', { condition: Condition.tooLarge, description });
  }

  private openSender(session: Session): Sender {
    const sender = session.openSender() as Sender;
    this.handedCount = 0;
    sender.on('sendable', () => this.transmitSoon());
    sender.on('settled', ({ delivery }: rhea.EventContext) => this.settled(delivery!));
    sender.on('sender_close', () => {
      // rhea would keep the link's unsettled deliveries for ever, and send nothing once its ring was full behind them.
      if (this.unsettled.size > 0) session.abandon();
      this.end(refusal('to take messages', sender.error as AmqpError | undefined));
    });
    return sender;
  }

  private settled(delivery: rhea.Delivery): void {
    const entry = this.unsettled.get(delivery);
    if (!entry) return;
    this.unsettled.delete(delivery);
    this.unsettledBytes -= entry.byteCount;
    const state = delivery.remote_state as RemoteState;
    const isAccepted = state?.constructor.composite_type === 'accepted';
    entry.submission.conclude(isAccepted ? undefined : refusal('the message', state?.error));
    this.transmitSoon();
  }
}

/** The id of a message that the Edge may have. */
function idInDoubt({ wasTransmitted, message }: Submission): string | undefined {
  return wasTransmitted ? message.id : undefined;
}
