import { isUtf8 } from 'node:buffer';
import { createHash, randomUUID } from 'node:crypto';
import { fstatSync, fsync, writeFileSync } from 'node:fs';
import { access, constants, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Received } from '../../../libs/client/index.js';
import { asLine, asText } from '../as-text.js';
import { fileError } from '../files.js';

const MAX_ID_CHARACTERS = 80;

export interface OutputFlags {
  json?: boolean;
  out?: string;
}

/** Where messages go: standard output, or a file each in a folder. */
export class Output {
  private readonly isFile = fstatSync(process.stdout.fd).isFile();

  /** With `isSingle`, standard output gets the body's bytes and no line feed after them. */
  static async open(flags: OutputFlags, isSingle = false): Promise<Output> {
    const { out } = flags;
    try {
      if (out !== undefined) await mkdir(out, { recursive: true }).then(() => access(out, constants.W_OK));
    } catch (error) {
      throw await fileError('write to', out!, error);
    }
    // Each write hears of its own failure.
    process.stdout.on('error', () => {});
    return new Output(flags, isSingle);
  }

  private constructor(
    private readonly flags: OutputFlags,
    private readonly isSingle: boolean,
  ) {}

  /** Resolves when they are on the disk, or a pipe or terminal has taken them. `wrap` shapes the JSON. */
  async write(messages: Received[], wrap = (view: object) => view): Promise<void> {
    const { json, out } = this.flags;
    const files = out === undefined ? [] : await save(out, messages);
    const parts = messages.map((message, at) => {
      const file = files[at];
      if (json) return Buffer.from(jsonLine(wrap(viewOf(message, file))));
      return file === undefined ? this.bodyOf(message) : Buffer.from(`${file}\n`);
    });
    await this.print(Buffer.concat(parts));
    if (this.isFile && out === undefined) await promisify(fsync)(process.stdout.fd);
  }

  async print(data: Buffer | string): Promise<void> {
    try {
      // Node's stream for a file does not notice a write that a full disk cuts short; this does.
      if (this.isFile) writeFileSync(process.stdout.fd, data);
      else
        await new Promise<void>((done, fail) => process.stdout.write(data, (error) => (error ? fail(error) : done())));
    } catch (error) {
      throw await fileError('write to', 'standard output', error);
    }
  }

  private bodyOf({ from, id, topic, body }: Received): Buffer {
    if (process.stdout.isTTY) {
      const title = asLine(`--- ${id} from ${from}${topic ? ` on ${topic}` : ''}, ${body.length} bytes`);
      const text = isUtf8(body) ? asText(body.toString().replaceAll('\r\n', '\n')) : '(not text; use --out or --json)';
      return Buffer.from(`${title}\n${text.trimEnd()}\n`);
    }
    return this.isSingle || body.at(-1) === 0x0a ? body : Buffer.concat([body, Buffer.from('\n')]);
  }
}

export function jsonLine(value: object): string {
  return `${asText(JSON.stringify(value))}\n`;
}

/** The names are those of the HTTP interface. */
function viewOf(message: Received, file: string | undefined): object {
  const { body } = message;
  return {
    message_id: message.id,
    correlation_id: message.correlationId,
    topic: message.topic,
    subject: message.subject,
    reply_to: message.replyTo,
    content_type: message.contentType,
    content_encoding: message.contentEncoding,
    priority: message.priority,
    ttl_ms: message.ttlMs,
    delivery_count: message.deliveryCount,
    properties: message.headers,
    ...(file ? { file } : isUtf8(body) ? { body: body.toString() } : { body_base64: body.toString('base64') }),
  };
}

/** A file appears whole or not at all, so another program may watch the folder. */
async function save(folder: string, messages: Received[]): Promise<string[]> {
  try {
    const saves = messages.map(async (message) => {
      const path = join(folder, fileNameOf(message));
      const draft = join(folder, `.${randomUUID()}.part`);
      try {
        await writeFile(draft, message.body, { flush: true });
        await rename(draft, path);
        return path;
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
    });
    const paths = await Promise.all(saves);
    // A new name lasts only once its folder is on the disk. Windows has no such call.
    if (process.platform === 'win32') return paths;
    await using handle = await open(folder);
    await handle.sync();
    return paths;
  } catch (error) {
    throw await fileError('write to', folder, error);
  }
}

/** The digest keeps different messages apart, and makes a repeat replace its own file. */
function fileNameOf({ from, id, topic, body, contentType = '', contentEncoding }: Received): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([from, id, topic]))
    .update(body)
    .digest('hex');
  const kind = contentEncoding ? undefined : /[/+](xml|json)\b/i.exec(contentType)?.[1]?.toLowerCase();
  const stem = `${from}-${id.slice(0, MAX_ID_CHARACTERS)}`.replace(/[^\w-]/g, '_');
  return `${stem}-${digest.slice(0, 24)}.${kind ?? 'bin'}`;
}
