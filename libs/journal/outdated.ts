/** The things whose records are out of date, kept until a commit that holds them has succeeded. */
export class Outdated<T> {
  private waiting = new Set<T>();
  private writing = new Set<T>();
  /** The same one is mostly added many times in a row. */
  private latest: T | undefined;

  add(item: T): void {
    if (item !== this.latest) this.waiting.add(item);
    this.latest = item;
  }

  has(item: T): boolean {
    return this.waiting.has(item) || this.writing.has(item);
  }

  collect(): ReadonlySet<T> {
    this.latest = undefined;
    [this.waiting, this.writing] = [this.writing, this.waiting];
    return this.writing;
  }

  finish(succeeded: boolean): void {
    if (!succeeded) for (const item of this.writing) this.waiting.add(item);
    this.writing.clear();
  }
}
