import type { Broker } from '../broker/index.js';
import type { Writer } from '../encoding/index.js';
import type { Dialect } from './control-packets.js';
import type { Output } from './output.js';
import type { Objection } from './reasons.js';
import type { Session } from './session.js';
import type { PacketWriter } from './traffic-packets.js';

/** What all of a listener's connections share. */
export interface Shared {
  readonly broker: Broker;
  readonly packets: PacketWriter;
  readonly messages: Writer;
}

/** A connection whose client has logged in, as its two directions see it. */
export interface Line extends Shared {
  readonly session: Session;
  readonly dialect: Dialect;
  readonly output: Output;
  /** Sends a packet that the client has asked for, and may not be reading. */
  reply(packet: Buffer): void;
  /** With no objection, the client has ended it. */
  close(objection?: Objection): void;
}
