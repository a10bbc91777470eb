import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** What the relay holds for one connection and direction before it stops reading, beside the bytes in flight. */
const QUEUE_BYTES = 64 << 10;
const PACKET_MS = 2;

/**
 * A TCP relay on loopback. `forward` is from the dialler to the target, and `back` is the other way.
 * `bytesPerSecond` and `delayMs` hold for each direction, and may be changed at any time.
 */
export class Cable {
  /** Bytes handed over at the far end. */
  bytes = { forward: 0, back: 0 };
  /** Calls so far, those that were refused included. */
  dialCount = 0;
  #isCut = false;
  #allowance = { forward: Infinity, back: Infinity };
  #freeAt = { forward: 0, back: 0 };
  #sockets = new Set();
  #server = createServer({ noDelay: true, allowHalfOpen: true }, (near) => this.#accept(near));

  constructor(port, targetPort, { bytesPerSecond = Infinity, delayMs = 0 } = {}) {
    Object.assign(this, { port, targetPort, bytesPerSecond, delayMs });
    this.#server.listen(port, '127.0.0.1');
  }

  /** Resets every connection, and each new one. */
  cut() {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  /**
   * Goes silent: bytes and closes vanish, and sockets stay open. With a `way`, it is a one-way cut.
   * Each connection first carries `afterBytes` in all, so that a test can pick the phase that falls silent.
   */
  swallow(way = undefined, afterBytes = 0) {
    for (const each of way ? [way] : ['forward', 'back']) this.#allowance[each] = afterBytes;
  }

  /** New connections work again. One that has lost bytes stays silent, as after a NAT has forgotten it. */
  mend() {
    this.#isCut = false;
    this.#allowance = { forward: Infinity, back: Infinity };
  }

  async close() {
    this.cut();
    await once(this.#server.close(), 'close');
  }

  #accept(near) {
    this.dialCount++;
    if (this.#isCut) return void near.destroy();
    const far = connect({ port: this.targetPort, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
    this.#carry(near, far, 'forward');
    this.#carry(far, near, 'back');
  }

  #carry(source, sink, way) {
    const line = [];
    let [heldBytes, readBytes, isSilent, timer] = [0, 0, false, undefined];
    const regulate = () => {
      const inFlightBytes = this.delayMs && (this.bytesPerSecond * this.delayMs) / 1000;
      if (heldBytes > QUEUE_BYTES + inFlightBytes || sink.writableNeedDrain) source.pause();
      else source.resume();
    };
    const pump = () => {
      clearTimeout(timer);
      while (line.length > 0 && line[0].dueAt <= performance.now()) {
        const { packet } = line.shift();
        if (!packet) return void sink.end(() => sink.destroy());
        heldBytes -= packet.length;
        if (sink.writable) this.bytes[way] += packet.length;
        sink.write(packet);
      }
      if (line.length > 0) timer = setTimeout(pump, Math.max(0, line[0].dueAt - performance.now()));
      regulate();
    };
    const put = (packet) => {
      const sendMs = (1000 * (packet?.length ?? 0)) / this.bytesPerSecond;
      this.#freeAt[way] = Math.max(this.#freeAt[way], performance.now()) + sendMs;
      heldBytes += packet?.length ?? 0;
      line.push({ packet, dueAt: this.#freeAt[way] + this.delayMs });
    };
    const end = () => {
      if (!isSilent && readBytes < this.#allowance[way]) put(undefined);
      pump();
    };

    this.#sockets.add(source);
    source.on('data', (chunk) => {
      const passing = chunk.subarray(0, isSilent ? 0 : Math.max(0, this.#allowance[way] - readBytes));
      isSilent = passing.length < chunk.length;
      readBytes += chunk.length;
      const packetBytes = Math.max(1460, Math.floor((this.bytesPerSecond * PACKET_MS) / 1000));
      for (let at = 0; at < passing.length; at += packetBytes) put(passing.subarray(at, at + packetBytes));
      pump();
    });
    sink.on('drain', regulate);
    source.on('end', end).on('error', end);
    source.on('close', () => this.#sockets.delete(source));
  }
}
