import type { Broker, Client, Subscription } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import { NEVER_EXPIRES } from './control-packets.js';
import { Exchanges, type StoredExchanges } from './exchanges.js';
import type { Filter } from './filters.js';
import { type Objection, objectionTo } from './reasons.js';
import type { Shares } from './shares.js';
import { publishWill, storeWill, type Will, withdrawWill } from './will.js';

/** The runtime's timers do not reach as far as a session's expiry. */
const LONGEST_WAIT_MS = 24 * 3_600_000;

/** What a session keeps with its subscription. */
export interface Details {
  mqttClientId: string;
  expirySeconds: number;
  /** When its connection ended. Undefined while it has one, and so also after a crash. */
  leftAt?: number;
  willId?: string;
  shared: Filter[];
}

/** The connection that has a session now. */
export interface Holder {
  /** Throws a Refusal if its participant has its limit of connections. */
  countConnection(): void;
  close(objection: Objection): void;
}

/** What a session needs of the node's `Sessions`. */
export interface SessionHome {
  broker: Broker;
  shares: Shares;
  isStopped: boolean;
  ended(session: Session): void;
}

/** What outlasts a connection (§4.1). It is one of the broker's subscriptions, with all its filters and one queue. */
export class Session {
  holder: Holder | undefined;
  readonly exchanges: Exchanges;
  /** The share groups that it is a member of, by the text of their filters. */
  readonly groups = new Map<string, { filter: Filter; subscription: Subscription }>();
  private timer: Timer | undefined;

  constructor(
    private readonly home: SessionHome,
    readonly subscription: Subscription,
    private will?: Will,
    stored?: StoredExchanges,
  ) {
    const { documents } = home.broker.context.journal;
    this.exchanges = new Exchanges(subscription.id, subscription.terms.isDurable ? documents : undefined, stored);
    this.rejoinGroups();
  }

  get details(): Details {
    return this.subscription.terms.details as Details;
  }

  /** Those that are not shared. */
  get filters(): readonly Filter[] {
    return this.subscription.terms.filters as readonly Filter[];
  }

  get client(): Client {
    const { owner, roles, name } = this.subscription.terms;
    return { name: owner, kind: 'participant', roles, session: name };
  }

  /** Its subscription can also be ended by the broker: if its queue fills, or its participant has long left the config. */
  get isEnded(): boolean {
    return this.subscription.queue.isDeleted;
  }

  /** A will that is still waiting is not sent [MQTT-3.1.3-9]. */
  enter(holder: Holder, { roles }: Client, expirySeconds: number, will: Will | undefined): void {
    const { broker } = this.home;
    this.stopTimer();
    this.dropWill();
    this.holder = holder;
    this.will = will;
    if (will) storeWill(broker, will);
    const details = { ...this.details, expirySeconds, leftAt: undefined, willId: will?.id };
    broker.subscriptions.update(this.subscription, { roles, details });
    this.rejoinGroups();
  }

  leave(): void {
    this.holder = undefined;
    this.stopTimer();
    if (this.details.expirySeconds === 0 || this.isEnded) return this.end();
    if (this.details.leftAt === undefined) this.updateDetails({ leftAt: this.home.broker.context.clock.now() });
    this.keepTime();
  }

  /** The will goes now, whatever its delay [MQTT-3.1.2-8]. */
  end(): void {
    this.stopTimer();
    this.sendWill();
    for (const text of [...this.groups.keys()]) this.leaveGroup(text);
    this.exchanges.discard();
    this.home.broker.subscriptions.remove(this.subscription);
    this.home.ended(this);
  }

  dropWill(): void {
    if (this.will) withdrawWill(this.home.broker, this.will);
    this.will = undefined;
  }

  stopTimer(): void {
    this.timer?.cancel();
  }

  updateDetails(changes: Partial<Details>): void {
    if (this.isEnded) return;
    this.home.broker.subscriptions.update(this.subscription, { details: { ...this.details, ...changes } });
  }

  joinGroup(filter: Filter): void {
    const earlier = this.groups.get(filter.text)?.subscription;
    const subscription = this.home.shares.join(this, this.client, filter);
    if (earlier && earlier !== subscription) this.home.shares.leave(this, earlier);
    this.groups.set(filter.text, { filter, subscription });
  }

  leaveGroup(text: string): boolean {
    const group = this.groups.get(text);
    if (group) this.home.shares.leave(this, group.subscription);
    return this.groups.delete(text);
  }

  private rejoinGroups(): void {
    for (const filter of this.details.shared) {
      try {
        this.joinGroup(filter);
      } catch (error) {
        const fields = { client: this.client.name, filter: filter.text, cause: objectionTo(error).message };
        this.home.broker.context.log.warn(fields, 'a shared subscription cannot be resumed');
        this.leaveGroup(filter.text);
      }
    }
  }

  /** For a session with no connection: sends the will and ends the session, each when it is due. */
  private keepTime(): void {
    const { clock } = this.home.broker.context;
    const { leftAt = 0, expirySeconds } = this.details;
    const msUntil = (seconds = NEVER_EXPIRES) =>
      seconds === NEVER_EXPIRES ? Infinity : leftAt + 1000 * seconds - clock.now();
    if (msUntil(expirySeconds) <= 0) return this.end();
    if (msUntil(this.will?.delaySeconds) <= 0) this.sendWill();
    const waitMs = Math.min(msUntil(expirySeconds), msUntil(this.will?.delaySeconds), LONGEST_WAIT_MS);
    if (!this.home.isStopped) this.timer = clock.after(waitMs, () => this.keepTime());
  }

  private sendWill(): void {
    const { will } = this;
    this.will = undefined;
    if (!will) return;
    publishWill(this.home, will);
    this.updateDetails({ willId: undefined });
  }
}
