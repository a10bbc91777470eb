import type { Batch } from './batch.js';

/** The size of the stored messages, by whom they count against. */
export class Accounts<Destination> {
  private readonly accounts = new Map<string, { bytes: number }>();

  constructor(
    /** Whom a message counts against, given the destination of its first copy. */
    private readonly accountOf: (destination: Destination) => string = () => '',
  ) {}

  bytesOf(account: string): number {
    return this.accounts.get(account)?.bytes ?? 0;
  }

  /** `slot` is the message's first. */
  charge(batch: Batch<Destination>, slot: number): void {
    this.grow(this.accountOf(batch.destination(slot)), batch.size(slot));
  }

  refund(batch: Batch<Destination>, slot: number): void {
    this.grow(this.accountOf(batch.destination(slot)), -batch.size(slot));
  }

  private grow(name: string, growth: number): void {
    const account = this.accounts.get(name);
    if (!account) return void this.accounts.set(name, { bytes: growth });
    account.bytes += growth;
    if (account.bytes <= 0) this.accounts.delete(name);
  }
}
