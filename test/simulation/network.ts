const FINISH = Symbol('the end of the stream');

/** Byte pipes between named hosts. Like TCP, a pipe keeps order, and a cut holds its bytes back rather than lose some. */
export class Network {
  /** By host: what takes a connection there now. */
  listeners = new Map();
  ends = new Set();
  #ways = new Map();

  constructor(
    readonly clock,
    readonly random,
  ) {}

  /** One direction between two hosts. Faults change it. */
  way(from, to) {
    const draw = () => ({ delayMs: this.random.between(1, 30), extraDelayMs: 0, cutCount: 0 });
    return this.#ways.getOrInsertComputed(`${from} ${to}`, draw);
  }

  dial(from, to, make) {
    const [near, far] = [new End(this, from, to), new End(this, to, from)];
    [near.other, far.other] = [far, near];
    near.connection = make(near);
  }

  cut(from, to) {
    this.way(from, to).cutCount++;
  }

  mend(from, to) {
    this.way(from, to).cutCount--;
    for (const end of [...this.ends]) if (end.host === to && end.remote === from) end.read();
  }

  /** Breaks the connections between two hosts. What is on its way, or held by a cut, is lost. */
  reset(a, b) {
    const between = [...this.ends].filter(({ host, remote }) => [a, b].includes(host) && [a, b].includes(remote));
    for (const end of between) end.close();
  }

  /** A process that dies has its sockets closed for it. A machine that loses power says nothing. */
  unplug(host, isSilent) {
    this.listeners.delete(host);
    for (const end of [...this.ends]) {
      if (end.host !== host || !end.connection) continue;
      if (!isSilent) end.end();
      this.ends.delete(end);
    }
  }
}

/** One end of a pipe, which is the Transport of its connection. */
class End {
  connection;
  other;
  #flying = [];
  #arrived = [];
  #lastArrivalAt = 0;
  #isPaused = false;
  #hasEnded = false;

  constructor(
    readonly network,
    readonly host,
    readonly remote,
  ) {
    network.ends.add(this);
  }

  write(chunks) {
    const bytes = Buffer.concat(chunks);
    const { chance, between } = this.network.random;
    const splitAt = chance(0.1) ? between(0, bytes.length) : 0;
    for (const part of [bytes.subarray(0, splitAt), bytes.subarray(splitAt)]) if (part.length > 0) this.#send(part);
    return true;
  }

  pause() {
    this.#isPaused = true;
  }

  resume() {
    this.#isPaused = false;
    this.network.clock.soon(() => this.read());
  }

  end() {
    this.#send(FINISH);
    this.#hasEnded = true;
  }

  destroy() {
    this.end();
    this.network.clock.soon(() => this.close());
  }

  close() {
    if (this.network.ends.delete(this)) this.connection?.transportClosed();
  }

  read() {
    const { network, host, remote } = this;
    const way = network.way(remote, host);
    while (this.#arrived.length > 0 && !this.#isPaused && way.cutCount === 0 && network.ends.has(this)) {
      const item = this.#arrived.shift();
      this.connection ??= network.listeners.get(host)?.(this, remote);
      if (this.connection && item !== FINISH) this.connection.receive(item);
      else {
        this.end();
        this.close();
      }
    }
  }

  #send(item) {
    const { network, other } = this;
    if (this.#hasEnded || !network.ends.has(this)) return;
    const { delayMs, extraDelayMs } = network.way(this.host, this.remote);
    const now = network.clock.elapsed();
    this.#lastArrivalAt = Math.max(this.#lastArrivalAt, now + delayMs + extraDelayMs);
    // In a queue of its own, so that rounding of times cannot reorder it.
    this.#flying.push(item);
    network.clock.after(this.#lastArrivalAt - now, () => {
      other.#arrived.push(this.#flying.shift());
      other.read();
    });
  }
}
