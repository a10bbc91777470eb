import { type Answers, type Client, EmsError, type Publication } from '../../../libs/client/index.js';
import { asLine, note } from '../as-text.js';
import { Exit } from '../exit-codes.js';
import { checkReadable, type Input, inputsOf } from './input.js';
import { jsonLine, Output, type OutputFlags } from './output.js';
import { Progress } from './progress.js';
import { type ConnectionFlags, run } from './run.js';

const MAX_OPEN_MESSAGES = 256;
const MAX_OPEN_BYTES = 32 << 20;

export interface SendFlags extends ConnectionFlags, OutputFlags {
  to?: string[];
  ffIce?: string;
  header?: string[];
  lines?: boolean;
  id?: string;
  correlationId?: string;
  subject?: string;
  contentType?: string;
  priority?: number;
  ttl?: number;
  wait?: number;
  retain?: boolean;
}

/** `send`, or with a topic `publish`. */
export function send(topic: string | undefined, files: string[], flags: SendFlags): Promise<void> {
  return run(flags, async (open, signal) => {
    if (flags.out !== undefined && flags.wait === undefined) throw new Error('--out is for replies; add --wait.');
    const paths = files.length > 0 ? files : ['-'];
    const template = templateOf(flags);
    await checkReadable(paths);
    const output = await Output.open(flags);
    const batch = new Batch(await open(), output, topic, flags, signal);
    if (paths.includes('-') && process.stdin.isTTY) note('Reading standard input; end it with Ctrl-D.');
    return batch.sendAll(paths, template);
  });
}

/** Keeps a window of messages going, and stops reading at the first that the Edge does not accept. */
class Batch {
  private readonly failed = new AbortController();
  private readonly progress = new Progress('Sent');
  private readonly exitCodes = new Set<number>();

  constructor(
    private readonly client: Client,
    private readonly output: Output,
    private readonly topic: string | undefined,
    private readonly flags: SendFlags,
    private readonly signal: AbortSignal,
  ) {}

  async sendAll(paths: string[], template: Omit<Publication, 'body'>): Promise<number> {
    const { id, lines = false } = this.flags;
    const stopped = AbortSignal.any([this.signal, this.failed.signal]);
    const open: { done: Promise<void>; byteCount: number }[] = [];
    let [count, openBytes] = [0, 0];
    try {
      for await (const input of inputsOf(paths, lines, stopped)) {
        stopped.throwIfAborted();
        const message = { ...template, body: input.body, id: ++count === 1 || !id ? id : `${id}-${count}` };
        const done = this.sendOne(input, message).catch((error: unknown) => this.fail(input, error));
        open.push({ done, byteCount: input.body.length });
        openBytes += input.body.length;
        while (open.length >= MAX_OPEN_MESSAGES || openBytes > MAX_OPEN_BYTES) {
          const oldest = open.shift()!;
          await oldest.done;
          openBytes -= oldest.byteCount;
        }
      }
    } catch (error) {
      if (!stopped.aborted) throw error;
    } finally {
      await Promise.all(open.map(({ done }) => done));
      this.progress.end();
    }
    stopped.throwIfAborted();
    return [Exit.badNews, Exit.incomplete].find((code) => this.exitCodes.has(code)) ?? Exit.done;
  }

  private async sendOne({ origin, body }: Input, message: Publication): Promise<void> {
    const { client, topic, output, signal } = this;
    const { wait, timeout, json, retain, to = [] } = this.flags;
    if (body.length === 0 && !retain) throw new EmsError('invalid', 'It is empty.');
    // With no signal: Ctrl-C lets a plain send finish, so that each id that the Edge has is printed.
    const patience = { timeoutMs: 1000 * timeout };
    let answers: Answers | undefined;
    let id: string;
    if (wait) {
      answers = await client.request({ ...message, to }, { timeoutMs: 1000 * wait, signal });
      id = answers.id;
    } else if (topic === undefined) id = await client.send({ ...message, to }, patience);
    else id = await client.publish(topic, message, patience);
    this.progress.add(body.length);
    if (json) await output.print(jsonLine({ status: 'accepted', message_id: id, input: origin }));
    else if (answers) note(`Sent ${origin} as ${id}`);
    else await output.print(`${asLine(id)}\n`);
    if (answers) await this.show(answers);
  }

  private async show(answers: Answers): Promise<void> {
    const { output, flags } = this;
    for await (const answer of answers) {
      const { status, recipient } = answer;
      const about = { status, message_id: answers.id, recipient };
      if (status === 'replied') {
        await output.write([answer.reply], (reply) => ({ ...about, reply }));
        if (!flags.json) note(`${recipient} replied to ${answers.id}`);
        continue;
      }
      this.exitCodes.add(status === 'failed' ? Exit.badNews : Exit.incomplete);
      const failure = status === 'failed' ? { reason: answer.reason, node: answer.node } : undefined;
      if (flags.json) await output.print(jsonLine({ ...about, ...failure }));
      else if (failure) note(`${recipient} did not get ${answers.id}: ${failure.reason} at ${failure.node}`);
      else note(`${recipient} has not answered ${answers.id}; a later reply waits for "swim-ems receive"`);
    }
  }

  /** The first failure ends the command, and others that were under way are listed. */
  private fail({ origin }: Input, error: unknown): void {
    if (error instanceof EmsError) {
      const doubt = error.messageId ? `; the Edge may have it, as ${error.messageId}` : '';
      const named = new EmsError(error.code, `${origin}: ${error.message}${doubt}`);
      if (this.failed.signal.aborted) note(named.message);
      this.failed.abort(named);
    } else this.failed.abort(error);
  }
}

function templateOf(flags: SendFlags): Omit<Publication, 'body'> {
  const { to, ffIce, correlationId, subject, contentType, priority, ttl, retain } = flags;
  const entries = (flags.header ?? []).map((text) => {
    const [, name, value] = /^\s*([^=:\s]+)\s*[=:](.*)$/s.exec(text) ?? [];
    if (name === undefined) throw new Error(`--header takes NAME=VALUE, not ${JSON.stringify(text)}.`);
    return [name, value!.trim()];
  });
  const headers = Object.fromEntries(entries);
  const ttlMs = ttl === undefined ? undefined : Math.round(1000 * ttl);
  return { to, ffIce, correlationId, subject, contentType, priority, retain, headers, ttlMs };
}
