import type { Clock } from '../clock/index.js';
import type { NodeSettings } from '../config/index.js';
import type { Journal } from '../journal/index.js';
import type { Envelope } from '../message/index.js';
import type { Destination, Router } from '../routing/index.js';
import type { Failure, Levels } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';

/** Who has logged in, other than a neighbour. A service of the node's own, of kind `node`, may use any topic. */
export interface Client {
  name: string;
  kind: 'participant' | 'operator' | 'node';
  /** From its certificate, for the topic guard. */
  roles?: readonly string[];
  /** Names its session, whose no-local subscriptions do not get what it publishes. */
  session?: string;
  /** Its protocol holds it to its rate by credit, so what it was given credit for is not refused. */
  isPaced?: boolean;
}

/** Rules on topics beyond a participant's grants. They hold for every protocol. */
export interface TopicGuard {
  /** Throws a Refusal. */
  checkPublish(publisher: Client, topic: Levels, envelope: Envelope): void;
  mayRead(reader: Pick<Client, 'name' | 'roles'>, topic: Levels): boolean;
}

/** What has happened since the node started. */
export class Counts {
  accepted = 0;
  refused = 0;
  duplicates = 0;
  delivered = 0;
  /** By neighbour: the copies that it took, and the messages that came from it. */
  readonly sent = new Map<string, number>();
  readonly received = new Map<string, number>();
  readonly deadLetters = new Map<Failure, number>();
  /** Copies that end with no dead letter, by cause. */
  readonly dropped = new Map<string, number>();
}

export function countOne<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** What every step of the way through a node shares. A reload replaces the settings, and a new advert the router. */
export interface Context {
  settings: NodeSettings;
  router: Router;
  guard?: TopicGuard;
  readonly journal: Journal<Destination>;
  readonly clock: Clock;
  readonly log: Log;
  readonly counts: Counts;
  /** These add this node's entry to an APAC_TIMESTAMP (§2.4.3). */
  stampIn(stamps: string, time: number): string;
  stampOut(stamps: string, time: number): string;
  newId(): string;
  /** False while another process may have taken over this node's store. */
  mayDeliver(): boolean;
}
