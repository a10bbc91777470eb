import { Report } from '../message/index.js';
import { type Failure, outboxOf, quote, reportsOf, withoutLastStamp } from '../swim/index.js';
import { Consumer, type ConsumerParts } from './consumer.js';
import { invalid } from './errors.js';
import { Exchange, type RequestOptions } from './exchange.js';
import { referenceIn } from './ff-ice.js';
import type { Arrival, Received } from './incoming.js';

const MAX_WAITING_REQUESTS = 1000;
/** Room for the first answer of each recipient, and for later ones, which are held until the exchange ends. */
const ANSWER_PREFETCH = 1024;
const BROWSE_PREFETCH = 100;

/** Recognises a reply that has no correlation-id. It is also given the reference in the message's XML. */
type Recogniser = (message: Received, reference: string | undefined) => boolean;

/**
 * The requests that wait for answers. Each reads the participant's queues through selectors, so whatever is not its
 * own stays on the Edge for another reader. A reply with no correlation-id cannot be selected, so those are browsed,
 * which leaves them in the queue, and only one that is recognised is fetched.
 */
export class Exchanges {
  private readonly waiting = new Map<string, Exchange>();
  private readonly recognisers = new Map<Exchange, Recogniser>();
  private browser: Consumer | undefined;

  constructor(
    private readonly parts: ConsumerParts,
    private readonly name: string,
  ) {}

  /** `identifier` is what the request calls itself in its XML. */
  open(id: string, recipients: string[], identifier: string | undefined, options: RequestOptions): Exchange {
    if (this.waiting.has(id)) invalid(`A request with the id ${quote(id)} is already waiting for answers`);
    if (this.waiting.size >= MAX_WAITING_REQUESTS) invalid(`${MAX_WAITING_REQUESTS} requests are already waiting`);
    const exchange = new Exchange(id, recipients, options);
    this.waiting.set(id, exchange);
    exchange.cleanups.push(() => this.waiting.delete(id));
    const isCorrelated = `JMSCorrelationID = ${literal(id)}`;
    this.fetch(exchange, outboxOf(this.name), isCorrelated);
    this.fetch(exchange, reportsOf(this.name), `${isCorrelated} AND ${Report.outcome} <> 'delivered'`);
    const { isReply } = options;
    if (isReply) this.browseFor(exchange, (message) => isReply(message));
    else if (identifier) this.browseFor(exchange, (_message, reference) => reference === identifier);
    return exchange;
  }

  /** Sees all that this client reads, since an answer may come to any of its readers. */
  claim(address: string, arrival: Arrival): boolean {
    const { message } = arrival;
    const { correlationId, headers } = message;
    if (address === outboxOf(this.name)) {
      const exchange = correlationId ? this.waiting.get(correlationId) : this.recognise(message);
      return exchange?.hear({ recipient: message.from, status: 'replied', reply: message }, arrival) ?? false;
    }
    if (address !== reportsOf(this.name) || headers[Report.outcome] === 'delivered') return false;
    const { [Report.recipient]: recipient = '', [Report.outcome]: reason, [Report.node]: node = '' } = headers;
    const answer = { recipient, status: 'failed', reason: reason as Failure, node, report: message } as const;
    return this.waiting.get(correlationId ?? '')?.hear(answer, arrival) ?? false;
  }

  private recognise(message: Received): Exchange | undefined {
    if (this.recognisers.size === 0) return undefined;
    const reference = referenceIn(message.body.toString('latin1'));
    for (const [exchange, isReply] of this.recognisers) {
      try {
        if (exchange.awaits(message.from) && isReply(message, reference)) return exchange;
      } catch (error) {
        exchange.fail(error);
      }
    }
    return undefined;
  }

  private fetch(exchange: Exchange, address: string, selector: string): void {
    const consumer = new Consumer(this.parts, { address, selector }, ANSWER_PREFETCH, {
      ended: (error) => exchange.fail(error),
    });
    exchange.cleanups.push(() => void consumer.close());
  }

  private browseFor(exchange: Exchange, recogniser: Recogniser): void {
    const selector = "JMSCorrelationID IS NULL OR JMSCorrelationID = ''";
    this.recognisers.set(exchange, recogniser);
    this.browser ??= new Consumer(
      this.parts,
      { address: outboxOf(this.name), selector, isBrowser: true },
      BROWSE_PREFETCH,
      {
        arrived: () => this.inspect(this.browser!.unclaimed.shift()!),
        ended: (error) => {
          for (const each of [...this.recognisers.keys()]) each.fail(error);
        },
      },
    );
    exchange.cleanups.push(() => {
      this.recognisers.delete(exchange);
      if (this.recognisers.size > 0) return;
      void this.browser?.close();
      this.browser = undefined;
    });
  }

  private inspect(seen: Arrival): void {
    seen.settle('accepted');
    const exchange = this.recognise(seen.message);
    if (!exchange) return;
    // A selector cannot name a binary id, so this selects by the sender and the stamps, which narrow it to one
    // millisecond. In the queue they lack the Edge's _OUT stamp, and the comma before it.
    const stamps = withoutLastStamp(seen.envelope.stamps).slice(0, -1);
    const selector = `APAC_SOURCE = ${literal(seen.message.from)} AND APAC_TIMESTAMP = ${literal(stamps)}`;
    this.fetch(exchange, outboxOf(this.name), selector);
  }
}

function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
