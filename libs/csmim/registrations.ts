import type { Broker, Client } from '../broker/index.js';
import { Writer } from '../encoding/index.js';
import { compose, type Envelope } from '../message/index.js';
import { encodeCbor } from './cbor.js';
import { DIRECTORY_PATH, domainsOf, REGISTRATION_PATH, VERSION } from './names.js';
import { ObjectTree } from './object-tree.js';
import { type CabinObject, Denial, Status, TYPE_PREFIX } from './requests.js';

const DOCUMENT_KIND = 'csmim-registration';
const OWN_OBJECTS = { [REGISTRATION_PATH]: ['claim', 'renew'], [DIRECTORY_PATH]: ['csmim.obj'] };

/** A participant's last claim. When it lapses its paths are free to claim, but its access rules stay until someone does. */
interface Registration {
  owner: string;
  /** Undefined once another server has claimed part of it. */
  etag: string | undefined;
  objects: CabinObject[];
  /** The address of the MQTT session's subscription. A claim by another protocol has none, and stands until replaced. */
  session: string | undefined;
  hasLapsed: boolean;
}

/** Who serves which objects, and the retained directory that says so. The two change in one commit. */
export class Registrations {
  readonly objects = new ObjectTree();
  private readonly byOwner = new Map<string, Registration>();
  private readonly writer = new Writer();

  constructor(
    private readonly broker: Broker,
    private readonly self: Client,
  ) {
    const open = { read: undefined, modify: undefined };
    for (const [path, ids] of Object.entries(OWN_OBJECTS)) {
      const resources = ids.map((id) => ({ id, ...open }));
      this.objects.add(self.name, { path, types: [], isDiscoverable: false, ...open, resources });
    }
    for (const each of broker.context.journal.documents.all<Registration>(DOCUMENT_KIND)) this.hold(each);
  }

  owners(): Iterable<string> {
    return this.byOwner.keys();
  }

  /** All or nothing: it throws a Denial, or the broker's Refusal if the store has no room. */
  claim(client: Client, session: string | undefined, etag: string, objects: CabinObject[]): void {
    const owner = client.name;
    const displaced = this.displacedBy(client, objects);
    this.announce(this.byOwner.get(owner), objects, () => {
      for (const [rival, lost] of displaced) {
        this.replace({ ...rival, etag: undefined, objects: rival.objects.filter((object) => !lost.has(object)) });
      }
      this.replace({ owner, etag, objects, session, hasLapsed: false });
    });
  }

  renew(client: Client, session: string | undefined, etag: string): void {
    const last = this.byOwner.get(client.name);
    if (last?.etag !== etag) throw new Denial(Status.notFound, 'no registration with this etag is held; send a claim');
    this.claim(client, session, etag, last.objects);
  }

  /** Lets the owner's claim lapse if its session has ended. It throws a Refusal if the store has no room. */
  review(owner: string): void {
    const { subscriptions, context } = this.broker;
    const held = this.byOwner.get(owner);
    if (!held || held.hasLapsed) return;
    if (held.session ? subscriptions.at(held.session) : context.settings.participants.has(owner)) return;
    this.announce(held, [], () => this.replace({ ...held, hasLapsed: true }));
  }

  /** The objects of lapsed claims that must give way. */
  private displacedBy(client: Client, objects: CabinObject[]): Map<Registration, Set<CabinObject>> {
    const domains = domainsOf(client);
    const claimed = new ObjectTree();
    const displaced = new Map<Registration, Set<CabinObject>>();
    for (const object of objects) {
      const { path } = object;
      const [domain = ''] = path.split('/');
      if (!domains.includes(domain))
        throw new Denial(Status.forbidden, `${client.name} is not of the domain ${domain}`, path);
      if (claimed.rivalsOf(object).length > 0) throw new Denial(Status.badRequest, 'two of the objects overlap', path);
      claimed.add(client.name, object);
      for (const rival of this.objects.rivalsOf(object).filter(({ owner }) => owner !== client.name)) {
        this.review(rival.owner);
        const held = this.byOwner.get(rival.owner);
        if (!held?.hasLapsed) throw new Denial(Status.conflict, 'another server has registered this path', path);
        displaced.getOrInsert(held, new Set()).add(rival.object);
      }
    }
    return displaced;
  }

  /** Publishes the entries that differ, and deletes those that are gone. */
  private announce(before: Registration | undefined, after: CabinObject[], alongside: () => void): void {
    const old = entriesOf(before && !before.hasLapsed ? before.objects : []);
    const fresh = entriesOf(after);
    const envelopes = [...new Set([...old.keys(), ...fresh.keys()])]
      .filter((topic) => String(old.get(topic)) !== String(fresh.get(topic)))
      .map((topic) => this.entry(topic, fresh.get(topic)));
    this.broker.transact(this.self, envelopes, alongside, () => {});
  }

  private entry(topic: string, types: string[] | undefined): Envelope {
    const { broker, self } = this;
    const body = types ? encodeCbor(types) : Buffer.alloc(0);
    const draft = { isRetained: true, mqttQos: 1, contentType: types && 'application/cbor', body };
    return broker.admit(self, broker.openInlet(self, topic.split('/')), compose(this.writer, draft));
  }

  private replace(registration: Registration): void {
    for (const object of this.byOwner.get(registration.owner)?.objects ?? []) this.objects.remove(object);
    this.hold(registration);
    this.broker.context.journal.documents.set(DOCUMENT_KIND, registration.owner, registration);
  }

  private hold(registration: Registration): void {
    this.byOwner.set(registration.owner, registration);
    for (const object of registration.objects) this.objects.add(registration.owner, object);
  }
}

/** The public type csmim.obj.directory.1: a topic for each type of each object, whose value is all of its types. */
function entriesOf(objects: CabinObject[]): Map<string, string[]> {
  const topicOf = (type: string, path: string) =>
    `${VERSION}/data/${DIRECTORY_PATH}/csmim.obj/${type.slice(TYPE_PREFIX.length)}/${path}`;
  const listed = objects.filter(({ isDiscoverable }) => isDiscoverable);
  return new Map(listed.flatMap(({ path, types }) => types.map((type) => [topicOf(type, path), types])));
}
