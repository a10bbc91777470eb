import { hash } from 'node:crypto';
import type { Clock } from '../clock/index.js';
import type { Committer, Contributor } from './committer.js';
import { MARK_WORDS, MARKS_PER_PAGE, MarkTable, pageNumberOf, placeOf, SECOND } from './mark-table.js';
import { Outdated } from './outdated.js';
import { type Change, type Store, seal, serialKey, unseal } from './store.js';

const PREFIX = 'marks:';
const WINDOW_SECONDS = 3600;
/** With no length given, Node looks at the algorithm's name again for each digest. */
const DIGEST_FORM = { outputEncoding: 'latin1', outputLength: 32 } as const;

/** Up to 200 marks of one source, oldest first. It is one record. */
interface Page {
  /** Empty for marks that are another node's to store. */
  key: string;
  number: number;
  /** Zero once it is dropped. */
  count: number;
  newestSecond: number;
}

/** Duplicate marks: 128-bit digests of the keys seen in the last hour, within a budget. */
export class Marks implements Contributor {
  /** Marks that the budget pushed out before their hour was over. */
  evictedCount = 0;
  private readonly table = new MarkTable();
  private readonly bySource = new Map<string, Page[]>();
  private readonly byNumber: Page[] = [];
  private readonly freeNumbers: number[] = [];
  private readonly outdated = new Outdated<Page>();
  private readonly digest = new Uint32Array(4);
  private nextSerial = 0;
  /** Places marked since the last commit that succeeded, and how many of them the running commit holds. */
  private uncommitted: number[] = [];
  private committingCount = 0;
  /** Set within `keeping`. */
  private keep: { refusable?: Set<number> } | undefined;

  constructor(
    private readonly committer: Committer,
    private readonly clock: Clock,
    public maxMarks: number,
  ) {}

