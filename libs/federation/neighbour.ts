import { type AmqpError, Connection, ErrorCondition, type Transport } from '../amqp/index.js';
import type { Broker } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import type { NeighbourSettings } from '../config/index.js';
import type { AdvertMessage, ControlMessage } from './control-message.js';
import { ForeignLink } from './foreign/foreign-link.js';
import type { Inquiries } from './inquiries.js';
import type { Link, LinkEvents } from './link.js';
import { NodeLink } from './node-link.js';

/** The standby of a pair is ready within seconds, and is dialled only every other time. */
const BACK_OFF_MS = { first: 100, max: 5000, maxForPair: 500 };
/** A link that lasted this long starts the back-off afresh. */
const SOUND_LINK_MS = 5000;
const MAX_LINKS = 64;
/** Another vendor's broker may dial once for each of its shovels. */
const MAX_FOREIGN_CONNECTIONS = 64;

export interface Network {
  /** Starts to connect. A failure reaches the connection as the end of its transport. */
  dial(neighbour: NeighbourSettings, url: URL, make: (transport: Transport) => Connection): void;
  random(): number;
}

export interface NeighbourEvents {
  linked(neighbour: Neighbour, link: Link): void;
  /** Its link has gone, or has got credit. */
  changed(neighbour: Neighbour): void;
  advertised(neighbour: Neighbour, message: AdvertMessage): void;
  readonly inquiries: Inquiries;
  readonly atlas: { readonly birth: number };
}

/** A configured neighbour: it keeps one link, dialling for as long as that is wanted (§2.7). */
export class Neighbour implements LinkEvents {
  link: Link | undefined;
  /** It has advertised on its present link. */
  hasAdvertised = false;
  /** Every link that has not closed, those still in their handshake too. */
  private readonly links = new Set<Link>();
  private isWanted = false;
  private isStopped = false;
  private retry: Timer | undefined;
  private failureCount = 0;
  private nextUrl = 0;
  private lastFailure = '';

  constructor(
    readonly settings: NeighbourSettings,
    private readonly broker: Broker,
    private readonly network: Network,
    private readonly events: NeighbourEvents,
  ) {}

  get isClosed(): boolean {
    return this.links.size === 0;
  }

  get ownBirth(): number {
    return this.events.atlas.birth;
  }

  wantLink(isWanted: boolean): void {
    this.isWanted = isWanted;
    if (!isWanted && this.link?.isDialled) this.link.windDown('another uplink is in use');
    this.dialIfNeeded();
  }

  /** For a connection on which it has just logged in. */
  accept(connection: Connection): Link | undefined {
    if (this.settings.foreign && this.links.size >= MAX_FOREIGN_CONNECTIONS) {
      this.broker.context.log.warn(
        { neighbour: this.settings.id, limit: MAX_FOREIGN_CONNECTIONS },
        'too many connections',
      );
      return undefined;
    }
    const link = this.newLink(false);
    connection.configure(link.options());
    link.bind(connection);
    this.links.add(link);
    return link;
  }

  stop(description: string): void {
    this.isStopped = true;
    this.retry?.cancel();
    for (const link of this.links) link.windDown(description);
  }

  opened(link: Link): void {
    const { id } = this.broker.context.settings;
    const old = this.link;
    // Another vendor's connections work side by side. One of them stands for the link: ours, if we dial at all.
    if (this.settings.foreign && !link.isDialled && (old || this.settings.urls.length > 0)) return;
    // When both ends have dialled, both keep the one that the lower name dialled. Otherwise the old one is dead.
    const isKept = !old || old.isDialled === link.isDialled || link.isDialled === id < this.settings.id;
    if (!isKept || this.isStopped) return link.fail(ErrorCondition.forced, 'another connection is in use');
    old?.fail(ErrorCondition.forced, 'another connection is in use');
    this.link = link;
    this.lastFailure = '';
    this.broker.context.log.info({ neighbour: this.settings.id }, 'link up');
    this.events.linked(this, link);
  }

  credited(): void {
    this.events.changed(this);
  }

  told(link: Link, message: ControlMessage): void {
    if (link !== this.link) return;
    if ('inquiry' in message) return this.events.inquiries.asked(link, message.inquiry);
    if ('reply' in message) return this.events.inquiries.replied(this.settings.id, message.reply);
    this.events.advertised(this, message);
    this.hasAdvertised = true;
  }

  closed(link: Link, error: AmqpError | undefined): void {
    const { log } = this.broker.context;
    const fields = { neighbour: this.settings.id, cause: error?.description };
    if (error?.condition === ErrorCondition.internal) log.error({ ...fields, err: error.cause }, 'a link failed');
    this.links.delete(link);
    if (link === this.link) {
      this.link = this.heir();
      if (!this.link) this.wentDown(link, fields);
    } else if (link.isDialled && !this.link && fields.cause !== this.lastFailure) {
      this.lastFailure = fields.cause ?? '';
      log.warn(fields, 'cannot reach the neighbour; trying again');
    }
    if (link.isDialled) this.nextUrl++;
    this.backOff();
    if (link.openedAt !== undefined) this.events.changed(this);
  }

  /** Another vendor's broker that dials us may have a second connection, which then stands for the link. */
  private heir(): Link | undefined {
    const { foreign, urls } = this.settings;
    return foreign && urls.length === 0
      ? this.links.values().find(({ openedAt }) => openedAt !== undefined)
      : undefined;
  }

  private wentDown(link: Link, fields: Record<string, unknown>): void {
    const { clock, log } = this.broker.context;
    this.hasAdvertised = false;
    if (clock.elapsed() - link.openedAt! >= SOUND_LINK_MS) this.failureCount = 0;
    log.warn(fields, 'link down');
  }

  private newLink(isDialled: boolean): Link {
    return new (this.settings.foreign ? ForeignLink : NodeLink)(this.broker, this.settings, isDialled, this);
  }

  private backOff(): void {
    if (this.retry || this.isStopped) return;
    const ceilingMs = Math.min(
      this.settings.urls.length > 1 ? BACK_OFF_MS.maxForPair : BACK_OFF_MS.max,
      BACK_OFF_MS.first * 2 ** this.failureCount++,
    );
    this.retry = this.broker.context.clock.after((ceilingMs * (1 + this.network.random())) / 2, () => {
      this.retry = undefined;
      this.dialIfNeeded();
    });
  }

  private dialIfNeeded(): void {
    const { urls, password, foreign } = this.settings;
    const isDialling = this.links.values().some((link) => link.isDialled);
    if (!this.isWanted || this.isStopped || this.link || this.retry || isDialling || urls.length === 0) return;
    const { settings, clock } = this.broker.context;
    const url = urls[this.nextUrl % urls.length]!;
    const link = this.newLink(true);
    const options = {
      ...link.options(),
      containerId: settings.id,
      hostname: foreign?.hostname ?? url.hostname,
      sasl: { role: 'client', user: foreign?.user ?? settings.id, password } as const,
      maxLinks: MAX_LINKS,
    };
    this.links.add(link);
    this.network.dial(this.settings, url, (transport) => link.bind(new Connection(transport, clock, options, link)));
  }
}
