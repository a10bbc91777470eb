import type { Clock } from '../clock/index.js';

const MIN_WINDOW_BYTES = 32 << 10;
const MAX_WINDOW_BYTES = 32 << 20;
/** Covers the ticks of both ends, which is all of the round trip on a fast local link. */
const SLACK_MS = 50;
/** How far a link may pass the window when one of lower precedence has filled it. */
const OVERTAKING_BYTES = 32 << 10;
/** Frames of one tick share a mark up to this size. */
const MARK_BYTES = 8 << 10;
const PROBE_INTERVAL_MS = 30_000;
const MIN_PROBE_INTERVAL_MS = 3000;
/** Two ends start their probes half a round trip apart. The second frame keeps the path clear for the later end. */
export const PROBE_FRAMES = 2;
const MIN_RATE_PERIOD_MS = 1000;

/** A run of frames in flight, and the state of the path when it left. */
interface Mark {
  /** The count of all frames sent, up to its last. */
  frameCount: number;
  bytes: number;
  sentAt: number;
  deliveredBytes: number;
  deliveredAt: number;
  /** When the last of the bytes delivered by then had left. */
  deliveredSentAt: number;
  isProbe: boolean;
}

/**
 * Keeps the bytes in flight near what the path holds, so that the backlog waits here, where precedence counts, and not
 * in the buffers of the network. As in BBR, the path is its highest recent delivery rate and its least round trip.
 */
export class Pacer {
  private windowBytes = MIN_WINDOW_BYTES;
  private readonly marks: Mark[] = [];
  private openMark: Mark | undefined;
  private framesSent = 0;
  private inFlightBytes = 0;
  private deliveredBytes = 0;
  private deliveredAt = 0;
  private deliveredSentAt = 0;
  private filledAt = -Infinity;
  private fillerPrecedence = Infinity;

  // Bytes per millisecond: the highest sample of this period, and of the one before.
  private rate = 0;
  private earlierRate = 0;
  private periodStartedAt = 0;
  private peakRateSinceProbe = 0;

  private minRoundTripMs = Infinity;
  private roundTripConfirmedAt = 0;
  private probedAt = -Infinity;
  /** A probe lets the path empty, and then times frames one by one. */
  private probeFramesLeft = 0;

  /** `announceProbe` asks the peer to probe too. Otherwise each end would time the other's queue, and add to its own. */
  constructor(
    private readonly clock: Clock,
    private readonly announceProbe: () => void,
  ) {}

  admits(precedence: number): boolean {
    return this.inFlightBytes < this.limitBytes + (precedence > this.fillerPrecedence ? OVERTAKING_BYTES : 0);
  }

  sent(frameBytes: number, precedence: number): void {
    if (!this.openMark || this.openMark.bytes >= MARK_BYTES) this.openMark = this.addMark();
    this.openMark.frameCount = ++this.framesSent;
    this.openMark.bytes += frameBytes;
    if (this.inFlightBytes < this.limitBytes) this.fillerPrecedence = precedence;
    this.inFlightBytes += frameBytes;
    if (this.inFlightBytes >= this.windowBytes) this.filledAt = this.openMark.sentAt;
  }

  endTick(): void {
    this.openMark = undefined;
  }

  /** `frameCount` is that of all frames that have left the path. */
  acknowledged(frameCount: number): void {
    const now = this.clock.elapsed();
    let newest: Mark | undefined;
    while (this.marks.length > 0 && this.marks[0]!.frameCount <= frameCount) {
      newest = this.marks.shift()!;
      this.inFlightBytes -= newest.bytes;
      this.deliveredBytes += newest.bytes;
      if (newest.isProbe) this.countProbeFrame(now);
    }
    if (!newest) return;
    if (newest === this.openMark) this.openMark = undefined;
    this.deliveredAt = now;
    this.deliveredSentAt = newest.sentAt;
    this.sample(newest, now);
  }

  /** An end that has been quiet is in nobody's way. */
  joinProbe(): void {
    const isBusy = this.inFlightBytes > 0 || this.clock.elapsed() - this.deliveredAt < SLACK_MS;
    if (isBusy) this.probeFramesLeft = PROBE_FRAMES;
  }

  private get limitBytes(): number {
    return this.probeFramesLeft === 0 ? this.windowBytes : 1;
  }

  private addMark(): Mark {
    const sentAt = this.clock.elapsed();
    if (this.inFlightBytes === 0) this.deliveredAt = this.deliveredSentAt = sentAt;
    const isProbe = this.probeFramesLeft > 0 && this.inFlightBytes === 0;
    const { deliveredBytes, deliveredAt, deliveredSentAt } = this;
    const mark = { frameCount: 0, bytes: 0, sentAt, deliveredBytes, deliveredAt, deliveredSentAt, isProbe };
    this.marks.push(mark);
    return mark;
  }

  private countProbeFrame(now: number): void {
    if (this.probeFramesLeft-- === PROBE_FRAMES) this.minRoundTripMs = Infinity;
    this.probedAt = this.periodStartedAt = now;
    this.peakRateSinceProbe = 0;
  }

  private sample(mark: Mark, now: number): void {
    const roundTripMs = now - mark.sentAt;
    if (roundTripMs <= this.minRoundTripMs) {
      this.minRoundTripMs = roundTripMs;
      this.roundTripConfirmedAt = now;
    }
    const targetMs = 2 * this.minRoundTripMs + SLACK_MS;

    // A sender with little to say learns nothing of the path's limit, so its samples can only raise the rate.
    const showsLimit = this.probeFramesLeft === 0 && (this.filledAt >= mark.sentAt || roundTripMs > targetMs);
    if (showsLimit && now - this.periodStartedAt > Math.max(MIN_RATE_PERIOD_MS, 2 * targetMs)) {
      this.earlierRate = this.rate;
      this.rate = 0;
      this.periodStartedAt = now;
    }
    // Acknowledgements that bunch up must not make the path look faster than the bytes were sent.
    const intervalMs = Math.max(1, now - mark.deliveredAt, mark.sentAt - mark.deliveredSentAt);
    this.rate = Math.max(this.rate, (this.deliveredBytes - mark.deliveredBytes) / intervalMs);
    const rate = Math.max(this.rate, this.earlierRate);
    this.windowBytes = Math.min(MAX_WINDOW_BYTES, Math.max(MIN_WINDOW_BYTES, rate * targetMs));

    // A longer round trip looks like a lower rate until a probe tells them apart.
    this.peakRateSinceProbe = Math.max(this.peakRateSinceProbe, rate);
    const hasFallen = rate < 0.7 * this.peakRateSinceProbe && now - this.probedAt > MIN_PROBE_INTERVAL_MS;
    if (showsLimit && (hasFallen || now - this.roundTripConfirmedAt > PROBE_INTERVAL_MS)) {
      this.probeFramesLeft = PROBE_FRAMES;
      this.announceProbe();
    }
  }
}
