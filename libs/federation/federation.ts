import type { Connection } from '../amqp/index.js';
import type { Broker } from '../broker/index.js';
import { LINK_KEYS, type NeighbourSettings, type NodeSettings } from '../config/index.js';
import type { Advert, Travelling } from '../routing/index.js';
import { Condition, pathOf, Refusal } from '../swim/index.js';
import { Advertiser } from './advertiser.js';
import type { Atlas } from './atlas.js';
import type { AdvertMessage } from './control-message.js';
import { Inquiries } from './inquiries.js';
import { Interest } from './interest.js';
import type { Link } from './link.js';
import { Neighbour, type NeighbourEvents, type Network } from './neighbour.js';
import { Uplinks } from './uplinks.js';

/** A redraw costs in step with the neighbours, and each of them causes some, so with many there is a pause between two. */
const REDRAW_PAUSE = { fromNeighbours: 32, msPerNeighbour: 0.5 };

/** Keeps the links to a node's neighbours, trades adverts over them, and gives the broker its routes. */
export class Federation implements NeighbourEvents {
  readonly inquiries: Inquiries;
  private neighbours = new Map<string, Neighbour>();
  private leaving: Neighbour[] = [];
  private readonly uplinks: Uplinks;
  private readonly advertiser: Advertiser;
  private readonly interest: Interest;
  private isRedrawDue = false;
  private nextRedrawAt = 0;
  /** The neighbours that wait for the retained values, until the routes know of them. */
  private readonly newborn = new Set<NeighbourSettings>();
  private isStopped = false;

  constructor(
    private readonly broker: Broker,
    readonly atlas: Atlas,
    private readonly network: Network,
  ) {
    const { clock, log } = broker.context;
    this.uplinks = new Uplinks(clock, log, () => this.redrawSoon());
    this.inquiries = new Inquiries(broker, () => {
      const open = [...this.neighbours.values()].filter(({ settings }) => !settings.gate && !settings.foreign);
      return new Map(open.map(({ settings, link }) => [settings.id, link]));
    });
    this.advertiser = new Advertiser(atlas);
    this.interest = new Interest(broker, () => {
      // With no peers, only the uplink needs to know.
      if (atlas.router.topology.own.links.length > 0) this.redraw();
      else this.tellUplink();
    });
  }

  get isClosed(): boolean {
    return [...this.neighbours.values(), ...this.leaving].every(({ isClosed }) => isClosed);
  }

  /** Whether copies can go to each neighbour now. */
  status(): Map<string, boolean> {
    return new Map([...this.neighbours].map(([id, neighbour]) => [id, this.isUp(neighbour)]));
  }

  /** Starts the links, and later follows a reload. A link whose settings are unchanged stays up. */
  configure(settings: NodeSettings): void {
    const before = this.neighbours;
    const next = settings.neighbours.map((each) => {
      const kept = before.get(each.id);
      return kept && isSame(kept.settings, each) ? kept : new Neighbour(each, this.broker, this.network, this);
    });
    const staying = new Set(next);
    const gone = [...before.values()].filter((neighbour) => !staying.has(neighbour));
    for (const neighbour of gone) neighbour.stop('the settings of this link have changed');
    this.leaving = [...this.leaving.filter(({ isClosed }) => !isClosed), ...gone];
    this.neighbours = new Map(next.map((neighbour) => [neighbour.settings.id, neighbour]));

    this.atlas.settings = settings;
    for (const advert of this.atlas.reconsider()) this.flood(advert);
    this.redraw();
    if (settings !== this.broker.context.settings) this.broker.reconfigure(settings, this.atlas.router);
    for (const neighbour of next) if (neighbour.settings.kind !== 'uplink') neighbour.wantLink(true);
    this.uplinks.use(next.filter((neighbour) => neighbour.settings.kind === 'uplink'));
  }

  accept(id: string, connection: Connection): Link | undefined {
    return this.isStopped ? undefined : this.neighbours.get(id)?.accept(connection);
  }

  stop(description: string): void {
    this.isStopped = true;
    this.interest.stop();
    this.inquiries.stop();
    for (const neighbour of this.neighbours.values()) neighbour.stop(description);
    this.uplinks.use([]);
  }

  linked(neighbour: Neighbour, link: Link): void {
    if (neighbour.settings.kind === 'peer') {
      for (const advert of this.atlas.adverts()) this.advertiser.tellPeer(link, advert);
    }
    this.changed(neighbour);
  }

  changed(neighbour: Neighbour): void {
    if (neighbour.settings.kind === 'uplink') this.uplinks.review();
    else this.redrawSoon();
  }

