import type { AmqpError, Receiver, Sender } from '../../amqp/index.js';
import { amqpErrorOf, type Inflow } from '../../amqp-flows/index.js';
import type { Timer } from '../../clock/index.js';
import type { ForeignSettings } from '../../config/index.js';
import { type Envelope, HOP_ALLOWANCE_BYTES } from '../../message/index.js';
import { Condition, canonicalName, parseMailbox, parseTopic, Refusal } from '../../swim/index.js';
import { IDLE_TIMEOUT_MS, Link, type LinkOptions } from '../link.js';
import type { Progress } from '../stall-watch.js';
import { topicOf } from './addresses.js';
import { Handover, type Parcel, type Way } from './handover.js';
import { Targets } from './targets.js';

const MAX_FRAME_BYTES = 131_072;
/** A message past the limit is read and then rejected. Refused unread, it would stay at the head of the broker's queue. */
const MIN_READABLE_BYTES = 64 << 20;
const REATTACH_MS = 1000;
const COMPLAINT_GAP_MS = 1000;

type TopicOf = (envelope: Envelope) => string;

/** A connection to another vendor's broker. If we dial, we attach the links; if it dials, it does. */
export class ForeignLink extends Link {
  /** Senders are attached only when there is something to send, so there is no credit to wait for. */
  override hasCredit = true;
  private readonly settings: ForeignSettings = this.neighbour.foreign!;
  private readonly handovers = new Set<Handover>();
  private targets: Targets | undefined;
  private readonly reattaches = new Map<string, Timer>();
  private readonly complainedAt = new Map<string, number>();
  private isClosed = false;

  options(): LinkOptions {
    const { maxMessageBytes } = this.broker.context.settings.limits;
    return {
      properties: { product: 'swim-ems' },
      idleTimeoutMs: IDLE_TIMEOUT_MS,
      maxFrameBytes: MAX_FRAME_BYTES,
      maxMessageBytes: Math.max(maxMessageBytes + HOP_ALLOWANCE_BYTES, MIN_READABLE_BYTES),
      paced: false,
    };
  }

  /** Not before, since an uplink that stands by must not read either (§2.4.5). */
  carry(): void {
    if (!this.isDialled || this.targets) return;
    const { settings } = this;
    const targets = new Targets(this.connection, this.broker.context.clock, settings, this.complain.bind(this));
    this.targets = targets;
    targets.handover = this.handOver(targets);
    for (const address of settings.receive) this.pull(address);
    for (const address of settings.subscribe) this.pull(address, (envelope) => topicOf(settings, address, envelope));
    targets.handover.wake();
  }

  receiverRequested(link: Receiver): void {
    const address = link.target?.address ?? '';
    try {
      const inflow = this.inflow(link, address, this.topicAt(address));
      link.accept(inflow);
      inflow.grantCredit();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      link.refuse(amqpErrorOf(error));
    }
  }

  senderRequested(link: Sender<Parcel>): void {
    const { id } = this.neighbour;
    if (canonicalName(link.source?.address ?? '') !== `${id}.OUT`) {
      return link.refuse({ condition: Condition.notFound, description: `${id} reads from ${id}.OUT` });
    }
    if (link.source?.filters.length || link.source?.distributionMode === 'copy') {
      return link.refuse({
        condition: Condition.notImplemented,
        description: `${id}.OUT cannot be filtered or browsed`,
      });
    }
    const handover: Handover = this.handOver({
      get isReady() {
        return link.sendable;
      },
      get isHalfWritten() {
        return link.isHalfWritten;
      },
      isSplit: false,
      put: (parcel) => handover.transfer(link, parcel),
      idle: () => link.idle(),
      end: (refusal) => link.close(amqpErrorOf(refusal)),
    });
    link.accept({
      sendable: () => handover.wake(),
      settled: (parcel, outcome) => handover.answered(parcel, outcome),
      closed: () => {
        this.handovers.delete(handover);
        handover.close();
      },
    });
  }

  override windDown(description: string): void {
    super.windDown(description);
    for (const { rests } of this.handovers) rests.release();
  }

  override closed(error?: AmqpError): void {
    this.isClosed = true;
    for (const timer of this.reattaches.values()) timer.cancel();
    this.targets?.close();
    for (const handover of this.handovers) handover.close();
    super.closed(error);
  }

  private handOver(way: Way): Handover {
    const handover = new Handover(this.broker, this.neighbour, this.settings.retryPause, this.flows, way);
    this.handovers.add(handover);
    if (!this.watch) this.watchProgress(() => this.progress());
    return handover;
  }

  private progress(): Progress {
    const busy = this.handovers.values().find(({ progress }) => progress.oldest !== undefined);
    return busy?.progress ?? { oldest: undefined, settledCount: 0, isHalfWritten: false };
  }

  /** A source that is missing or lost is tried again, and stops neither the other sources nor the sending. */
  private pull(address: string, topicOf?: TopicOf): void {
    const link = this.connection.openReceiver(
      { name: address, source: { address } },
      {
        message: (bytes, delivery) => inflow.message(bytes, delivery),
        closed: ({ error }) => {
          inflow.closed();
          this.complain('cannot read from the broker', address, error?.description);
          const again = () => this.pull(address, topicOf);
          this.reattaches.set(address, this.broker.context.clock.after(REATTACH_MS, again));
        },
      },
    );
    const inflow = this.inflow(link, address, topicOf);
    inflow.grantCredit();
  }

  private inflow(link: Receiver, address: string, topicOf: TopicOf | undefined): Inflow {
    return this.flows.inflow(link, (bytes, answer) => {
      const tell = (refusal?: Refusal) => {
        // Its sender has long been answered by the broker, so nobody else would hear of this.
        if (refusal) this.complain('refused a message from the broker', address, refusal.message);
        answer(refusal);
      };
      this.broker.forward(this.neighbour, bytes, tell, topicOf);
    });
  }

  /** What a sender of the broker's own is for. Undefined means addressed messages. */
  private topicAt(address: string): TopicOf | undefined {
    const { id } = this.neighbour;
    const name = canonicalName(address);
    if (name === `${id}.IN`) return undefined;
    if (name === `${id}.TOPICS`) return (envelope) => topicOf(this.settings, address, envelope);
    if (name === '' || parseMailbox(address)) {
      throw new Refusal(Condition.notFound, `${id} sends to ${id}.IN, to ${id}.TOPICS or to a topic`);
    }
    parseTopic(address);
    return () => address;
  }

  /** Links that end because the connection does are not worth a line each, so this waits to see. */
  private complain(problem: string, address: string, cause?: string): void {
    const { clock, log } = this.broker.context;
    if (clock.elapsed() - (this.complainedAt.get(problem) ?? -Infinity) < COMPLAINT_GAP_MS) return;
    this.complainedAt.set(problem, clock.elapsed());
    clock.soon(() => {
      if (!this.isClosed) log.warn({ neighbour: this.neighbour.id, address, cause }, problem);
    });
  }
}
