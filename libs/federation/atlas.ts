import type { Clock } from '../clock/index.js';
import type { NeighbourSettings, NodeSettings } from '../config/index.js';
import type { Documents } from '../journal/index.js';
import { type Advert, type Reach, Router, Topology } from '../routing/index.js';
import type { Log } from '../telemetry/index.js';
import { Disputes } from './disputes.js';
import { judgeAdvert, type Relay } from './judge-advert.js';
import { describeSelf, type Status } from './self.js';

const MAX_GATEWAYS = 1024;

/** What this node knows of the region. It is stored, so it outlasts a restart and a neighbour's absence. */
export class Atlas {
  /** Claims that are being refused, as "claimant claim". */
  refusedClaims = new Set<string>();
  router!: Router;
  /** When this node first ran on its store. */
  readonly birth: number;
  private readonly learned: Map<string, Advert>;
  private readonly reaches: Map<string, Reach>;
  /** Of uplinks and peers. A child's is in its reach. */
  private readonly births: Map<string, number>;
  private own: Advert;
  private serial: number;
  private activeUplink: string | undefined;
  private haveWaysChanged = false;
  private isOutranked = false;
  private readonly disputes: Disputes;

  constructor(
    public settings: NodeSettings,
    private readonly documents: Documents,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    const { id } = settings;
    this.learned = new Map(documents.all<Advert>('advert').map((advert) => [advert.origin, advert]));
    this.disputes = new Disputes(documents, this.learned);
    this.reaches = new Map(documents.all<[string, Reach]>('reach'));
    this.births = new Map(documents.all<[string, number]>('neighbour-birth'));
    this.own = this.learned.get(id) ?? { origin: id, sequence: 0, links: [], branches: [] };
    this.learned.delete(id);
    this.serial = documents.all<number>('serial')[0] ?? 0;
    this.birth = documents.all<number>('birth')[0] ?? this.nextSerial();
    documents.set('birth', 'store', this.birth);
    this.reconsider();
    this.redraw({ up: new Set(), activeUplink: undefined, subscribed: [] });
  }

  /** This node's own first. */
  adverts(): Advert[] {
    return [this.own, ...this.learned.values()];
  }

  /** It follows the clock, so that it still grows after the data folder has been lost. */
  nextSerial(): number {
    this.serial = Math.max(this.serial + 1, this.clock.now());
    this.documents.set('serial', 'last', this.serial);
    return this.serial;
  }

  /** Returns whether the child is new, or has lost its store. */
  learnReach(child: string, reach: Reach): boolean {
    const isNew = this.reaches.get(child)?.birth !== reach.birth;
    this.reaches.set(child, reach);
    this.documents.set('reach', child, [child, reach]);
    return isNew;
  }

  /** Returns whether the uplink or peer is new, or has lost its store. */
  learnBirth(id: string, birth: number): boolean {
    if (this.births.get(id) === birth) return false;
    this.births.set(id, birth);
    this.documents.set('neighbour-birth', id, [id, birth]);
    return true;
  }

  /** Returns the advert as it is to be passed on, or undefined if it is old or refused. */
  learnAdvert(from: NeighbourSettings, given: Advert): Advert | undefined {
    const { origin, sequence } = given;
    if (origin === this.settings.id) {
      // From an earlier life of this node, whose clock was ahead. The next advert must outrank it.
      this.isOutranked ||= sequence > this.own.sequence;
      this.serial = Math.max(this.serial, sequence);
      return undefined;
    }
    const isOld =
      sequence <= (this.learned.get(origin)?.sequence ?? -1) ||
      sequence < (this.disputes.get(origin)?.given.sequence ?? 0);
    if (isOld) return undefined;
    const advert = this.keep(from, given);
    const dispute = this.disputes.get(origin);
    // A refused advert changes no route, so no redrawing follows that would tell of it.
    if (!advert && dispute?.given === given) this.alert([...this.refusedClaims, ...dispute.claims]);
    return advert;
  }

  /** Judges the disputed adverts again, under the settings as they are now. Returns those that are to be passed on. */
  reconsider(): Advert[] {
    return this.disputes.all().flatMap(({ from, given }) => {
      return this.keep(this.settings.neighbours.find(({ id }) => id === from.id) ?? from, given) ?? [];
    });
  }