  advertised(neighbour: Neighbour, message: AdvertMessage): void {
    const { id } = neighbour.settings;
    this.checkKind(neighbour.settings, message);
    if (this.neighbours.get(id) !== neighbour) return;
    if ('reach' in message) {
      if (this.atlas.learnReach(id, message.reach)) this.newborn.add(neighbour.settings);
    } else {
      const advert = this.atlas.learnAdvert(neighbour.settings, message.advert);
      if (advert) this.flood(advert, neighbour);
      // Even an old advert counts if it brings the link up, or is this node's own and may have to be outranked.
      else if (neighbour.hasAdvertised && message.advert.origin !== this.atlas.settings.id) return;
    }
    this.redrawSoon();
  }

  /** Only a child sends a reach and only a peer an advert, so this finds two configs that disagree. */
  private checkKind({ id, kind }: NeighbourSettings, message: AdvertMessage): void {
    const isReach = 'reach' in message;
    if (kind === (isReach ? 'child' : 'peer')) return;
    const own = this.broker.context.settings.id;
    const theirKey = isReach ? LINK_KEYS.uplink : LINK_KEYS.peer;
    throw new Refusal(
      Condition.invalidField,
      `${id} lists ${own} under ${theirKey}, but ${own} lists it under ${LINK_KEYS[kind]}`,
    );
  }

  private isUp(neighbour: Neighbour): boolean {
    const { settings, link, hasAdvertised } = neighbour;
    if (settings.kind === 'uplink') return this.uplinks.active?.neighbour === neighbour;
    if (settings.foreign) return link !== undefined;
    // A peer whose store is full gives no credit, and is routed around.
    return hasAdvertised && (settings.kind === 'child' || link?.hasCredit === true);
  }

  private redrawSoon(): void {
    if (this.isRedrawDue) return;
    this.isRedrawDue = true;
    const { clock } = this.broker.context;
    const redraw = () => {
      this.isRedrawDue = false;
      if (!this.isStopped) this.redraw();
    };
    const pauseMs = this.nextRedrawAt - clock.elapsed();
    if (pauseMs > 0) clock.after(pauseMs, redraw);
    else clock.soon(redraw);
  }

  /** Adverts go out before backlogs move, so a neighbour knows of a change before it meets a copy that follows it. */
  private redraw(): void {
    const up = [...this.neighbours.values()].filter((neighbour) => this.isUp(neighbour));
    const { own, haveWaysChanged } = this.atlas.redraw({
      up: new Set(up.map(({ settings }) => settings.id)),
      activeUplink: this.uplinks.active?.neighbour.settings.id,
      subscribed: this.interest.subscribed,
    });
    if (own) this.flood(own);
    this.tellUplink();
    this.broker.useRouter(this.atlas.router, haveWaysChanged);
    for (const { settings, link } of up) {
      link?.carry();
      const birth = settings.kind === 'child' ? undefined : link?.birth;
      if (birth !== undefined && this.atlas.learnBirth(settings.id, birth)) this.newborn.add(settings);
    }
    for (const neighbour of this.newborn) this.resendRetained(neighbour);
    this.newborn.clear();
    const pauseMs = Math.max(0, this.neighbours.size - REDRAW_PAUSE.fromNeighbours) * REDRAW_PAUSE.msPerNeighbour;
    this.nextRedrawAt = this.broker.context.clock.elapsed() + pauseMs;
  }

  private flood(advert: Advert, from?: Neighbour): void {
    for (const neighbour of this.neighbours.values()) {
      if (neighbour.settings.kind === 'peer' && neighbour !== from) this.advertiser.tellPeer(neighbour.link, advert);
    }
  }

  private tellUplink(): void {
    this.advertiser.tellUplink(this.uplinks.active?.link, this.interest.subscribed);
  }

  /** A node that has been replaced needs the retained values that its predecessor was sent. A peer gets its Edges'. */
  private resendRetained({ id, kind, export: patterns }: NeighbourSettings): void {
    this.broker.retained.resend(patterns, (envelope, topic) => {
      const journey = {
        source: envelope.source!,
        path: pathOf(envelope.stamps).slice(0, -1),
        turns: 0,
        isLoop: false,
        topic,
      };
      // What a peer has sent does not climb, as it did not when it came.
      const isFromPeer = this.neighbours.get(journey.path.at(-1) ?? '')?.settings.kind === 'peer';
      if (journey.path.includes(id) || (isFromPeer && kind === 'uplink')) return [];
      const { router } = this.atlas;
      const isThere = ({ to }: Travelling) => to === id || router.topology.edges.get(to)?.gateway === id;
      return router.spread(journey, topic, undefined, true).filter(isThere);
    });
  }
}

function isSame(a: NeighbourSettings, b: NeighbourSettings): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
