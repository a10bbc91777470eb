import { randomUUID } from 'node:crypto';
import type rhea from 'rhea';
import { type Envelope, readEnvelope } from '../message/index.js';
import { parseMailbox, quote } from '../swim/index.js';
import type { Dialler, Resumable } from './dialler.js';
import { type AmqpError, type EmsError, refusal } from './errors.js';
import { Arrival, repeatKeyOf } from './incoming.js';
import type { Repeats } from './repeats.js';
import type { Session, Settle, Source } from './session.js';

/** What all the consumers of one client share. */
export interface ConsumerParts {
  dialler: Dialler;
  repeats: Repeats;
  /** Offers a message to the calls that wait for answers. True if one has taken it. */
  claim(address: string, arrival: Arrival): boolean;
}

interface ConsumerHandler {
  attached?(): void;
  /** There is more in `unclaimed`. */
  arrived?(): void;
  /** It will not resume. */
  ended(error: EmsError): void;
}

/** Reads one source over one connection after another. */
export class Consumer implements Resumable {
  /** What has come and nobody has taken, oldest first. It goes back to the Edge when the link ends. */
  readonly unclaimed: Arrival[] = [];
  private link: rhea.Receiver | undefined;
  private onDetached: ((isConfirmed: boolean) => void) | undefined;
  /** A queue's message is the same on whichever link it comes; each subscription has a copy of its own. */
  private readonly scope: string;

  constructor(
    private readonly parts: ConsumerParts,
    private readonly source: Source,
    private readonly prefetch: number,
    private readonly handler: ConsumerHandler,
  ) {
    const { address, subscription } = source;
    this.scope = subscription ? JSON.stringify(subscription) : parseMailbox(address) ? address : randomUUID();
    parts.dialler.add(this);
  }

  resume(session: Session): void {
    this.link = session.openReceiver(this.source, this.prefetch, {
      attached: () => this.handler.attached?.(),
      message: (bytes, settle) => this.admit(bytes, settle),
      detached: (error) => this.detached(error),
    });
  }

  suspend(): void {
    this.giveBack();
    this.link = undefined;
    this.onDetached?.(false);
  }

  end(error: EmsError): void {
    this.parts.dialler.remove(this);
    this.suspend();
    this.handler.ended(error);
  }

  /** With `isFinal`, a durable subscription ends too. Resolves with whether the Edge has confirmed it. */
  close(isFinal = false): Promise<boolean> {
    return new Promise<boolean>((resolve) => {
      this.onDetached = resolve;
      this.giveBack();
      if (!this.link) resolve(false);
      else if (isFinal) this.link.close();
      else this.link.detach();
    }).finally(() => this.parts.dialler.remove(this));
  }

  /** Each is released by name, since an Edge counts a failed attempt if a consumer leaves having settled nothing. */
  private giveBack(): void {
    for (const arrival of this.unclaimed.splice(0)) arrival.settle('released');
  }

  private detached(error: AmqpError | undefined): void {
    if (this.onDetached) this.onDetached(!error);
    else this.end(refusal(`to deliver ${quote(this.source.address)}`, error));
  }

  private admit(bytes: Buffer, settleDelivery: Settle): void {
    const { repeats, claim } = this.parts;
    const { address, isBrowser } = this.source;
    let envelope: Envelope;
    try {
      envelope = readEnvelope(bytes, 'node');
    } catch (error) {
      return settleDelivery({ rejected: (error as Error).message });
    }
    const settle = isBrowser ? settleDelivery : repeats.admit(repeatKeyOf(this.scope, envelope), settleDelivery);
    if (!settle) return;
    const arrival = new Arrival(envelope, settle);
    if (!isBrowser && claim(address, arrival)) return;
    this.unclaimed.push(arrival);
    this.handler.arrived?.();
  }
}
