import type { Copy, Documents } from '../journal/index.js';

export const EXCHANGES_KIND = 'mqtt-exchanges';
const MAX_ID = 0xffff;

/** A PUBLISH that the client has not finished acknowledging. */
export interface Flight {
  id: number;
  qos: number;
  /** Undefined once the client has the message, and only PUBREL and PUBCOMP are left. */
  copy: Copy | undefined;
}

export interface StoredExchanges {
  key: string;
  received: number[];
  flights: Flight[];
}

/**
 * A session's packet identifiers in use, both ways (§4.1). Those of QoS 2 are stored if the session is: a change is in
 * the same commit as the message that it is about, and the packet that depends on it waits for that commit.
 */
export class Exchanges {
  /** Of the client's QoS 2 messages that have been taken, until it releases them. */
  readonly received: Set<number>;
  /** Oldest first. */
  readonly flights: Map<number, Flight>;
  private lastId = 0;

  constructor(
    private readonly key: string,
    private documents: Documents | undefined,
    stored?: StoredExchanges,
  ) {
    this.received = new Set(stored?.received);
    this.flights = new Map(stored?.flights.map((flight) => [flight.id, flight]));
  }

  get isStored(): boolean {
    return this.documents !== undefined;
  }

  get hasFreeId(): boolean {
    return this.flights.size < MAX_ID;
  }

  nextFreeId(): number {
    do this.lastId = (this.lastId % MAX_ID) + 1;
    while (this.flights.has(this.lastId));
    return this.lastId;
  }

  /** It is written once in a commit, as it is then. */
  save(): void {
    this.documents?.set(EXCHANGES_KIND, this.key, this);
  }

  discard(): void {
    this.documents?.set(EXCHANGES_KIND, this.key, undefined);
    this.documents = undefined;
  }

  toJSON(): StoredExchanges {
    const flights = [...this.flights.values()].filter(({ qos }) => qos === 2);
    return { key: this.key, received: [...this.received], flights };
  }
}
