import { type ChildProcess, spawn } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { NodeSettings } from '../../libs/config/index.js';

const COMMAND = join(import.meta.dirname, '../cli/main.js');
const LIFELINE = new URL('lifeline.js', import.meta.url).href;
const STOP_TIMEOUT_MS = 10_000;

/** One real node, and what its log says about it. */
export class NodeProcess {
  isReady = false;
  wasKilled = false;
  /** The neighbours whose link is up. */
  readonly links = new Set<string>();
  /** Resolves with a sentence about how it ended. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcess;

  constructor(
    readonly settings: NodeSettings,
    configPath: string,
  ) {
    this.child = spawn(process.execPath, ['--import', LIFELINE, COMMAND, settings.role, '--config', configPath], {
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      // Ctrl-C then reaches only the demo, which stops the nodes itself.
      detached: true,
      windowsHide: true,
    });
    const logPath = configPath.replace(/\.yaml$/, '.log');
    const log = createWriteStream(logPath);
    let complaint = '';
    createInterface(this.child.stdout!).on('line', (line) => {
      log.write(`${line}\n`);
      this.observe(line);
    });
    createInterface(this.child.stderr!).on('line', (line) => {
      log.write(`${line}\n`);
      complaint ||= `: ${line}`;
    });
    this.ended = new Promise((resolve) => {
      this.child.once('error', (error) => resolve(`${settings.id} could not be started: ${error.message}`));
      this.child.once('close', (code, signal) => {
        log.end(() => resolve(`${settings.id} ended with ${signal ?? `status ${code}`}${complaint} (see ${logPath})`));
      });
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  kill(): void {
    this.wasKilled = this.child.kill('SIGKILL');
  }

  async stop(): Promise<void> {
    this.child.kill('SIGTERM');
    const timer = setTimeout(() => this.child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.ended;
    clearTimeout(timer);
  }

  private observe(line: string): void {
    const { msg, neighbour } = JSON.parse(line) as { msg: string; neighbour: string };
    if (msg === 'ready') this.isReady = true;
    if (msg === 'link up') this.links.add(neighbour);
    if (msg === 'link down') this.links.delete(neighbour);
  }
}
