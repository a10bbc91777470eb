import type { z } from 'zod';
import { ownTopics, prefixOf } from '../swim/index.js';
import { readAliases } from './aliases.js';
import { REGIONAL_TOPICS } from './border.js';
import { certificatesIn, readTls } from './certificates.js';
import { type ConfigFile, isRecord } from './config-file.js';
import { type NodeConfig, nodeKeys } from './keys.js';
import { readLimits } from './limits.js';
import { linksOf, readNeighbours } from './links.js';
import { applyRegistry } from './registry-file.js';
import { readRevocationLists } from './revocation-lists.js';
import { checkRules } from './rules.js';
import { readIssuers, readServices } from './services.js';
import type { NodeSettings, ParticipantLimits, ParticipantSettings, Role } from './settings.js';
import { readStore } from './store.js';
import { validate } from './validate.js';

/** The role that a file declares, if that key is sound. */
export function roleOf(file: ConfigFile): Role | undefined {
  return isRecord(file.content) ? nodeKeys.role.safeParse(file.content.role).data : undefined;
}

/** Throws a ConfigError with every problem that the file has. */
export function readSettings(file: ConfigFile, role: Role, schema: z.ZodType<NodeConfig>): NodeSettings {
  const declared = roleOf(file);
  if (declared && declared !== role) {
    file.report(['role'], `is ${declared}, so run this file with "swim-ems ${declared}"`);
    file.throwProblems();
  }
  const config = validate(file, schema);
  const { id } = config;
  const serves = config.serves ?? (role === 'edge' ? [prefixOf(id)] : []);
  const limits = readLimits(config.limits);
  checkRules(file, config, serves);
  const aliases = readAliases(file, config);
  const registry = applyRegistry(file, config);
  const settings: NodeSettings = {
    id,
    role,
    serves,
    dataDir: file.resolve(config.dataDir),
    store: config.store && readStore(file, config.store),
    tls: config.tls && readTls(file, id, config.tls),
    revocationLists: [],
    lockout: config.lockout,
    alerts: config.alerts,
    listen: config.listen,
    admin: config.admin,
    logLevel: config.logLevel,
    participants: readParticipants(config, limits.perParticipant),
    operators: config.operators,
    neighbours: readNeighbours(file, linksOf(config), config.domain),
    domain: config.domain,
    csmim: config.csmim ?? false,
    aliases,
    interest: config.interest,
    routes: config.routes ?? new Map(),
    defaults: (config.defaults ?? []).map(({ when, priority, ttl }) => ({ when, priority, ttlMs: ttl })),
    services: readServices(file, config, serves, registry),
    oauth: readIssuers(file, config.oauth),
    registry,
    limits,
  };
  // Last, because any CA that the rest has named may have signed a list.
  if (config.tls && settings.tls) {
    const authorities = certificatesIn(settings).filter(({ ca }) => ca);
    settings.revocationLists = readRevocationLists(file, config.tls.crl, authorities);
  }
  file.throwProblems();
  return settings;
}

function readParticipants({ participants }: NodeConfig, usual: ParticipantLimits): Map<string, ParticipantSettings> {
  const read = new Map<string, ParticipantSettings>();
  for (const [name, { passwordHash, publish, subscribe, roles, limits }] of participants ?? []) {
    read.set(name, {
      passwordHash,
      publish: publish ?? [ownTopics(name)],
      subscribe: subscribe ?? [REGIONAL_TOPICS],
      roles,
      limits: { ...usual, ...limits },
    });
  }
  return read;
}
