import type { Broker } from '../broker/index.js';
import type { Federation } from '../federation/index.js';
import type { HttpGateway } from '../http-gateway/index.js';
import type { Alert } from './views.js';

/** The parts of an active node that an operator looks at. */
export interface Operated {
  broker: Broker;
  federation: Federation;
  listener: { readonly connectionCount: number };
  backendsOf: HttpGateway['backendsOf'];
  alerts(): Alert[];
}

/** The parts that carry messages. */
export type Messaging = Pick<Operated, 'broker' | 'federation'>;
