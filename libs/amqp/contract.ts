import type { AmqpError } from './errors.js';
import type { Receiver } from './receiver.js';
import type { Sasl } from './sasl.js';
import type { Sender } from './sender.js';

/** A byte stream. None of its methods may call back into the connection before returning. */
export interface Transport {
  /** False means congested, until `Connection.drained` is called. */
  write(chunks: Buffer[]): boolean;
  pause(): void;
  resume(): void;
  /** Closes the sending side, after what has been written. */
  end(): void;
  destroy(): void;
}

export interface ConnectionOptions {
  containerId: string;
  sasl: Sasl;
  hostname?: string;
  offeredCapabilities?: string[];
  properties?: Record<string, unknown>;
  /** A peer that is silent for this long is dropped. It is told half of this (§2.4.5). */
  idleTimeoutMs: number;
  /** In both directions. */
  maxFrameBytes: number;
  maxMessageBytes: number;
  /** The peer's attach is refused while this many links are open. */
  maxLinks: number;
  /** Bytes in flight follow the measured rate and round trip. It takes effect only if both ends set it. */
  paced?: boolean;
}

/** What the peer said in its open. */
export interface RemotePeer {
  containerId: string;
  desiredCapabilities: string[];
  properties: Record<string, unknown>;
}

export interface ConnectionHandler {
  /** Both opens have been exchanged. */
  opened(): void;
  /** The peer attached a sender. Call `accept` or `refuse` before returning. */
  receiverRequested(link: Receiver): void;
  /** The peer attached a receiver. Call `accept` or `refuse` before returning. */
  senderRequested(link: Sender): void;
  /** Called once, after every link's `closed`. There is no error after a clean close. */
  closed(error?: AmqpError): void;
}
