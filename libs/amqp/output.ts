import { Writer } from '../encoding/index.js';
import type { Transport } from './contract.js';
import { ErrorCondition, ProtocolError } from './errors.js';
import { FrameType } from './input.js';
import { MAX_TICK_BYTES, MIN_FRAME_BYTES } from './limits.js';
import { type Disposition, type Flow, TRANSFER_OVERHEAD_BYTES, writeTransfer } from './traffic-frames.js';

const SLAB_BYTES = 64 << 10;
/** From this size on, one more buffer in the write is cheaper than a copy. */
const BY_REFERENCE_BYTES = 4096;
const FRAME_HEADER_BYTES = 8;

/** Gathers the frames of one tick into one write. */
export class Output {
  /** The peer's limit. */
  maxFrameBytes = MIN_FRAME_BYTES;
  isCongested = false;
  /** What has been written since the transport became congested, transfers apart. */
  unreadReplyBytes = 0;
  private readonly writer = new Writer(SLAB_BYTES);
  private chunks: Buffer[] = [];
  private tickBytes = 0;
  private isStopped = false;

  constructor(
    private readonly transport: Transport,
    private readonly events: { pending(): void; written(): void },
  ) {}

  /** Whether this tick has had its share of transfers. */
  get isFull(): boolean {
    return this.tickBytes >= MAX_TICK_BYTES;
  }

  startTick(): void {
    this.tickBytes = 0;
  }

  drained(): void {
    this.isCongested = false;
    this.unreadReplyBytes = 0;
  }

  protocolHeader(header: Buffer): void {
    this.append(header, 0, header.length);
    this.events.pending();
  }

  /** A frame of the handshake, during which the peer's limit is not known. */
  handshake(type: number, performative: Buffer): void {
    this.frameHeader(FRAME_HEADER_BYTES + performative.length, type, 0);
    this.append(performative, 0, performative.length);
  }

  control(channel: number, performative: Buffer): void {
    const size = FRAME_HEADER_BYTES + performative.length;
    if (size > this.maxFrameBytes) {
      const description = `a frame of ${size} bytes does not fit the max-frame-size of ${this.maxFrameBytes}`;
      throw new ProtocolError(ErrorCondition.frameTooSmall, description);
    }
    this.frameHeader(size, FrameType.amqp, channel);
    this.append(performative, 0, performative.length);
    this.countReply(size);
  }

  heartbeat(): void {
    this.frameHeader(FRAME_HEADER_BYTES, FrameType.amqp, 0);
  }

  traffic(channel: number, performative: Flow | Disposition): void {
    const { writer } = this;
    this.frameHeader(0, FrameType.amqp, channel);
    const start = writer.length - FRAME_HEADER_BYTES;
    performative.write(writer, this.maxFrameBytes);
    writer.setWord(start, writer.length - start);
    this.countReply(writer.length - start);
  }

  /** Starts a transfer frame, whose payload the caller appends. */
  transfer(channel: number, handle: number, id: number, settled: boolean, more: boolean, payloadBytes: number): void {
    this.frameHeader(TRANSFER_OVERHEAD_BYTES + payloadBytes, FrameType.amqp, channel);
    writeTransfer(this.writer, handle, id, settled, more);
    this.tickBytes += TRANSFER_OVERHEAD_BYTES + payloadBytes;
  }

  append(bytes: Buffer, from: number, to: number): void {
    const part = to - from === bytes.length ? bytes : bytes.subarray(from, to);
    if (part.length >= BY_REFERENCE_BYTES) {
      this.cut();
      this.chunks.push(part);
    } else {
      if (this.writer.room < part.length) this.cut();
      this.writer.raw(part);
    }
  }

  write(): void {
    this.cut();
    const { chunks } = this;
    if (chunks.length === 0 || this.isStopped) return;
    this.chunks = [];
    if (!this.transport.write(chunks)) this.isCongested = true;
    this.events.written();
  }

  stop(): void {
    this.isStopped = true;
    this.chunks = [];
  }

  private frameHeader(size: number, type: number, channel: number): void {
    const { writer } = this;
    // Near the end of a slab the piece is cut, or all of it would be moved to the next.
    if (writer.room < 128) this.cut();
    writer.word(size);
    writer.word((2 << 24) | (type << 16) | channel);
    this.events.pending();
  }

  private countReply(byteCount: number): void {
    if (this.isCongested) this.unreadReplyBytes += byteCount;
  }

  private cut(): void {
    if (this.writer.length > 0) this.chunks.push(this.writer.take());
  }
}
