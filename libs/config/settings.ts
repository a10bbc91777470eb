import type { Border, Selector } from '../routing/index.js';
import type { Levels, Registry } from '../swim/index.js';
import type { Domain } from './border.js';
import type { ForeignSettings } from './foreign-broker.js';
import type { RevocationList } from './revocation-lists.js';
import type { IssuerSettings, ServiceSettings } from './service-keys.js';
import type { StoreSettings } from './store.js';
import type { AlertSettings, LockoutSettings } from './thresholds.js';

export type Role = 'edge' | 'gateway';

/** The topics that may cross a link, seen from this node. */
export interface Contract {
  export: Levels[];
  import: Levels[];
}

export interface NeighbourSettings extends Contract, Border {
  id: string;
  kind: 'uplink' | 'child' | 'peer';
  /** Dialled in turn; each has a port. With none, the neighbour dials this node. */
  urls: URL[];
  /** Where it takes HTTP requests, tried in turn. */
  httpUrls: URL[];
  /** What this node logs in with when it dials. */
  password?: string;
  /** What the neighbour logs in with when it dials. */
  passwordHash?: string;
  /** PEM text of a CA that vouches for this neighbour alone. */
  ca?: string;
  serves?: string[];
  cost: number;
  /** Only if the config names it. */
  domain?: Domain;
  /** Set for another vendor's broker. */
  foreign?: ForeignSettings;
}

export interface ParticipantLimits {
  connections: number;
  links: number;
  subscriptions: number;
  perSecond?: number;
  /** In bytes. */
  storeSize: number;
}

export interface ParticipantSettings {
  passwordHash?: string;
  publish: Levels[];
  subscribe: Levels[];
  /** For a login by password, which has no certificate to give them. */
  roles?: string[];
  limits: ParticipantLimits;
}

/** Fills in what a sender left unset. */
export interface DefaultRule {
  when: Selector;
  priority?: number;
  ttlMs?: number;
}

export interface Limits {
  maxMessageBytes: number;
  maxQueueMessages: number;
  maxQueueBytes: number;
  maxStoreBytes: number;
  maxDuplicateMarks: number;
  maxConnections: number;
  maxConnectionsBeforeLogin: number;
  maxSubscriptions: number;
  maxTraceBytes: number;
  perParticipant: ParticipantLimits;
  httpTimeoutMs: number;
}

/** PEM text. */
export interface TlsSettings {
  cert: string;
  key: string;
  ca: string;
}

/** What a node asks of the other end of a connection. */
export interface TlsPolicy {
  minVersion: '1.3' | '1.2';
  requireCrl: boolean;
}

/** A config file of either role, checked, with its defaults filled in and the files that it names read. */
export interface NodeSettings {
  id: string;
  role: Role;
  /** Empty on a Gateway. */
  serves: string[];
  /** Absolute. */
  dataDir: string;
  store?: StoreSettings;
  tls?: TlsSettings & TlsPolicy;
  revocationLists: RevocationList[];
  lockout: LockoutSettings;
  alerts: AlertSettings;
  /** Each has a port. */
  listen: URL[];
  admin?: URL;
  logLevel: string;
  participants: Map<string, ParticipantSettings>;
  operators: Map<string, { passwordHash?: string }>;
  /** Uplinks come first, in order of preference. */
  neighbours: NeighbourSettings[];
  interest: Levels[];
  /** From a prefix, an Edge or a participant to the peer that is its next hop. */
  routes: Map<string, string>;
  defaults: DefaultRule[];
  /** By path, such as /apac/jp/jcab/smxs/sds-2-0-0. */
  services: Map<string, ServiceSettings>;
  domain?: Domain;
  /** Whether it runs the central services of a cabin module. */
  csmim: boolean;
  /** From a name that clients use, as `canonicalName` spells it, to the address that it stands for. */
  aliases: Map<string, string>;
  oauth: IssuerSettings[];
  registry?: Registry;
  limits: Limits;
}
