import type { Copy } from '../journal/index.js';
import { firstPassing } from '../ordered/index.js';

const CHUNK_LENGTH = 256;

/** Copies in the order of their arrival. Chunks keep it cheap to take one from, or put one back in, the middle. */
export class CopyList {
  private chunks: Copy[][] = [];

  get isEmpty(): boolean {
    return this.chunks.length === 0;
  }

  add(copy: Copy): void {
    const { chunks } = this;
    const last = chunks.at(-1);
    if (!last || copy > last[last.length - 1]!) {
      if (last && last.length < CHUNK_LENGTH) last.push(copy);
      else chunks.push([copy]);
      return;
    }
    const index = this.chunkAfter(copy);
    const chunk = chunks[index]!;
    chunk.splice(indexAfter(chunk, copy), 0, copy);
    if (chunk.length >= 2 * CHUNK_LENGTH) chunks.splice(index + 1, 0, chunk.splice(CHUNK_LENGTH));
  }

  /** The first copy that came after `cursor`. */
  after(cursor: Copy): Copy | undefined {
    if (this.isEmpty) return undefined;
    const first = this.chunks[0]![0]!;
    if (first > cursor) return first;
    const chunk = this.chunks[this.chunkAfter(cursor)];
    return chunk?.[indexAfter(chunk, cursor)];
  }

  has(copy: Copy): boolean {
    return this.after(copy - 1) === copy;
  }

  /** A cursor after which about this many copies are left. */
  cursorLeaving(count: number): Copy {
    let index = this.chunks.length - 1;
    for (let left = count; left > 0 && index >= 0; index--) left -= this.chunks[index]!.length;
    return this.chunks[index]?.at(-1) ?? -1;
  }

  /** The copy must be in the list. */
  remove(copy: Copy): void {
    const { chunks } = this;
    const isFirst = chunks[0]![0] === copy;
    const index = isFirst ? 0 : this.chunkAfter(copy - 1);
    const chunk = chunks[index]!;
    if (isFirst) chunk.shift();
    else chunk.splice(indexAfter(chunk, copy - 1), 1);
    if (chunk.length === 0) chunks.splice(index, 1);
  }

  /** Removes the copies that pass the test. */
  extract(test: (copy: Copy) => boolean, into: Copy[]): void {
    const { chunks } = this;
    this.chunks = [];
    for (const chunk of chunks) {
      for (const copy of chunk) {
        if (test(copy)) into.push(copy);
        else this.add(copy);
      }
    }
  }

  private chunkAfter(cursor: Copy): number {
    return firstPassing(this.chunks.length, (index) => this.chunks[index]!.at(-1)! > cursor);
  }
}

function indexAfter(chunk: readonly Copy[], cursor: Copy): number {
  return firstPassing(chunk.length, (index) => chunk[index]! > cursor);
}
