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

/** One byte of a digest, never zero. */
const tagOf = (secondWord: number): number => secondWord & 0xff || 1;

/** A hash index of marks, with linear probing, in five bytes a slot. */
export class MarkTable {
  readonly pages: Uint32Array[] = [];
  /** Zero is an empty slot. Most searches are for a new key, and read nothing else: memory this far away is slow. */
  private tags = new Uint8Array(1024);
  private places = new Uint32Array(1024);
  private shift = 22;
  private count = 0;
  /** Secret, so that nobody can choose ids that crowd one slot. */
  private readonly multiplier = 2 * randomInt(2 ** 30, 2 ** 31) + 1;

  /** The place of a digest, or -1. */
  find(digest: Uint32Array): number {
    const { tags } = this;
    const tag = tagOf(digest[1]!);
    for (let slot = this.home(digest[0]!); tags[slot] !== 0; slot = (slot + 1) & (tags.length - 1)) {
      if (tags[slot] !== tag) continue;
      const place = this.places[slot]!;
      if (digest.every((word, index) => word === this.word(place, index))) return place;
    }
    return -1;
  }

  word(place: number, index: number): number {
    return this.pages[pageNumberOf(place)]![offsetOf(place) + index]!;
  }

  insert(place: number): void {
    if (++this.count * 2 > this.tags.length) {
      const { tags, places } = this;
      this.tags = new Uint8Array(2 * tags.length);
      this.places = new Uint32Array(2 * tags.length);
      this.shift--;
      for (let slot = 0; slot < tags.length; slot++) if (tags[slot] !== 0) this.occupy(places[slot]!);
    }
    this.occupy(place);
  }

  /** Forgets the mark at a place, if there is one. */
  remove(place: number): void {
    if (this.word(place, SECOND) === 0) return;
    this.pages[pageNumberOf(place)]![offsetOf(place) + SECOND] = 0;
    this.count--;
    const { tags, places } = this;
    const mask = tags.length - 1;
    let gap = this.home(this.word(place, 0));
    while (places[gap] !== place) gap = (gap + 1) & mask;
    // Later entries of the run move back, so that no search stops at the gap.
    for (let slot = (gap + 1) & mask; tags[slot] !== 0; slot = (slot + 1) & mask) {
      const home = this.home(this.word(places[slot]!, 0));
      if (((slot - home) & mask) < ((slot - gap) & mask)) continue;
      tags[gap] = tags[slot]!;
      places[gap] = places[slot]!;
      gap = slot;
    }
    tags[gap] = 0;
  }

  private occupy(place: number): void {
    const { tags } = this;
    let slot = this.home(this.word(place, 0));
    while (tags[slot] !== 0) slot = (slot + 1) & (tags.length - 1);
    tags[slot] = tagOf(this.word(place, 1));
    this.places[slot] = place;
  }

  private home(firstWord: number): number {
    return Math.imul(firstWord, this.multiplier) >>> this.shift;
  }
}
