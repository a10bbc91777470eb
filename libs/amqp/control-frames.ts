import { DecodeError, Writer } from '../encoding/index.js';
import { encodeComposite, type Fields, missing, optional, types, wrapSymbols } from './composite.js';
import type { ConnectionOptions, RemotePeer } from './contract.js';
import { Descriptor } from './descriptors.js';
import { type AmqpError, readError, writeError } from './errors.js';
import { MAX_HANDLE, MAX_SESSIONS } from './limits.js';
import { type EncodedFilters, readTerminus, type Terminus } from './terminus.js';
import { SESSION_WINDOW } from './traffic-frames.js';

const MAX_UINT = 0xffff_ffff;

/** Desired by an end that paces its transfers, and acknowledges the peer's with frequent flows. */
export const PACED_CAPABILITY = 'swim-ems:paced';

export const SenderSettleMode = { unsettled: 0, settled: 1, mixed: 2 } as const;
export const ReceiverSettleMode = { first: 0, second: 1 } as const;

export interface Open {
  kind: 'open';
  peer: RemotePeer;
  maxFrameBytes: number;
  maxChannel: number;
  idleTimeoutMs: number;
}

export interface Begin {
  kind: 'begin';
  remoteChannel?: number;
  nextOutgoingId: number;
  incomingWindow: number;
  maxHandle: number;
}

export interface Attach {
  kind: 'attach';
  name: string;
  handle: number;
  isReceiver: boolean;
  senderSettleMode: number;
  receiverSettleMode: number;
  source?: Terminus;
  target?: Terminus;
  encodedFilters: EncodedFilters;
  initialDeliveryCount: number;
  maxMessageBytes: number;
  desiredCapabilities: string[];
}

export interface Detach {
  kind: 'detach';
  handle: number;
  closed: boolean;
  error?: AmqpError;
}

export type ControlFrame =
  Open | Begin | Attach | Detach | { kind: 'end'; error?: AmqpError } | { kind: 'close'; error?: AmqpError };

/** The performatives of §2.7 that do not come with every message. */
export function readControlFrame(fields: Fields): ControlFrame {
  const errorAt = (index: number) => {
    const reader = fields.reader(index);
    return reader && readError(reader);
  };
  switch (fields.descriptor) {
    case Descriptor.open:
      return readOpen(fields);
    case Descriptor.begin:
      return {
        kind: 'begin',
        remoteChannel: fields.uint(0, 'remote-channel'),
        nextOutgoingId: fields.uint(1, 'next-outgoing-id') ?? missing('next-outgoing-id'),
        incomingWindow: fields.uint(2, 'incoming-window') ?? missing('incoming-window'),
        maxHandle: fields.uint(4, 'handle-max') ?? MAX_UINT,
      };
    case Descriptor.attach:
      return readAttach(fields);
    case Descriptor.detach: {
      const handle = fields.uint(0, 'handle') ?? missing('handle');
      return { kind: 'detach', handle, closed: fields.boolean(1, 'closed') ?? false, error: errorAt(2) };
    }
    case Descriptor.end:
      return { kind: 'end', error: errorAt(0) };
    case Descriptor.close:
      return { kind: 'close', error: errorAt(0) };
    default:
      throw new DecodeError('a frame holds no known performative');
  }
}

function readOpen(fields: Fields): Open {
  return {
    kind: 'open',
    peer: {
      containerId: fields.text(0, 'container-id') ?? missing('container-id'),
      desiredCapabilities: fields.symbols(8, 'desired-capabilities'),
      properties: fields.map(9, 'properties'),
    },
    maxFrameBytes: fields.uint(2, 'max-frame-size') ?? MAX_UINT,
    maxChannel: fields.uint(3, 'channel-max') ?? 0xffff,
    idleTimeoutMs: fields.uint(4, 'idle-time-out') ?? 0,
  };
}

