import rhea from 'rhea';
import frames from 'rhea/lib/frames.js';
import termini from 'rhea/lib/terminus.js';
import { Connection } from '../../libs/amqp/index.js';
import { VirtualClock } from '../support/virtual-clock.js';

export const { types } = rhea;
export const AMQP_HEADER = Buffer.from('AMQP\x00\x01\x00\x00', 'latin1');
export const SASL_HEADER = Buffer.from('AMQP\x03\x01\x00\x00', 'latin1');
export const EMPTY = Buffer.alloc(0);

export const OPTIONS = {
  containerId: 'engine',
  sasl: { role: 'server', mechanisms: ['EXTERNAL', 'PLAIN'], login: (_credentials, done) => done(true) },
  idleTimeoutMs: 60_000,
  maxFrameBytes: 65_536,
  maxMessageBytes: 1 << 20,
  maxLinks: 16,
};

/** Frames are made and read by rhea, so that the engine is never tested only against itself. */
export function frame(name, fields = {}, payload = undefined, channel = 0) {
  // rhea has no encoder for the state of a transfer, which is its eighth field.
  const isTransfer = name === 'transfer';
  const composite = frames[name](isTransfer ? { ...fields, state: undefined } : fields);
  if (isTransfer && fields.state) composite.value[7] = fields.state;
  const performative = composite.described();
  const isSasl = name.startsWith('sasl');
  return frames.write_frame(
    isSasl ? frames.sasl_frame(performative) : frames.amqp_frame(channel, performative, payload),
  );
}

export function rawFrame(body) {
  const header = Buffer.from([0, 0, 0, 0, 2, 0, 0, 0]);
  header.writeUInt32BE(8 + body.length);
  return Buffer.concat([header, body]);
}

export const source = (fields) => termini.source(fields).described();
export const target = (fields) => termini.target(fields).described();
export const state = (kind, fields = {}) => rhea.message[kind](fields).described();
export const WINDOWS = { next_outgoing_id: 0, incoming_window: 1_000_000, outgoing_window: 1_000_000 };

/** Records all that happens on a link. */
export function recorder(link = undefined) {
  const record = {
    link,
    messages: [],
    outcomes: [],
    sendableCount: 0,
    end: undefined,
    unsettled: undefined,
    message: (bytes, delivery) => record.messages.push({ bytes, delivery }),
    sendable: () => record.sendableCount++,
    settled: (context, outcome) => record.outcomes.push([context, outcome]),
    closed: (end, unsettled) => Object.assign(record, { end, unsettled }),
  };
  return record;
}

/** The far end of an engine, driven frame by frame. By default the engine's owner accepts every link. */
export class ScriptedPeer {
  clock = new VirtualClock();
  links = [];
  closes = [];
  writes = [];
  isOpened = false;
  isCongested = false;
  isPaused = false;
  isEnded = false;
  isDestroyed = false;
  #readCount = 0;

  constructor(options = {}, handler = {}) {
    const transport = {
      write: (chunks) => this.writes.push(chunks) && !this.isCongested,
      pause: () => Object.assign(this, { isPaused: true }),
      resume: () => Object.assign(this, { isPaused: false }),
      end: () => Object.assign(this, { isEnded: true }),
      destroy: () => Object.assign(this, { isDestroyed: true }),
    };
    const accept = (link) => {
      this.links.push(recorder(link));
      link.accept(this.links.at(-1));
      link.setCredit?.(10_000);
    };
    const owner = {
      opened: () => Object.assign(this, { isOpened: true }),
      receiverRequested: accept,
      senderRequested: accept,
      closed: (error) => this.closes.push(error),
      ...handler,
    };
    this.connection = new Connection(transport, this.clock, { ...OPTIONS, ...options }, owner);
  }

  /** Feeds the parts as one read, and returns the frames that answer it. */
  feed(...parts) {
    this.connection.receive(Buffer.concat(parts));
    return this.read();
  }

  send(name, fields = {}, payload = undefined, channel = 0) {
    return this.feed(frame(name, fields, payload, channel));
  }

  /** The frames written since the last call. */
  read(afterMs = 0) {
    this.clock.advance(afterMs);
    const bytes = Buffer.concat(this.writes.slice(this.#readCount).flat());
    this.#readCount = this.writes.length;
    const found = [];
    for (let at = 0; at < bytes.length;) {
      const isHeader = bytes.toString('latin1', at, at + 4) === 'AMQP';
      const size = isHeader ? 8 : bytes.readUInt32BE(at);
      found.push(isHeader ? { is: bytes[at + 4] ? 'sasl-header' : 'header' } : decode(bytes.subarray(at, at + size)));
      at += size;
    }
    return found;
  }

  open(open = {}, begin = {}) {
    this.feed(AMQP_HEADER, frame('open', { container_id: 'peer', ...open }), frame('begin', { ...WINDOWS, ...begin }));
    return this;
  }

  /** Attaches the peer's sender, and returns the record of the engine's receiver. */
  attachSender(handle = 0, fields = {}, channel = 0) {
    this.send('attach', attachFields(handle, false, { initial_delivery_count: 0, ...fields }), undefined, channel);
    return this.links.at(-1);
  }

  attachReceiver(handle = 0, credit = 10_000, fields = {}) {
    this.send('attach', attachFields(handle, true, fields));
    if (credit > 0) this.flow({ handle, delivery_count: 0, link_credit: credit });
    return this.links.at(-1);
  }

  flow(fields) {
    return this.send('flow', { ...WINDOWS, next_incoming_id: 0, ...fields });
  }
}

export function attachFields(handle, role, fields = {}) {
  const ends = { source: source({ address: 'from' }), target: target({ address: 'to' }) };
  return { name: `link-${handle}`, handle, role, ...ends, ...fields };
}

export function transfer(handle, id, payload, fields = {}, channel = 0) {
  const all = { handle, delivery_id: id, delivery_tag: Buffer.from('t'), message_format: 0, ...fields };
  return frame('transfer', all, Buffer.from(payload), channel);
}

export const names = (found) => found.map(({ is }) => is);

export function decode(bytes) {
  const { performative, payload, channel, size } = frames.read_frame(bytes);
  if (!performative) return { is: 'heartbeat' };
  const decoded = { is: performative.constructor.descriptor.symbolic.split(':')[1], channel, size, payload, bytes };
  for (const key in performative) if (key !== 'value') decoded[key] = performative[key];
  for (const end of ['source', 'target']) decoded[end] = unwrapTerminus(decoded[end]);
  if (decoded.state?.descriptor) decoded.outcome = OUTCOMES[decoded.state.descriptor.value];
  if (decoded.error) decoded.error = { condition: decoded.error.condition, description: decoded.error.description };
  return decoded;
}

function unwrapTerminus(terminus) {
  if (terminus?.descriptor?.value === 0x30) return { coordinator: types.unwrap(terminus.value[0]) };
  return terminus?.descriptor ? termini.unwrap(terminus) : null;
}

const OUTCOMES = { 36: 'accepted', 37: 'rejected', 38: 'released', 39: 'modified' };
