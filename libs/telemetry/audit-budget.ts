const WINDOW_MS = 10_000;
const MAX_LINES_IN_WINDOW = 100;

interface Share {
  event: string;
  client: string | undefined;
  lineCount: number;
}

/**
 * Bounds the audit log. Each account has its own share of each kind of event, and all strangers have one between them,
 * so a flood hides only more of itself. The table is bounded by the accounts in the config.
 */
export class AuditBudget {
  private readonly shares = new Map<string, Share>();

  constructor(private readonly report: (share: Share, leftOut: number) => void) {}

  allows(event: string, client: string | undefined): boolean {
    if (this.shares.size === 0) setTimeout(() => this.closeWindow(), WINDOW_MS).unref();
    const share = this.shares.getOrInsert(`${client} ${event}`, { event, client, lineCount: 0 });
    return ++share.lineCount <= MAX_LINES_IN_WINDOW;
  }

  private closeWindow(): void {
    for (const share of this.shares.values()) {
      if (share.lineCount > MAX_LINES_IN_WINDOW) this.report(share, share.lineCount - MAX_LINES_IN_WINDOW);
    }
    this.shares.clear();
  }
}
