import { Code, Reader, wordAt } from '../encoding/index.js';
import { Descriptor } from './descriptors.js';
import { ErrorCondition, ProtocolError } from './errors.js';
import { MAX_HELD_BYTES, MAX_LOGIN_FRAME_BYTES } from './limits.js';
import { Pieces } from './pieces.js';

/** Of a protocol header (§2.2) and of a frame header (§2.3.1) alike. */
const HEADER_BYTES = 8;
const NOTHING = Buffer.alloc(0);
const NO_PARTS: readonly Buffer[] = Object.freeze([]);

export const FrameType = { amqp: 0, sasl: 1 } as const;

export interface InputSink {
  protocolHeader(header: Buffer): void;
  /** `rest` continues the payload of a transfer that straddled reads. It is empty for any other frame. */
  frame(type: number, channel: number, body: Reader, rest: readonly Buffer[]): void;
}

/** Cuts the byte stream into protocol headers and frames. */
export class Input {
  expectsProtocolHeader = true;
  maxFrameBytes = MAX_LOGIN_FRAME_BYTES;
  private state: 'reading' | 'holding' | 'stopped' = 'reading';
  private held: Pieces | undefined;
  private readonly reader = new Reader(NOTHING);
  /** The header of the frame that straddles reads. */
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private headerLength = 0;
  private body: Pieces | undefined;
  private missingBytes = 0;

  constructor(private readonly sink: InputSink) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length && this.state === 'reading') {
      if (this.body) {
        at = this.continueBody(this.body, chunk, at);
      } else if (this.headerLength > 0 || this.expectsProtocolHeader || chunk.length - at < HEADER_BYTES) {
        at = this.continueHeader(chunk, at);
      } else {
        const end = at + this.frameSize(chunk, at);
        if (end > chunk.length) {
          at = this.continueHeader(chunk, at);
        } else {
          this.emit(chunk, at, chunk, at + HEADER_BYTES, end, NO_PARTS);
          at = end;
        }
      }
    }
    this.reader.bytes = NOTHING;
    if (this.state === 'holding') this.keep(chunk, at);
  }

  /** Keeps what follows the present frame unread, until `release`. */
  hold(): void {
    if (this.state === 'reading') this.state = 'holding';
  }

  release(): void {
    if (this.state !== 'holding') return;
    const { held } = this;
    this.state = 'reading';
    this.held = undefined;
    if (held) this.push(held.join());
  }

  stop(): void {
    this.state = 'stopped';
    this.held = this.body = undefined;
  }

  private keep(chunk: Buffer, at: number): void {
    this.held ??= new Pieces();
    this.held.add(chunk, at, chunk.length, false);
    if (this.held.length > MAX_HELD_BYTES) {
      throw new ProtocolError(ErrorCondition.resourceLimit, `over ${MAX_HELD_BYTES} bytes came ahead of the login`);
    }
  }

  private frameSize(bytes: Buffer, at: number): number {
    const size = wordAt(bytes, at);
    if (size > this.maxFrameBytes) {
      const description = `a frame of ${size} bytes is past the limit of ${this.maxFrameBytes}`;
      throw new ProtocolError(ErrorCondition.framing, description);
    }
    const bodyOffset = 4 * bytes[at + 4]!;
    if (bodyOffset < HEADER_BYTES || bodyOffset > size) {
      throw new ProtocolError(ErrorCondition.framing, `a frame of ${size} bytes has its body at ${bodyOffset}`);
    }
    return size;
  }

  private continueHeader(chunk: Buffer, from: number): number {
    const { header } = this;
    let at = from;
    while (this.headerLength < HEADER_BYTES && at < chunk.length) header[this.headerLength++] = chunk[at++]!;
    if (this.headerLength < HEADER_BYTES) return at;
    this.headerLength = 0;
    if (this.expectsProtocolHeader) {
      this.expectsProtocolHeader = false;
      this.sink.protocolHeader(header);
      return at;
    }
    this.missingBytes = this.frameSize(header, 0) - HEADER_BYTES;
    if (this.missingBytes > 0) this.body = new Pieces();
    else this.emit(header, 0, NOTHING, 0, 0, NO_PARTS);
    return at;
  }

  private continueBody(body: Pieces, chunk: Buffer, at: number): number {
    const end = Math.min(chunk.length, at + this.missingBytes);
    this.missingBytes -= end - at;
    body.add(chunk, at, end, this.missingBytes === 0);
    if (this.missingBytes > 0) return end;
    this.body = undefined;
    const parts = body.list();
    // A payload is left in parts, so that a message of many frames is still copied only once.
    const staysInParts = parts.length === 1 || (this.header[4] === 2 && startsWithWholeTransfer(parts[0]!));
    const first = staysInParts ? parts[0]! : body.join();
    this.emit(this.header, 0, first, 0, first.length, staysInParts ? parts.slice(1) : NO_PARTS);
    return end;
  }

  private emit(header: Buffer, at: number, body: Buffer, from: number, to: number, rest: readonly Buffer[]): void {
    const { reader } = this;
    reader.bytes = body;
    reader.at = from + 4 * header[at + 4]! - HEADER_BYTES;
    reader.end = to;
    this.sink.frame(header[at + 5]!, (header[at + 6]! << 8) | header[at + 7]!, reader, rest);
  }
}

function startsWithWholeTransfer(bytes: Buffer): boolean {
  if (bytes.length < 8 || bytes.readUIntBE(0, 3) !== ((Code.smallUlong << 8) | Descriptor.transfer)) return false;
  if (bytes[3] === Code.list8) return 5 + bytes[4]! <= bytes.length;
  return bytes[3] === Code.list32 && 8 + bytes.readUInt32BE(4) <= bytes.length;
}
