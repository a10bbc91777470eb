import rhea from 'rhea';
import { until } from './until.js';

export const { types } = rhea;
export const { data_section: dataSection, encode } = rhea.message;

// rhea keeps only what it has decoded, and decoding changes types.
const { decode } = rhea.message;
rhea.message.decode = (bytes) => Object.defineProperty(decode(bytes), 'bytes', { value: bytes });

const failure = ({ condition, description }) => Object.assign(new Error(description), { condition, description });

/** A participant on rhea, with nothing automatic. Each link has its own session unless it is given one. */
export class AmqpClient {
  /** Once the connection has ended: an Error, with the node's `condition` if it gave one. */
  error;
  #links = [];
  #senders = new Map();

  /** `options` are rhea's. Rejects if the login is refused. */
  static async connect(name, options) {
    const client = new AmqpClient(name, options);
    await until(() => client.error || client.connection.is_open(), `${name} connects`);
    if (client.error) throw client.error;
    return client;
  }

  constructor(name, options) {
    this.name = name;
    const container = rhea.create_container({ id: options.container_id ?? name });
    this.connection = container.connect({ host: '127.0.0.1', reconnect: false, tcp_no_delay: true, ...options });
    const end = ({ error = this.connection.error }) => {
      this.error ??= error?.condition ? failure(error) : (error ?? new Error('disconnected'));
      for (const link of this.#links) link.end(this.error);
    };
    for (const event of ['connection_error', 'connection_close', 'disconnected']) this.connection.on(event, end);
    for (const event of ['error', 'protocol_error']) this.connection.on(event, (error) => end({ error }));
    container.on('error', (error) => end({ error }));
  }

  /** `target` is an address or rhea's terminus; `{}` is the anonymous relay. Rejects with the node's refusal. */
  sender(target = `${this.name}.IN`, { session = this.session(), ...options } = {}) {
    return this.#attached(new Sending(session.open_sender({ target, ...options })), 'target');
  }

  /**
   * `source` is an address or rhea's terminus. `credit` is granted once; without it, credit is kept topped up.
   * `selector` is a JMS selector. Other options are rhea's. Rejects with the node's refusal.
   */
  async receiver(source = `${this.name}.OUT`, { credit, selector, session = this.session(), ...options } = {}) {
    const terminus = typeof source === 'string' ? { address: source } : source;
    const link = session.open_receiver({
      source: selector === undefined ? terminus : { ...terminus, filter: rhea.filter.selector(selector) },
      autoaccept: false,
      credit_window: credit === undefined ? 200 : 0,
      ...options,
    });
    link.add_credit(credit);
    return this.#attached(new Receiving(link), 'source');
  }

  /** Like `Sending.send`, on a link that is kept for the address. */
  async send(address, message) {
    const sending = await this.#senders.getOrInsertComputed(address, () => this.sender(address));
    return sending.send(message);
  }

  /** Submits to NAME.IN with that APAC_RECIPIENT_LIST. */
  submit(recipients, message = {}) {
    const application_properties = { APAC_RECIPIENT_LIST: recipients, ...message.application_properties };
    return this.send(`${this.name}.IN`, { ...message, application_properties });
  }

  session() {
    const session = this.connection.create_session();
    session.begin();
    return session;
  }

  /** Resolves with `error`. */
  ended() {
    return until(() => this.error, `the connection of ${this.name} ends`);
  }

  async close() {
    this.connection.close();
    await this.ended();
  }

  /** Goes away without a word, as in a crash. */
  drop() {
    this.connection.socket?.destroy(new Error('dropped'));
  }

  async #attached(end, terminus) {
    this.#links.push(end);
    await until(() => end.error || this.error || end.link[terminus]?.address !== undefined || end.isRelay, 'attach');
    if (end.error ?? this.error) throw end.error ?? this.error;
    return end;
  }
}

class LinkEnd {
  /** Once the link has ended: an Error, with the node's `condition` if it gave one. */
  error;

  constructor(link) {
    this.link = link;
    const event = link.is_sender() ? 'sender_close' : 'receiver_close';
    link.on(event, () => this.end(link.error ? failure(link.error) : new Error('detached')));
  }

  end(error) {
    this.error ??= error;
  }

