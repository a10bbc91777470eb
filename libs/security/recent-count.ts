const WINDOW_SECONDS = 60;

/** How often something has happened within the last minute, to the second. */
export class RecentCount {
  private readonly bySecond = new Map<number, number>();

  get total(): number {
    this.forgetOld();
    return this.bySecond.values().reduce((sum, count) => sum + count, 0);
  }

  add(): void {
    this.forgetOld();
    const second = presentSecond();
    this.bySecond.set(second, (this.bySecond.get(second) ?? 0) + 1);
  }

  private forgetOld(): void {
    const lastForgotten = presentSecond() - WINDOW_SECONDS;
    for (const second of this.bySecond.keys()) if (second <= lastForgotten) this.bySecond.delete(second);
  }
}

function presentSecond(): number {
  return Math.floor(performance.now() / 1000);
}
