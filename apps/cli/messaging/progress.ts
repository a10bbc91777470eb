import { note } from '../as-text.js';

const TERMINAL_INTERVAL_MS = 1000;
const LOG_INTERVAL_MS = 5000;

/** Tells standard error how long work is going. Short work says nothing. */
export class Progress {
  private messageCount = 0;
  private byteCount = 0;
  private shown = '';
  private readonly timer: NodeJS.Timeout;

  constructor(private readonly verb: string) {
    // A line that is drawn over and over would mix with what is printed on the same terminal.
    const isInPlace = process.stderr.isTTY && !process.stdout.isTTY;
    const show = () => {
      if (this.text === this.shown) return;
      this.shown = this.text;
      if (isInPlace) process.stderr.write(`\r${this.text}\x1b[K`);
      else note(this.text);
    };
    this.timer = setInterval(show, isInPlace ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
  }

  add(byteCount: number): void {
    this.messageCount++;
    this.byteCount += byteCount;
  }

  end(): void {
    clearInterval(this.timer);
    if (this.shown) note(`${this.text} in all`);
  }

  private get text(): string {
    const { verb, messageCount, byteCount } = this;
    return `${verb} ${messageCount} message${messageCount === 1 ? '' : 's'}, ${(byteCount / 1e6).toFixed(1)} MB`;
  }
}