  async load(store: Store, onDamage: (key: string) => void): Promise<void> {
    for await (const { key, value } of store.scan(PREFIX)) {
      const [, serial, source = ''] = key.split(':');
      this.nextSerial = Math.max(this.nextSerial, Number(serial) + 1);
      const page = this.addPage(key, source);
      const content = unseal(value);
      if (!content) onDamage(key);
      const words = this.table.pages[page.number]!;
      content?.copy(new Uint8Array(words.buffer));
      page.count = (content?.length ?? 0) / (4 * MARK_WORDS);
      for (let index = 0; index < page.count; index++) {
        const second = words[index * MARK_WORDS + SECOND]!;
        if (second !== 0) this.table.insert(placeOf(page.number, index));
        page.newestSecond = Math.max(page.newestSecond, second);
      }
    }
    for (const pages of this.bySource.values()) pages.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  /** Marks a key, in the next commit. False if it is marked already. */
  add(source: string, key: string): boolean {
    const second = Math.ceil(this.clock.now() / 1000);
    const known = this.find(source, key);
    if (known >= 0) {
      if (second - this.table.word(known, SECOND) <= WINDOW_SECONDS && !this.mayVanish(known)) return false;
      this.forgetAt(known);
    }
    const page = this.pageWithRoom(source, true);
    const place = this.append(page, second);
    if (!this.keep) this.uncommitted.push(place);
    this.outdated.add(page);
    return true;
  }

  /** For messages that are tried until they are stored: what `action` marks outlasts a failed commit. */
  keeping(action: () => void): void {
    this.keep = {};
    try {
      action();
    } finally {
      this.keep = undefined;
    }
  }

  /** Takes in a record of marks that another member of the group has committed. They stay in memory only. */
  learn(key: string, record: Buffer): void {
    const words = new Uint32Array(new Uint8Array(unseal(record) ?? []).buffer);
    const shelf = `${key.split(':')[2]} learned`;
    for (let at = 0; at < words.length; at += MARK_WORDS) {
      const second = words[at + SECOND]!;
      this.digest.set(words.subarray(at, at + SECOND));
      if (second !== 0 && this.table.find(this.digest) < 0) this.append(this.pageWithRoom(shelf, false), second);
    }
  }

  async learnAll(store: Store): Promise<void> {
    for await (const { key, value } of store.scan(PREFIX)) this.learn(key, value);
  }

  forget(source: string, key: string): void {
    const place = this.find(source, key);
    if (place >= 0) this.forgetAt(place);
  }

  /** For when a message is lost and its key with it: a repeat is better than a resend that is taken for one. */
  forgetAll(): void {
    for (const [source, pages] of this.bySource) while (pages.length > 0) this.dropOldest(source, pages);
  }

  expire(): void {
    const oldestSecond = this.clock.now() / 1000 - WINDOW_SECONDS;
    for (const [source, pages] of this.bySource) {
      while (pages[0] && pages[0].newestSecond < oldestSecond) this.dropOldest(source, pages);
    }
  }

  collect(changes: Change[]): void {
    this.committingCount = this.uncommitted.length;
    for (const { key, number, count } of this.outdated.collect()) {
      const marks = new Uint8Array(this.table.pages[number]!.buffer, 0, 4 * MARK_WORDS * count);
      if (key) changes.push({ key, value: count > 0 ? seal(marks) : undefined });
    }
  }

  finish(succeeded: boolean): void {
    this.outdated.finish(succeeded);
    // Their messages are refused, so they must not turn the next attempt into a duplicate.
    if (!succeeded) for (const place of this.uncommitted) this.forgetAt(place);
    this.uncommitted = succeeded ? this.uncommitted.slice(this.committingCount) : [];
  }

  /** A message that cannot be refused must not give way to one that still can, or a failed commit would lose both. */
  private mayVanish(place: number): boolean {
    if (!this.keep) return false;
    this.keep.refusable ??= new Set(this.uncommitted);
    return this.keep.refusable.has(place);
  }

  /** Leaves the key's digest in `this.digest`. */
  private find(source: string, key: string): number {
    const bytes = hash('sha256', `${source} ${key}`, DIGEST_FORM);
    for (let at = 0; at < 16; at += 4) {
      this.digest[at / 4] =
        bytes.charCodeAt(at) |
        (bytes.charCodeAt(at + 1) << 8) |
        (bytes.charCodeAt(at + 2) << 16) |
        (bytes.charCodeAt(at + 3) << 24);
    }
    return this.table.find(this.digest);
  }

  private pageWithRoom(source: string, isStored: boolean): Page {
    const page = this.bySource.get(source)?.at(-1);
    if (page && page.count < MARKS_PER_PAGE) return page;
    this.makeRoom();
    return this.addPage(isStored ? `${serialKey(PREFIX, this.nextSerial++)}:${source}` : '', source);
  }

  /** Marks `this.digest`, and returns its place. */
  private append(page: Page, second: number): number {
    const words = this.table.pages[page.number]!;
    const at = page.count * MARK_WORDS;
    for (let i = 0; i < SECOND; i++) words[at + i] = this.digest[i]!;
    words[at + SECOND] = second;
    page.newestSecond = Math.max(page.newestSecond, second);
    const place = placeOf(page.number, page.count++);
    this.table.insert(place);
    return place;
  }

  private forgetAt(place: number): void {
    this.table.remove(place);
    this.outdated.add(this.byNumber[pageNumberOf(place)]!);
    this.committer.eventually();
  }

  private addPage(key: string, source: string): Page {
    const number = this.freeNumbers.pop() ?? this.table.pages.push(new Uint32Array(MARKS_PER_PAGE * MARK_WORDS)) - 1;
    const page = { key, number, count: 0, newestSecond: 0 };
    this.byNumber[number] = page;
    this.bySource.getOrInsert(source, []).push(page);
    return page;
  }

  /** The source with the most marks loses its oldest, so a flood from one shortens no other's window. */
  private makeRoom(): void {
    while ((this.byNumber.length - this.freeNumbers.length) * MARKS_PER_PAGE >= this.maxMarks) {
      const [source, pages] = [...this.bySource].reduce((most, each) =>
        each[1].length > most[1].length ? each : most,
      );
      this.evictedCount += pages[0]!.count;
      this.dropOldest(source, pages);
    }
  }

  private dropOldest(source: string, pages: Page[]): void {
    const page = pages.shift()!;
    if (pages.length === 0) this.bySource.delete(source);
    while (page.count > 0) this.table.remove(placeOf(page.number, --page.count));
    this.freeNumbers.push(page.number);
    this.outdated.add(page);
    this.committer.eventually();
  }
}