function readAttach(fields: Fields): Attach {
  const senderSettleMode = fields.uint(3, 'snd-settle-mode') ?? SenderSettleMode.mixed;
  const receiverSettleMode = fields.uint(4, 'rcv-settle-mode') ?? ReceiverSettleMode.first;
  if (senderSettleMode > SenderSettleMode.mixed || receiverSettleMode > ReceiverSettleMode.second) {
    throw new DecodeError('an attach has an unknown settle mode');
  }
  const encodedFilters: EncodedFilters = new Map();
  return {
    kind: 'attach',
    name: fields.text(0, 'name') ?? missing('name'),
    handle: fields.uint(1, 'handle') ?? missing('handle'),
    isReceiver: fields.boolean(2, 'role') ?? missing('role'),
    senderSettleMode,
    receiverSettleMode,
    source: readTerminus(fields.reader(5), encodedFilters),
    target: readTerminus(fields.reader(6), encodedFilters),
    encodedFilters,
    initialDeliveryCount: fields.uint(9, 'initial-delivery-count') ?? 0,
    maxMessageBytes: fields.ulong(10, 'max-message-size') || Infinity,
    desiredCapabilities: fields.symbols(12, 'desired-capabilities'),
  };
}

export function encodeOpen(options: ConnectionOptions): Buffer {
  return encodeComposite(Descriptor.open, [
    types.wrap_string(options.containerId),
    optional(options.hostname, types.wrap_string),
    types.wrap_uint(options.maxFrameBytes),
    types.wrap_ushort(MAX_SESSIONS - 1),
    types.wrap_uint(Math.ceil(options.idleTimeoutMs / 2)),
    undefined,
    undefined,
    wrapSymbols(options.offeredCapabilities),
    wrapSymbols(options.paced ? [PACED_CAPABILITY] : []),
    optional(options.properties, types.wrap_symbolic_map),
  ]);
}

export function encodeBegin(remoteChannel: number | undefined): Buffer {
  return encodeComposite(Descriptor.begin, [
    optional(remoteChannel, types.wrap_ushort),
    types.wrap_uint(0),
    types.wrap_uint(SESSION_WINDOW),
    types.wrap_uint(SESSION_WINDOW),
    types.wrap_uint(MAX_HANDLE),
  ]);
}

export interface OwnAttach extends Pick<Attach, 'name' | 'handle' | 'isReceiver'> {
  senderSettleMode: number;
  receiverSettleMode: number;
  source?: Buffer;
  target?: Buffer;
  maxMessageBytes: number;
  offeredCapabilities?: string[];
}

export function encodeAttach(attach: OwnAttach): Buffer {
  const hasLimit = attach.isReceiver && Number.isFinite(attach.maxMessageBytes);
  return encodeComposite(Descriptor.attach, [
    types.wrap_string(attach.name),
    types.wrap_uint(attach.handle),
    types.wrap_boolean(attach.isReceiver),
    types.wrap_ubyte(attach.senderSettleMode),
    types.wrap_ubyte(attach.receiverSettleMode),
    attach.source,
    attach.target,
    undefined,
    undefined,
    attach.isReceiver ? undefined : types.wrap_uint(0),
    hasLimit ? types.wrap_ulong(attach.maxMessageBytes) : undefined,
    wrapSymbols(attach.offeredCapabilities),
  ]);
}

export function encodeDetach(detach: Omit<Detach, 'kind'>, maxFrameBytes: number): Buffer {
  return encodeComposite(Descriptor.detach, [
    types.wrap_uint(detach.handle),
    types.wrap_boolean(detach.closed),
    encodeError(detach.error, maxFrameBytes),
  ]);
}

export function encodeEnd(): Buffer {
  return encodeComposite(Descriptor.end, []);
}

export function encodeClose(error: AmqpError | undefined, maxFrameBytes: number): Buffer {
  return encodeComposite(Descriptor.close, [encodeError(error, maxFrameBytes)]);
}

function encodeError(error: AmqpError | undefined, maxFrameBytes: number): Buffer {
  const writer = new Writer(256);
  writeError(writer, error, maxFrameBytes);
  return writer.take();
}
