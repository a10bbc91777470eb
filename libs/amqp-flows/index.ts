export { Flows } from './flows.js';
export type { Inflow, Pace } from './inflow.js';
export { amqpErrorOf, type Objection } from './objection.js';
export { type Outflow, type Retirement, UNKNOWN_TRANSACTION } from './outflow.js';
