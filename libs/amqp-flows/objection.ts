import type { AmqpError } from '../amqp/index.js';

/** Why a message, a link or a connection was not taken. Every Refusal is one. */
export interface Objection {
  condition: string;
  message: string;
}

export function amqpErrorOf({ condition, message }: Objection): AmqpError {
  return { condition, description: message };
}
