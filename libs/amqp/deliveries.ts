import { SerialMap } from '../ordered/index.js';
import { ACCEPTED, isSameOutcome, type Outcome } from './outcome.js';
import type { Output } from './output.js';
import { Disposition } from './traffic-frames.js';

/** Our outcomes for the peer's deliveries. A run of consecutive ids with one outcome goes out as one range. */
export class Settlements {
  /** It has an outcome or a transaction only while there is a run. */
  private readonly run = new Disposition();

  constructor(
    private readonly output: Output,
    private readonly channel: number,
    private readonly writeSoon: () => void,
  ) {}

  add(id: number, outcome: Outcome | undefined, transactionId: string | undefined, settled: boolean): void {
    const { run } = this;
    const isNext = id === (run.last + 1) >>> 0 && settled === run.settled && transactionId === run.transactionId;
    if (isNext && run.outcome && outcome && isSameOutcome(run.outcome, outcome)) {
      run.last = id;
      return;
    }
    this.write();
    run.first = run.last = id;
    run.outcome = outcome;
    run.transactionId = transactionId;
    run.settled = settled;
    this.writeSoon();
  }

  write(): void {
    if (!this.run.outcome && this.run.transactionId === undefined) return;
    this.output.traffic(this.channel, this.run);
    this.run.outcome = this.run.transactionId = undefined;
  }
}

interface Owner {
  settle(id: number, outcome: Outcome | undefined): void;
  enlist(id: number, outcome: Outcome, transactionId: string): void;
}

/** Our unsettled deliveries on one session. Their ids wrap around only on the wire. */
export class OutgoingDeliveries {
  private readonly owners = new SerialMap<Owner>();
  private nextId = 0;
  /** Settled sends whose last frame is written. */
  private written: number[] = [];

  constructor(
    private readonly output: Output,
    private readonly channel: number,
  ) {}

  add(owner: Owner): number {
    this.owners.add(this.nextId, owner);
    return this.nextId++;
  }

  forget(id: number): void {
    this.owners.remove(id);
  }

  markWritten(id: number): void {
    this.written.push(id);
  }

  settleWritten(): void {
    const { written } = this;
    if (written.length === 0) return;
    this.written = [];
    for (const id of written) this.settle(id, ACCEPTED);
  }

  peerDisposition(disposition: Disposition): void {
    const { first, last, outcome, settled, transactionId } = disposition;
    if (!settled && !outcome) return;
    if (!settled && transactionId === undefined) {
      // A receiver that settles second waits for us (§2.6.12).
      disposition.isReceiver = false;
      disposition.settled = true;
      this.output.traffic(this.channel, disposition);
    }
    const apply = (id: number) => {
      if (outcome && transactionId !== undefined) this.owners.get(id)?.enlist(id, outcome, transactionId);
      // An outcome in a transaction is provisional, so the delivery stays until the peer or the commit settles it.
      if (settled || transactionId === undefined) this.settle(id, transactionId === undefined ? outcome : undefined);
    };
    const span = (last - first) >>> 0;
    // Either way, the range never reaches the deliveries that handlers send meanwhile.
    if (span < this.owners.size && ((this.nextId - last) | 0) > 0) {
      const firstId = this.nextId - ((this.nextId - first) >>> 0);
      for (let i = 0; i <= span; i++) apply(firstId + i);
    } else {
      for (const [id] of this.owners.entries()) if ((id - first) >>> 0 <= span) apply(id);
    }
  }

  /** We settle a delivery whose transaction has been committed (§4.4.2). */
  conclude(id: number, outcome: Outcome): void {
    if (!this.owners.get(id)) return;
    const [first, last] = [id >>> 0, id >>> 0];
    const fields = { isReceiver: false, first, last, settled: true, outcome };
    this.output.traffic(this.channel, Object.assign(new Disposition(), fields));
    this.settle(id, outcome);
  }

  private settle(id: number, outcome: Outcome | undefined): void {
    this.owners.remove(id)?.settle(id, outcome);
  }
}
