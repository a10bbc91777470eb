import { type Broker, type Client, deliveryKey } from '../broker/index.js';
import type { Envelope } from '../message/index.js';
import { Condition, Refusal } from '../swim/index.js';
import { MAX_REQUEST_BYTES } from './requests.js';

/** Of one participant, since all share one queue. One that is too large counts as several. */
const MAX_WAITING_REQUESTS = 64;
/** A request may never reach the service: it can expire, be a duplicate, or be rolled back. */
const STALE_MS = 10_000;

export interface Requester {
  client: Client;
  /** The address of its MQTT session's subscription. */
  session: string | undefined;
}

/** Who has sent each waiting request. A message names its source, but logins of one name differ in roles and session. */
export class Requesters {
  private readonly byName = new Map<string, Map<string, Requester & { notedAt: number; weight: number }>>();

  constructor(private readonly broker: Broker) {}

  /** Throws a Refusal if its participant has too many waiting. */
  note(client: Client, request: Envelope): void {
    const { name } = client;
    const now = this.broker.context.clock.elapsed();
    const waiting = this.byName.getOrInsertComputed(name, () => new Map());
    const isFull = () => waiting.values().reduce((sum, { weight }) => sum + weight, 0) >= MAX_WAITING_REQUESTS;
    for (const [key, { notedAt }] of waiting) if (now - notedAt > STALE_MS && isFull()) waiting.delete(key);
    if (isFull()) {
      throw new Refusal(Condition.resourceLimit, `${name} has its limit of ${MAX_WAITING_REQUESTS} waiting requests`);
    }
    const session = this.broker.subscriptions.named(name, client.session ?? '')?.address;
    const weight = Math.ceil(request.bytes.length / MAX_REQUEST_BYTES);
    waiting.set(keyOf(request), { client, session, notedAt: now, weight });
  }

  /** Undefined for a request that was not sent here. */
  take(request: Envelope): Requester | undefined {
    const waiting = this.byName.get(request.source!);
    const key = keyOf(request);
    const requester = waiting?.get(key);
    waiting?.delete(key);
    return requester;
  }
}

function keyOf(request: Envelope): string {
  return deliveryKey(request, request.topic!);
}
