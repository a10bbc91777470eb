export { DOMAINS, type Domain, domainProblem } from './border.js';
export { certificatesIn, commonNameOf, parseCertificates, tlsStrength } from './certificates.js';
export { ConfigFile, isRecord } from './config-file.js';
export type { ForeignSettings } from './foreign-broker.js';
export { loginKeys, nodeKeys } from './keys.js';
export { participantLimitKeys } from './limits.js';
export { LINK_KEYS } from './links.js';
export {
  formatPasswordHash,
  KEY_BYTES,
  MAX_SCRYPT_BYTES,
  type PasswordHash,
  parsePasswordHash,
  SALT_BYTES,
  type ScryptCost,
} from './password-hash.js';
export { ConfigError, fileProblem } from './problem.js';
export { readSettings, roleOf } from './read-settings.js';
export { checkRegion } from './region-rules.js';
export { readRegistry, registrySchema } from './registry-file.js';
export { type RevocationList, serialOf } from './revocation-lists.js';
export {
  type BackendService,
  type DiscoveryService,
  type IssuerSettings,
  SERVICE_PATH,
  type ServiceSettings,
  serviceKeys,
  type Transform,
  withoutEndSlash,
} from './service-keys.js';
export type { NeighbourSettings, NodeSettings, Role, TlsSettings } from './settings.js';
export type { StoreSettings } from './store.js';
export type { LockoutSettings } from './thresholds.js';
export {
  byIdentifier,
  durationMs,
  flag,
  identifier,
  list,
  named,
  patterns,
  prefix,
  section,
  sections,
  selector,
  text,
  wholeNumber,
} from './values.js';
export { type CheckedNode, type Wire, Wiring } from './wiring.js';