  /** Makes a new router from all that has been learned. `own` is this node's advert, if that has changed. */
  redraw(status: Status): { own: Advert | undefined; haveWaysChanged: boolean } {
    const { settings, own: before } = this;
    // An advert that has been sent is never changed, since the Advertiser keeps its bytes.
    if (this.isOutranked) this.own = { ...before };
    const { topology, claims } = this.settle(status);
    this.alert([...this.disputes.review(topology.own), ...claims]);
    this.own = topology.own;
    const hasChanged = this.own !== before;
    if (hasChanged) {
      this.own.sequence = this.nextSerial();
      this.documents.set('advert', settings.id, this.own);
    }
    const haveWaysChanged =
      this.haveWaysChanged ||
      status.activeUplink !== this.activeUplink ||
      (hasChanged && waysOf(before) !== waysOf(this.own));
    this.haveWaysChanged = this.isOutranked = false;
    this.activeUplink = status.activeUplink;

    this.router = new Router({ ...settings, uplinks: uplinksOf(settings, status.activeUplink) }, topology);
    return { own: hasChanged ? this.own : undefined, haveWaysChanged };
  }

  /**
   * The topology with this node as it is now, and the claims of its children that do not stand. It takes two rounds,
   * since one child may give up a name, or win it, in the same moment as another claims it.
   */
  private settle(status: Status): { topology: Topology; claims: string[] } {
    let topology = new Topology(this.own, this.learned.values());
    let claims: string[] = [];
    for (let round = 0; round < 2; round++) {
      claims = [];
      const next = { ...this.own, ...describeSelf(this.settings, status, this.reaches, topology, claims) };
      if (JSON.stringify(next) === JSON.stringify(topology.own)) break;
      topology = new Topology(next, this.learned.values());
    }
    return { topology, claims };
  }

  private keep({ id, serves }: Relay, given: Advert): Advert | undefined {
    const { origin } = given;
    const known = this.learned.get(origin);
    if (!known && !this.makeRoom()) return undefined;
    const from = { id, serves };
    const { advert, claims } = judgeAdvert(this.settings, from, given);
    const isStranger = !known && !advert;
    const isNoted = !isStranger || this.disputes.size < MAX_GATEWAYS || this.disputes.get(origin);
    if (claims.length > 0 && isNoted) this.disputes.set(origin, { from, given, claims, isStranger });
    else if (advert) this.disputes.set(origin, undefined);
    if (!advert) return undefined;
    this.haveWaysChanged ||= !known || waysOf(known) !== waysOf(advert);
    this.learned.set(origin, advert);
    this.documents.set('advert', origin, advert);
    return advert;
  }

  private alert(refused: readonly string[]): void {
    for (const each of refused) {
      const [claimant, claim] = each.split(' ');
      if (!this.refusedClaims.has(each)) this.log.error({ alert: true, claimant, claim }, 'claim refused');
    }
    this.refusedClaims = new Set(refused);
  }

  /** Gateways that no configured link leads to any more are the ones to forget. */
  private makeRoom(): boolean {
    for (const origin of this.learned.keys()) {
      if (this.learned.size < MAX_GATEWAYS) break;
      if (this.router.topology.adverts.has(origin)) continue;
      this.learned.delete(origin);
      this.disputes.set(origin, undefined);
      this.documents.set('advert', origin, undefined);
    }
    return this.learned.size < MAX_GATEWAYS;
  }
}

/** The active one first. Those less preferred are not being dialled, so no publication is to wait for them. */
function uplinksOf({ neighbours }: NodeSettings, activeId: string | undefined): NeighbourSettings[] {
  const all = neighbours.filter(({ kind }) => kind === 'uplink');
  const at = all.findIndex(({ id }) => id === activeId);
  if (at < 0) return all;
  return [all[at]!, ...all.slice(0, at), ...all.slice(at + 1).map((each) => ({ ...each, export: [] }))];
}

/** All of an advert that bears on a copy which already has its destination. */
function waysOf(advert: Advert): string {
  return JSON.stringify(advert, (key, value) =>
    ['sequence', 'version', 'interest'].includes(key) ? undefined : value,
  );
}