  ended() {
    return until(() => this.error, 'the link ends');
  }

  /** A detach that does not close, which keeps a durable subscription. */
  detach() {
    this.link.detach();
    return this.ended();
  }

  close() {
    this.link.close();
    return this.ended();
  }
}

class Sending extends LinkEnd {
  #waiting = [];
  #unsettled = new Map();

  constructor(link) {
    super(link);
    link.on('sendable', () => this.#transmit());
    link.on('settled', ({ delivery }) => {
      const { condition, description } = delivery.remote_state?.error ?? {};
      const outcome = delivery.remote_state?.constructor.composite_type;
      this.#unsettled.get(delivery)?.(condition ? { outcome, condition, description } : { outcome });
      this.#unsettled.delete(delivery);
      queueMicrotask(() => this.#transmit());
    });
  }

  get isRelay() {
    return !this.link.options.target.address && this.link.credit > 0;
  }

  /**
   * Sends rhea's message object, or a Buffer as it is. Resolves with `{ outcome }`, which for a rejection has
   * `condition` and `description` beside it. The outcome is `lost` if the link ends first.
   */
  send(message) {
    return new Promise((resolve) => {
      this.#waiting.push({ bytes: Buffer.isBuffer(message) ? message : encode(message), resolve });
      if (this.error) this.end(this.error);
      else this.#transmit();
    });
  }

  end(error) {
    super.end(error);
    // rhea announces the outcomes of a read after that read's detach or close.
    setImmediate(() => {
      const resolvers = [...this.#unsettled.values(), ...this.#waiting.splice(0).map(({ resolve }) => resolve)];
      for (const resolve of resolvers) resolve({ outcome: 'lost', condition: this.error.condition });
      this.#unsettled.clear();
    });
  }

  #transmit() {
    while (!this.error && this.#waiting.length > 0 && this.link.sendable()) {
      const { bytes, resolve } = this.#waiting.shift();
      this.#unsettled.set(this.link.send(bytes, undefined, 0), resolve);
    }
  }
}

class Receiving extends LinkEnd {
  /** Deliveries that have not been taken: `{ message, bytes, properties, accept, release, reject, modify }`. */
  arrived = [];
  /** If set, it is given each delivery in place of `arrived`. */
  onDelivery;

  constructor(link) {
    super(link);
    // rhea merges the different outcomes of one tick into one, so each goes out alone.
    const flush = () => link.session.incoming.process(link.session);
    const alone = (settle) => [flush, settle, flush].map((step) => step());
    link.on('message', ({ message, delivery }) => {
      const arrival = {
        message,
        bytes: message.bytes,
        properties: message.application_properties ?? {},
        accept: () => delivery.accept(),
        release: () => alone(() => delivery.release()),
        reject: (error) => alone(() => delivery.reject(error)),
        modify: (fields) => alone(() => delivery.modified(fields)),
      };
      if (this.onDelivery) this.onDelivery(arrival);
      else this.arrived.push(arrival);
    });
  }

  /** The next delivery, unsettled. */
  async next(timeoutMs = undefined) {
    await until(() => this.arrived.length > 0 || this.error, `a message on ${this.link.source?.address}`, timeoutMs);
    if (this.arrived.length === 0) throw this.error;
    return this.arrived.shift();
  }

  /** The next delivery, accepted. */
  async take(timeoutMs = undefined) {
    const delivery = await this.next(timeoutMs);
    delivery.accept();
    return delivery;
  }

  /** Accepts the next `count` deliveries, and gives their bodies. */
  async bodies(count) {
    const bodies = [];
    while (bodies.length < count) bodies.push((await this.take()).message.body);
    return bodies;
  }

  /** Accepts all that the node has ready now. An empty result shows that there is nothing, with no fixed wait. */
  async drain() {
    const { link } = this;
    const credit = link.credit;
    let isDrained = false;
    link.once('receiver_drained', () => (isDrained = true));
    link.add_credit(1000);
    link.drain_credit();
    await until(() => isDrained || link.credit === 0 || this.error, 'the drain is answered');
    if (this.error) throw this.error;
    link.drain = false;
    link.add_credit(credit);
    const deliveries = this.arrived.splice(0);
    for (const delivery of deliveries) delivery.accept();
    return deliveries;
  }
}
