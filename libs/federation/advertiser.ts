import type { Advert } from '../routing/index.js';
import type { Levels } from '../swim/index.js';
import type { Atlas } from './atlas.js';
import { encodeControlMessage } from './control-message.js';
import type { Link } from './link.js';
import { describeReach } from './self.js';

/** Tells neighbours what the atlas holds: peers get adverts, and the uplink gets this node's reach. */
export class Advertiser {
  private readonly encoded = new WeakMap<Advert, Buffer>();
  private lastReach: { link: Link; json: string } | undefined;

  constructor(private readonly atlas: Atlas) {}

  /** An advert is encoded once, however many peers get it. */
  tellPeer(link: Link | undefined, advert: Advert): void {
    if (!link?.tell) return;
    const bytes = this.encoded.getOrInsertComputed(advert, () => encodeControlMessage({ advert }));
    link.tell(advert.origin, bytes);
  }

  /** It says nothing if this link has been told the same already. */
  tellUplink(link: Link | undefined, subscribed: readonly Levels[]): void {
    if (!link?.tell) return;
    const { atlas, lastReach } = this;
    const reach = describeReach(atlas.settings, [link.neighbour], subscribed, atlas.router.topology.own.branches);
    const json = JSON.stringify(reach);
    if (lastReach?.link === link && lastReach.json === json) return;
    this.lastReach = { link, json };
    const bytes = encodeControlMessage({ reach: { ...reach, birth: atlas.birth, version: atlas.nextSerial() } });
    link.tell(atlas.settings.id, bytes);
  }
}
