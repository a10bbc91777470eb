export { type Terms, WAITING } from './batch.js';
export type { CommitListener } from './committer.js';
export { type Copies, type Copy, slotOf } from './copies.js';
export type { Documents } from './documents.js';
export { Journal } from './journal.js';
export { type Change, type Store, StoreError } from './store.js';
export type { Arrival, Ending } from './trace-page.js';
