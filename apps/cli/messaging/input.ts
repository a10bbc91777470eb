import { createReadStream } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { fileError } from '../files.js';

/** Well above an Edge's default limit. It keeps a wrong file from filling the memory. */
const MAX_BODY_BYTES = 256 << 20;
const [LINE_FEED, CARRIAGE_RETURN] = [0x0a, 0x0d];

export interface Input {
  /** The file, and the line if there are lines. */
  origin: string;
  body: Buffer;
}

/** Before anything is sent, so that a mistyped name does not leave half the work done. */
export async function checkReadable(paths: string[]): Promise<void> {
  for (const path of paths.filter((each) => each !== '-')) {
    try {
      await access(path, constants.R_OK);
      if ((await stat(path)).isDirectory()) throw Object.assign(new Error(), { code: 'EISDIR' });
    } catch (error) {
      throw await fileError('read', path, error);
    }
  }
}

/** Each file, or each of its lines that is not empty. The bytes are never decoded. */
export async function* inputsOf(paths: string[], byLines: boolean, signal: AbortSignal): AsyncGenerator<Input> {
  for (const path of paths) {
    const name = path === '-' ? 'standard input' : path;
    const stream = addAbortSignal(signal, path === '-' ? process.stdin : createReadStream(path));
    let [parts, byteCount, lineCount] = [[] as Buffer[], 0, 0];
    const add = (part: Buffer) => {
      parts.push(part);
      byteCount += part.length;
      if (byteCount > MAX_BODY_BYTES) throw new Error(`A message in ${name} has more than ${MAX_BODY_BYTES} bytes.`);
    };
    const endLine = (): Input[] => {
      const line = Buffer.concat(parts);
      const body = line.at(-1) === CARRIAGE_RETURN ? line.subarray(0, -1) : line;
      [parts, byteCount, lineCount] = [[], 0, lineCount + 1];
      return body.length > 0 ? [{ origin: `${name}:${lineCount}`, body }] : [];
    };
    for await (let chunk of stream as AsyncIterable<Buffer>) {
      for (let end = byLines ? chunk.indexOf(LINE_FEED) : -1; end >= 0; end = chunk.indexOf(LINE_FEED)) {
        add(chunk.subarray(0, end));
        yield* endLine();
        chunk = chunk.subarray(end + 1);
      }
      add(chunk);
    }
    yield* byLines ? endLine() : [{ origin: name, body: Buffer.concat(parts) }];
  }
}
