import { randomInt } from 'node:crypto';

/** A mark is a digest of four words, then the second at which it was made. Second zero means forgotten. */
export const MARK_WORDS = 5;
export const SECOND = 4;
/** With its checksum, a page then fits one page of the disk. */
export const MARKS_PER_PAGE = 200;

/** A mark's place is one number for its page and its index there. */
export const placeOf = (pageNumber: number, index: number): number => pageNumber * 256 + index;
export const pageNumberOf = (place: number): number => place >>> 8;
const offsetOf = (place: number): number => (place & 0xff) * MARK_WORDS;

const MAX_LOAD = 0.75;

/** A hash index of marks, with linear probing. A slot has the mark's hash, so only a match has to read a distant page. */
export class MarkTable {
  readonly pages: Uint32Array[] = [];
  /** Two words a slot: the hash, and the place plus one, which is zero in an empty slot. */
  private slots = new Int32Array(2048);
  private shift = 22;
  private count = 0;
  /** Secret, so that nobody can choose ids that crowd one slot. */
  private readonly multiplier = 2 * randomInt(2 ** 30, 2 ** 31) + 1;

  /** The place of a digest, or -1. */
  find(digest: Uint32Array): number {
    const { slots } = this;
    const hash = this.hashOf(digest[0]!);
    for (let at = this.home(hash); slots[at + 1] !== 0; at = this.next(at)) {
      if (slots[at] === hash && this.holds(slots[at + 1]! - 1, digest)) return slots[at + 1]! - 1;
    }
    return -1;
  }

  word(place: number, index: number): number {
    return this.pages[pageNumberOf(place)]![offsetOf(place) + index]!;
  }

  insert(place: number): void {
    if (2 * ++this.count > MAX_LOAD * this.slots.length) {
      const old = this.slots;
      this.slots = new Int32Array(2 * old.length);
      this.shift--;
      for (let at = 0; at < old.length; at += 2) if (old[at + 1] !== 0) this.occupy(old[at]!, old[at + 1]!);
    }
    this.occupy(this.hashOf(this.word(place, 0)), place + 1);
  }

  /** Forgets the mark at a place, if there is one. */
  remove(place: number): void {
    if (this.word(place, SECOND) === 0) return;
    this.pages[pageNumberOf(place)]![offsetOf(place) + SECOND] = 0;
    this.count--;
    const { slots } = this;
    const mask = slots.length - 1;
    let gap = this.home(this.hashOf(this.word(place, 0)));
    while (slots[gap + 1] !== place + 1) gap = this.next(gap);
    // Later entries of the run move back, so that no search stops at the gap.
    for (let at = this.next(gap); slots[at + 1] !== 0; at = this.next(at)) {
      if (((at - this.home(slots[at]!)) & mask) < ((at - gap) & mask)) continue;
      slots[gap] = slots[at]!;
      slots[gap + 1] = slots[at + 1]!;
      gap = at;
    }
    slots[gap + 1] = 0;
  }

  private holds(place: number, digest: Uint32Array): boolean {
    return digest.every((word, index) => word === this.word(place, index));
  }

  private occupy(hash: number, entry: number): void {
    const { slots } = this;
    let at = this.home(hash);
    while (slots[at + 1] !== 0) at = this.next(at);
    slots[at] = hash;
    slots[at + 1] = entry;
  }

  private hashOf(firstWord: number): number {
    return Math.imul(firstWord, this.multiplier);
  }

  private home(hash: number): number {
    return 2 * (hash >>> this.shift);
  }

  private next(at: number): number {
    return (at + 2) & (this.slots.length - 1);
  }
}
