import type { AmqpError, Connection, LinkEnd, Sender } from '../../amqp/index.js';
import { amqpErrorOf } from '../../amqp-flows/index.js';
import type { Clock, Timer } from '../../clock/index.js';
import type { ForeignSettings } from '../../config/index.js';
import type { Hop } from '../../message/index.js';
import type { Refusal } from '../../swim/index.js';
import { addressOf, isSplit } from './addresses.js';
import type { Handover, Parcel, Way } from './handover.js';

/** With the sources and the senders that are being detached, under RabbitMQ's 256 links to a session. */
const MAX_TARGETS = 100;
/** What has left the queue and waits for credit. It is little, since a higher priority cannot overtake it. */
const MAX_WAITING = { count: 64, bytes: 4 << 20 };
/** An address that has had no credit for this long stops holding up the others. */
const CREDIT_WAIT_MS = 2000;
/** Its copies come back this often, in case their route has changed. */
const BLOCKED_PAUSE_MS = 30_000;

/** A sender to one address of the other broker. */
interface Target {
  readonly address: string;
  link: Sender<Parcel>;
  state: 'attaching' | 'credited' | 'blocked' | 'refused';
  readonly waiting: Parcel[];
  unsettledCount: number;
  last: Parcel | undefined;
  timer: Timer | undefined;
}

/** The senders that this node keeps to the other broker: one for each address, for those most recently used. */
export class Targets implements Way {
  /** Set by whoever makes both, before the first parcel. */
  handover!: Handover;
  readonly isSplit: boolean;
  private readonly byAddress = new Map<string, Target>();
  private readonly waiting = { count: 0, bytes: 0 };
  private attachCount = 0;
  private blamed: AmqpError | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly clock: Clock,
    private readonly settings: ForeignSettings,
    private readonly complain: (problem: string, address: string, cause?: string) => void,
  ) {
    this.isSplit = isSplit(settings);
  }

  get isReady(): boolean {
    const { waiting, byAddress } = this;
    if (waiting.count >= MAX_WAITING.count || waiting.bytes >= MAX_WAITING.bytes) return false;
    return byAddress.size < MAX_TARGETS || this.findIdle() !== undefined;
  }

  get isHalfWritten(): boolean {
    return this.byAddress.values().some(({ link }) => link.isHalfWritten);
  }

  put(parcel: Parcel, hop: Hop): void {
    const { handover, byAddress } = this;
    const address = addressOf(this.settings, hop);
    if (address === undefined) return handover.setAside(parcel, 'rejected', 0);
    const target = byAddress.get(address) ?? this.attach(address);
    byAddress.delete(address);
    byAddress.set(address, target);
    if (target.state === 'refused') return handover.retry(parcel);
    if (target.state === 'blocked') return handover.setAside(parcel, 'released', BLOCKED_PAUSE_MS);
    if (target.last && handover.join(target.last, parcel)) return;
    target.last = parcel;
    target.waiting.push(parcel);
    this.count(parcel, 1);
    this.flush(target);
  }

  end(refusal: Refusal): void {
    this.connection.close(amqpErrorOf(refusal));
  }

  close(): void {
    for (const { timer } of this.byAddress.values()) timer?.cancel();
  }

  private attach(address: string): Target {
    const idle = this.byAddress.size >= MAX_TARGETS && this.findIdle();
    if (idle) {
      this.forget(idle);
      idle.link.close();
    }
    const link = this.connection.openSender<Parcel>(
      { name: `send-${this.attachCount++}`, target: { address } },
      {
        sendable: () => {
          if (target.state === 'blocked') this.handover.rests.release('released');
          target.state = 'credited';
          this.flush(target);
          this.handover.wake();
        },
        settled: (parcel, outcome) => {
          this.handover.answered(parcel, outcome);
          if (--target.unsettledCount > 0) return;
          this.flush(target);
          this.wakeSoon();
        },
        closed: (end, unsettled) => this.lose(target, end, unsettled),
      },
    );
    const target: Target = {
      address,
      link,
      state: 'attaching',
      waiting: [],
      unsettledCount: 0,
      last: undefined,
      timer: undefined,
    };
    return target;
  }

  private flush(target: Target): void {
    const { link, waiting } = target;
    while (waiting.length > 0 && link.sendable) {
      const parcel = waiting.shift()!;
      this.count(parcel, -1);
      if (this.handover.transfer(link, parcel)) target.unsettledCount++;
    }
    if (isIdle(target)) target.last = undefined;
    // With credit, or with answers still to come, it is the connection that is slow, and waiting harms no other address.
    const isStarved = waiting.length > 0 && link.credit === 0 && target.unsettledCount === 0;
    if (isStarved) target.timer ??= this.clock.after(CREDIT_WAIT_MS, () => this.block(target));
    else {
      target.timer?.cancel();
      target.timer = undefined;
    }
  }

  private block(target: Target): void {
    target.timer = undefined;
    if (target.link.credit > 0) return;
    target.state = 'blocked';
    this.complain('the broker gives no credit', target.address);
    for (const parcel of this.takeWaiting(target)) this.handover.setAside(parcel, 'released', BLOCKED_PAUSE_MS);
    this.handover.wake();
  }

  private lose(target: Target, { error, closing }: LinkEnd, unsettled: Parcel[]): void {
    if (this.byAddress.get(target.address) !== target) return;
    const { handover, settings } = this;
    // A broker may refuse an attach by ending the session. That fells every link with one error, and the cause is
    // the first that had not been answered.
    const isAtFault = closing || (target.state === 'attaching' && error !== this.blamed);
    for (const parcel of [...unsettled, ...this.takeWaiting(target)]) {
      if (isAtFault) handover.retry(parcel);
      else handover.setAside(parcel, 'released', settings.retryPause);
    }
    target.unsettledCount = 0;
    target.timer?.cancel();
    if (isAtFault) {
      this.blamed = error;
      this.complain('cannot send to the broker', target.address, error?.description);
      target.state = 'refused';
      target.timer = this.clock.after(settings.retryPause / 2, () => this.forget(target));
    } else this.forget(target);
    this.wakeSoon();
  }

  private forget({ address, timer }: Target): void {
    timer?.cancel();
    this.byAddress.delete(address);
  }

  /** Not at once: the engine may be in the middle of dropping the other links. */
  private wakeSoon(): void {
    this.clock.soon(() => this.handover.wake());
  }

  private findIdle(): Target | undefined {
    for (const target of this.byAddress.values()) if (isIdle(target)) return target;
    return undefined;
  }

  private takeWaiting(target: Target): Parcel[] {
    target.last = undefined;
    for (const parcel of target.waiting) this.count(parcel, -1);
    return target.waiting.splice(0);
  }

  private count({ body }: Parcel, sign: 1 | -1): void {
    this.waiting.count += sign;
    this.waiting.bytes += sign * body.length;
  }
}

function isIdle({ waiting, unsettledCount }: Target): boolean {
  return waiting.length === 0 && unsettledCount === 0;
}
