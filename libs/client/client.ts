import { outboxOf, parseMailbox, parsePattern, parseTopic, quote, reportsOf } from '../swim/index.js';
import type { ConsumerParts } from './consumer.js';
import { Dialler } from './dialler.js';
import { checked, checkInteger, invalid } from './errors.js';
import type { Answers, RequestOptions } from './exchange.js';
import { Exchanges } from './exchanges.js';
import { identifierIn } from './ff-ice.js';
import { type ClientOptions, loginOf } from './login.js';
import { type AddressedMessage, type Publication, prepare, recipientsOf } from './outgoing.js';
import { checkPatience, type Patience, within } from './patience.js';
import {
  DEFAULT_PREFETCH,
  MAX_PREFETCH,
  type Messages,
  Reader,
  type ReadOptions,
  type Subscription,
} from './reader.js';
import { Repeats } from './repeats.js';
import { type Handler, type ServeOptions, serveInTurn } from './service.js';
import { Submissions } from './submissions.js';

export interface SubscribeOptions extends ReadOptions {
  /** Names a subscription that is durable or shared. */
  name?: string;
  /** The Edge keeps its messages while you are away. */
  durable?: boolean;
  /** Each message goes to one of the readers that use this name. */
  shared?: boolean;
}

/** Resolves once an Edge has taken the login. From then on the client reconnects by itself, until it is closed. */
export async function connect(options: ClientOptions): Promise<Client> {
  checkPatience(options);
  const login = loginOf(options);
  const dialler = new Dialler(login, options.onConnection);
  try {
    await within(options, dialler.firstConnected, () => dialler.lateness('take the login'));
    return new Client(login.name, dialler);
  } catch (error) {
    await dialler.close();
    throw error;
  }
}

/** A participant's way into the region. */
export class Client {
  private readonly parts: ConsumerParts;
  private readonly submissions: Submissions;
  private readonly exchanges: Exchanges;

  constructor(
    readonly name: string,
    private readonly dialler: Dialler,
  ) {
    this.parts = { dialler, repeats: new Repeats(), claim: (address, each) => this.exchanges.claim(address, each) };
    this.submissions = new Submissions(dialler);
    this.exchanges = new Exchanges(this.parts, name);
  }

  /** Resolves with the message-id once the Edge has stored the message. */
  async send(message: AddressedMessage, patience: Patience = {}): Promise<string> {
    const prepared = prepare(message);
    await this.submissions.submit(prepared, patience);
    return prepared.id;
  }

  /** Sends, and resolves once the Edge has stored the message. Loop over the result for each recipient's answer. */
  async request(message: AddressedMessage, options: RequestOptions = {}): Promise<Answers> {
    const prepared = prepare(message);
    checkPatience(options);
    this.dialler.checkOpen();
    const identifier = identifierIn(prepared.body.toString('latin1'));
    // Before the sending, since an answer can overtake the Edge's acceptance.
    const exchange = this.exchanges.open(prepared.id, recipientsOf(message.to), identifier, options);
    try {
      await this.submissions.submit(prepared, options);
      return exchange;
    } catch (error) {
      exchange.fail(error);
      throw error;
    }
  }

  /** A request of the FF-ICE type FILED_FLIGHT_PLAN (§2.4.4). */
  fileFlightPlan(plan: AddressedMessage, options?: RequestOptions): Promise<Answers> {
    return this.request({ ffIce: 'FILED_FLIGHT_PLAN', ...plan }, options);
  }

  /** Reads your queue: all that is addressed to you, but for the answers that this client's requests wait for. */
  receive(options: ReadOptions = {}): Promise<Messages> {
    return Reader.open(this.parts, { address: outboxOf(this.name) }, options);
  }

  /** Reads the delivery reports for what you sent, but for those that this client's requests wait for. */
  reports(options: ReadOptions = {}): Promise<Messages> {
    return Reader.open(this.parts, { address: reportsOf(this.name) }, options);
  }

  /** Answers what comes to your queue, until the signal aborts or the client is closed. */
  async serve(handler: Handler, options: ServeOptions = {}): Promise<void> {
    const { concurrency = 1, prefetch = Math.max(concurrency, DEFAULT_PREFETCH) } = options;
    checkInteger('concurrency', concurrency, 1, Math.min(prefetch, MAX_PREFETCH));
    const reader = await Reader.open(this.parts, { address: outboxOf(this.name) }, { ...options, prefetch });
    const workers = Array.from({ length: concurrency }, () => serveInTurn(reader, this.submissions, handler, options));
    await Promise.all(workers).finally(() => reader.stop());
  }

  /** Resolves with the message-id once the Edge has taken the publication. */
  async publish(topic: string, message: Publication, patience: Patience = {}): Promise<string> {
    checkTopic(topic, parseTopic);
    const prepared = prepare(message, topic);
    await this.submissions.submit(prepared, patience);
    return prepared.id;
  }

  /** In the pattern, `*` matches one level and `#` any number. Resolves once your Edge has the subscription. */
  async subscribe(pattern: string, options: SubscribeOptions = {}): Promise<Subscription> {
    const { name, durable: isDurable = false, shared: isShared = false } = options;
    checkTopic(pattern, parsePattern);
    if (Boolean(name) !== (isDurable || isShared)) {
      invalid('A subscription that is durable or shared needs a name, and no other has one');
    }
    if (name?.includes('|')) invalid('The name of a subscription may not hold "|"');
    const subscription = name ? { name, isDurable, isShared } : undefined;
    return Reader.open(this.parts, { address: pattern, subscription }, options);
  }

  /** Loops end, and calls that wait reject. What you have accepted reaches the Edge first; the rest goes back. */
  close(): Promise<void> {
    return this.dialler.close();
  }
}

function checkTopic(topic: string, parse: (topic: string) => unknown): void {
  if (parseMailbox(topic)) invalid(`${quote(topic)} is a queue, not a topic`);
  checked(() => parse(topic));
}
