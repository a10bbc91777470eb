import { seal, unseal } from './store.js';

export const PAGE_BYTES = 32 * 1024;
/** Longer ids are cut to this, here and in a search. */
const MAX_KEY_BYTES = 200;
const MAX_LABEL_CHARACTERS = 4096;

/** A page starts with where its entries end (uint32), and the lowest and highest copy that ends in it (float64). */
const Page = { entriesEnd: 0, lowestCopy: 4, highestCopy: 12 } as const;
const HEADER_BYTES = 20;
/** An entry starts with its kind. Times and copies are float64, and the other fields uint16: a count, or a label. */
const ARRIVAL = 1;
const ArrivalField = {
  at: 1,
  first: 9,
  count: 17,
  source: 19,
  from: 21,
  topic: 23,
  recipientList: 25,
  note: 27,
} as const;
/** Then come its id and its GUFI, each behind one byte for its length. */
const ID_LENGTH_AT = 29;
const ARRIVAL_BYTES = ID_LENGTH_AT + 2;
const ENDING = 2;
const EndingField = { at: 1, copy: 9, outcome: 17, to: 19, via: 21 } as const;
const ENDING_BYTES = 23;
/** Room for the longest entry, and for the checksum and the store's own header, which must not start another disk page. */
const SPARE_BYTES = ARRIVAL_BYTES + 2 * MAX_KEY_BYTES + 64;

/** A message came in. Its copies are the `count` from `first` on. */
export interface Arrival {
  at: number;
  first: number;
  count: number;
  /** One character a byte. */
  idKey: string;
  gufi: string;
  source: string;
  /** The neighbour that handed it over, or empty. */
  from: string;
  topic: string;
  recipientList: string;
  /** Why it has fewer copies than it might: `duplicate`, or the cause for which it was dropped. */
  note?: string;
}

/** The arrivals to look for: those with one of these id keys or with this GUFI, that `admits` lets through. */
export interface TraceQuery {
  idKeys: readonly string[];
  gufi: string;
  admits(arrival: Arrival): boolean;
}

/** A copy left, or became a dead letter. */
export interface Ending {
  at: number;
  copy: number;
  outcome: string;
  to: string;
  /** The neighbour that took it, or empty. */
  via: string;
}

/** One record of the trace: fixed fields and ids as bytes, and the strings that repeat in a table at its end. */
export class TracePage {
  private readonly bytes = Buffer.allocUnsafeSlow(PAGE_BYTES);
  private readonly view = new DataView(this.bytes.buffer);
  private readonly labels = new Map<string, number>();
  /** By kind of entry and field, the label that was last written there. The next is mostly the same. */
  private readonly latest = Array.from({ length: 3 * ID_LENGTH_AT }, () => ({ text: '', label: -1 }));
  private at = HEADER_BYTES;
  private labelBytes = 0;
  private lowestCopy = Infinity;
  private highestCopy = -1;

  get isFull(): boolean {
    return this.at + this.labelBytes >= PAGE_BYTES - SPARE_BYTES;
  }

  addArrival(arrival: Arrival): void {
    const { view, at } = this;
    view.setUint8(at, ARRIVAL);
    view.setFloat64(at + ArrivalField.at, arrival.at);
    view.setFloat64(at + ArrivalField.first, arrival.first);
    view.setUint16(at + ArrivalField.count, arrival.count);
    this.setLabel(ARRIVAL, ArrivalField.source, arrival.source);
    this.setLabel(ARRIVAL, ArrivalField.from, arrival.from);
    this.setLabel(ARRIVAL, ArrivalField.topic, arrival.topic);
    this.setLabel(ARRIVAL, ArrivalField.recipientList, arrival.recipientList);
    this.setLabel(ARRIVAL, ArrivalField.note, arrival.note ?? '');
    this.at += ID_LENGTH_AT;
    this.addKey(arrival.idKey, 'latin1');
    this.addKey(arrival.gufi, 'utf8');
  }

  addEnding({ at: time, copy, outcome, to, via }: Ending): void {
    const { view, at } = this;
    view.setUint8(at, ENDING);
    view.setFloat64(at + EndingField.at, time);
    view.setFloat64(at + EndingField.copy, copy);
    this.setLabel(ENDING, EndingField.outcome, outcome);
    this.setLabel(ENDING, EndingField.to, to);
    this.setLabel(ENDING, EndingField.via, via);
    this.at += ENDING_BYTES;
    this.lowestCopy = Math.min(this.lowestCopy, copy);
    this.highestCopy = Math.max(this.highestCopy, copy);
  }

  toRecord(): Buffer {
    this.view.setUint32(Page.entriesEnd, this.at);
    this.view.setFloat64(Page.lowestCopy, this.lowestCopy);
    this.view.setFloat64(Page.highestCopy, this.highestCopy);
    return seal(this.bytes.subarray(0, this.at), Buffer.from(JSON.stringify([...this.labels.keys()])));
  }

