import type { z } from 'zod';
import type { Selector } from '../routing/index.js';
import { borderKeys, domain, mountKeys } from './border.js';
import { foreignSchema } from './foreign-broker.js';
import { limitsSchema } from './limits.js';
import type { ServiceConfig } from './service-keys.js';
import type { ParticipantLimits, ParticipantSettings } from './settings.js';
import { storeSchema } from './store.js';
import { alertsSchema, lockoutSchema } from './thresholds.js';
import {
  address,
  byIdentifier,
  filePath,
  flag,
  identifier,
  list,
  oneOf,
  password,
  passwordHash,
  patterns,
  prefix,
  section,
  sections,
  wholeNumber,
} from './values.js';

export const loginKeys = {
  passwordHash: passwordHash
    .optional()
    .describe('Lets it log in with a password as well as with a certificate. Made by `swim-ems passwd`.'),
};

const linkKeys = {
  url: address('amqps', 'amqp').optional().describe('Where to dial the neighbour. Without it, the neighbour dials.'),
  httpUrl: address('https').optional().describe('Where the neighbour takes HTTP requests. Without it, none go there.'),
  password: password.optional().describe('What this node logs in with when it dials. Needed for an amqp:// url.'),
  ...loginKeys,
  ca: filePath.optional().describe('A CA file that vouches for this neighbour alone, in place of `tls.ca`.'),
  ...borderKeys,
  broker: foreignSchema
    .optional()
    .describe("Says that the neighbour is another vendor's broker, and gives its addresses."),
};

const servesKey = { serves: list(prefix).optional().describe('The prefixes that it may speak for.') };

const childKeys = { ...linkKeys, ...servesKey, ...mountKeys };

const peerKeys = {
  ...linkKeys,
  ...servesKey,
  cost: wholeNumber(1, 65_535).optional().describe('Routes take the path of least total cost. Default: 1.'),
};

/** The keys that an Edge and a Gateway share. */
export const nodeKeys = {
  id: identifier.describe("The node's name, such as RJ_EEMS. It is also the CN of its certificate."),
  role: oneOf('edge', 'gateway').describe('Which service the file is for.'),
  dataDir: filePath.describe('The folder of the store. Each node needs its own.'),
  tls: section({
    cert: filePath.describe("The node's certificate in PEM, followed by any intermediates."),
    key: filePath.describe('Its private key in PEM, not encrypted.'),
    ca: filePath.describe('The CA certificates, in PEM, that vouch for participants, operators and neighbours.'),
    crl: list(filePath)
      .default([])
      .describe('Files of revocation lists, in PEM or DER. The CA that signed each must be in this config.'),
    requireCrl: flag
      .prefault('false')
      .describe('Refuses a certificate unless each CA above it has a list in `crl` that is not out of date.'),
    minVersion: oneOf('1.3', '1.2')
      .prefault('1.3')
      .describe('The oldest TLS for listeners, links and Redis. Whoever has 1.3 uses it either way.'),
  })
    .optional()
    .describe('Needed for every amqps:// and https:// address.'),
  listen: list(address('amqps', 'amqp', 'https', 'mqtts', 'mqtt'))
    .default([])
    .describe('Where participants and neighbours connect.'),
  admin: address('https', 'http')
    .optional()
    .describe('Where /healthz, /readyz, /metrics, the admin API and the console are served.'),
  logLevel: oneOf('debug', 'info', 'warn', 'error', 'silent')
    .prefault('info')
    .describe('The least that is logged. Audit and alert lines are written at every level but `silent`.'),
  operators: byIdentifier(loginKeys).describe(
    'Who may use the admin API and the console, and read the dead letters, by name.',
  ),
  uplinks: sections({ id: identifier.describe("The uplink's node id."), ...linkKeys }).describe(
    'Default routes, in order of preference. List an id twice for a standby pair.',
  ),
  edges: byIdentifier(childKeys).describe('Who may use this node as an uplink, by node id.'),
  peers: byIdentifier(peerKeys).describe('The nodes of its own role that it forms a mesh with, by node id.'),
  domain: domain.optional().describe('Its ARINC 664 Part 5 security domain.'),
  interest: patterns.prefault([]).describe('Standing interest in topics, beside live subscriptions.'),
  registry: filePath.optional().describe('The regional registry file, whose names are then enforced.'),
  store: storeSchema.optional().describe('Keeps the data in Redis, in place of `dataDir`.'),
  lockout: lockoutSchema
    .prefault({})
    .describe('What follows wrong passwords. A login by certificate is never locked out.'),
  alerts: alertsSchema.prefault({}).describe('The thresholds at which alerts are raised.'),
  limits: limitsSchema.prefault({}).describe('Bounds on what the node holds.'),
};

export type LinkConfig = z.output<z.ZodObject<typeof peerKeys & typeof childKeys>>;

/** What the schema of either role yields. */
export interface NodeConfig extends z.output<z.ZodObject<typeof nodeKeys>>, Partial<ServiceConfig> {
  serves?: string[];
  participants?: Map<string, Partial<Omit<ParticipantSettings, 'limits'>> & { limits?: Partial<ParticipantLimits> }>;
  defaults?: { when: Selector; priority?: number; ttl?: number }[];
  aliases?: Record<string, string>;
  csmim?: boolean;
  routes?: Map<string, string>;
}
