import { firstPassing } from './search.js';

const GONE = Symbol('gone');
const SPARE_PLACES = 64;

/** A map whose keys only grow and mostly leave oldest first. A Map would hash each, and rebuild itself as they pass. */
export class SerialMap<T> {
  size = 0;
  private serials: number[] = [];
  private values: (T | typeof GONE)[] = [];
  /** The place of the oldest entry. */
  private first = 0;

  get oldest(): T | undefined {
    return this.size > 0 ? (this.values[this.first] as T) : undefined;
  }

  /** `serial` must be above all that came before. */
  add(serial: number, value: T): void {
    if (this.values.length > 2 * this.size + SPARE_PLACES) this.closeGaps();
    this.serials.push(serial);
    this.values.push(value);
    this.size++;
  }

  get(serial: number): T | undefined {
    const place = this.placeOf(serial);
    return place < 0 ? undefined : (this.values[place] as T);
  }

  /** Returns what it removed. */
  remove(serial: number): T | undefined {
    const place = this.placeOf(serial);
    if (place < 0) return undefined;
    const { values } = this;
    const value = values[place] as T;
    values[place] = GONE;
    while (this.first < values.length && values[this.first] === GONE) this.first++;
    if (--this.size === 0 && values.length > SPARE_PLACES) this.closeGaps();
    return value;
  }

  /** A copy, oldest first. */
  entries(): [number, T][] {
    return this.values.flatMap((value, place) => (value === GONE ? [] : [[this.serials[place]!, value]]));
  }

  private placeOf(serial: number): number {
    const { serials, first } = this;
    if (this.size === 0) return -1;
    const place = serials[first] === serial ? first : indexOf(serials, serial);
    return place >= 0 && this.values[place] !== GONE ? place : -1;
  }

  private closeGaps(): void {
    const { serials, values, first } = this;
    this.serials = [];
    this.values = [];
    this.first = 0;
    for (let place = first; place < values.length; place++) {
      if (values[place] === GONE) continue;
      this.serials.push(serials[place]!);
      this.values.push(values[place]!);
    }
  }
}

function indexOf(serials: readonly number[], serial: number): number {
  const index = firstPassing(serials.length, (each) => serials[each]! >= serial);
  return serials[index] === serial ? index : -1;
}
