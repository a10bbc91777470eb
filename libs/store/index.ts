export { EmbeddedStore } from './embedded.js';
export { copyRecords, emptyStore, refuseUnfinishedMove } from './move.js';
export { Member } from './redis/member.js';
export { RedisRateLedger } from './redis/rate-ledger.js';
export { RedisServer } from './redis/server.js';
export { Siblings } from './redis/siblings.js';
export type { RedisStore } from './redis/store.js';