  clear(): void {
    this.labels.clear();
    for (const latest of this.latest) latest.label = -1;
    this.at = HEADER_BYTES;
    this.labelBytes = 0;
    this.lowestCopy = Infinity;
    this.highestCopy = -1;
  }

  private addKey(key: string, encoding: BufferEncoding): void {
    const length = key === '' ? 0 : this.bytes.write(key, this.at + 1, MAX_KEY_BYTES, encoding);
    this.bytes[this.at] = length;
    this.at += 1 + length;
  }

  private setLabel(kind: number, field: number, text: string): void {
    const latest = this.latest[kind * ID_LENGTH_AT + field]!;
    if (latest.label < 0 || latest.text !== text) {
      latest.text = text;
      latest.label = this.label(text);
    }
    this.view.setUint16(this.at + field, latest.label);
  }

  private label(whole: string): number {
    const text = whole.length > MAX_LABEL_CHARACTERS ? whole.slice(0, MAX_LABEL_CHARACTERS) : whole;
    const known = this.labels.get(text);
    if (known !== undefined) return known;
    this.labelBytes += text.length + 3;
    return this.labels.set(text, this.labels.size).size - 1;
  }
}

/** The lowest and the highest copy that ends in a page. */
export function endingRangeOf(record: Buffer): [number, number] {
  // Past the checksum, which is not worth checking for a hint.
  const page = record.subarray(4);
  if (page.length < HEADER_BYTES) return [Infinity, -1];
  return [page.readDoubleBE(Page.lowestCopy), page.readDoubleBE(Page.highestCopy)];
}

/** Makes the function that finds a query's arrivals in a page, oldest first. */
export function arrivalFinder({ idKeys, gufi, admits }: TraceQuery): (record: Buffer) => Arrival[] {
  const ids = idKeys.map((key) => key.slice(0, MAX_KEY_BYTES));
  const room = Buffer.alloc(MAX_KEY_BYTES);
  const flight = room.toString('latin1', 0, room.write(gufi));
  // Most pages are ruled out by a search for bytes. Without their types, most of the keys are the same bytes.
  const texts = [...new Set([...ids.map((key) => key.slice(1)), flight])].filter(Boolean);
  const needles = texts
    .filter((text) => !texts.some((part) => part !== text && text.includes(part)))
    .map((text) => Buffer.from(text, 'latin1'));

  return (record) => {
    const arrivals: Arrival[] = [];
    if (!needles.some((needle) => record.includes(needle))) return arrivals;
    forEachEntry(record, ARRIVAL, (page, at, label) => {
      const idAt = at + ID_LENGTH_AT + 1;
      const gufiAt = at + ARRIVAL_BYTES + page[at + ID_LENGTH_AT]!;
      const end = gufiAt + page[gufiAt - 1]!;
      const holds = (key: string, from: number, to: number) =>
        key !== '' &&
        key.length === to - from &&
        key.charCodeAt(key.length - 1) === page[to - 1] &&
        key === page.toString('latin1', from, to);
      if (!holds(flight, gufiAt, end) && !ids.some((id) => holds(id, idAt, gufiAt - 1))) return;
      const arrival = {
        at: page.readDoubleBE(at + ArrivalField.at),
        first: page.readDoubleBE(at + ArrivalField.first),
        count: page.readUInt16BE(at + ArrivalField.count),
        source: label(at + ArrivalField.source),
        from: label(at + ArrivalField.from),
        topic: label(at + ArrivalField.topic),
        recipientList: label(at + ArrivalField.recipientList),
        note: label(at + ArrivalField.note),
        idKey: page.toString('latin1', idAt, gufiAt - 1),
        gufi: page.toString('utf8', gufiAt, end),
      };
      if (admits(arrival)) arrivals.push(arrival);
    });
    return arrivals;
  };
}

export function findEndings(record: Buffer, copies: ReadonlySet<number>): Ending[] {
  const endings: Ending[] = [];
  forEachEntry(record, ENDING, (page, at, label) => {
    const copy = page.readDoubleBE(at + EndingField.copy);
    if (!copies.has(copy)) return;
    endings.push({
      at: page.readDoubleBE(at + EndingField.at),
      copy,
      outcome: label(at + EndingField.outcome),
      to: label(at + EndingField.to),
      via: label(at + EndingField.via),
    });
  });
  return endings;
}

/** A damaged page has no entries. */
function forEachEntry(
  record: Buffer,
  kind: number,
  visit: (page: Buffer, at: number, label: (at: number) => string) => void,
): void {
  const page = unseal(record);
  if (!page) return;
  const end = page.readUInt32BE(Page.entriesEnd);
  const labels: string[] = JSON.parse(page.toString('utf8', end));
  const label = (at: number) => labels[page.readUInt16BE(at)]!;
  for (let at = HEADER_BYTES; at < end;) {
    if (page[at] === kind) visit(page, at, label);
    if (page[at] === ENDING) at += ENDING_BYTES;
    else {
      at += ARRIVAL_BYTES + page[at + ID_LENGTH_AT]!;
      at += page[at - 1]!;
    }
  }
}
