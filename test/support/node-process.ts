import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { AmqpClient } from './amqp-client.js';
import { until } from './until.js';

const COMMAND = join(import.meta.dirname, '../../dist/apps/cli/main.js');

/** One real node. Change `config` freely: it is written out at each launch and reload. */
export class NodeProcess {
  /** The parsed log of the current run. */
  logs = [];
  /** Standard error of the current run, and any output that is not JSON. */
  errors = '';
  env = {};
  /** Words put before the node's command. They must end by `exec`ing it, so that the pid is the node's. */
  wrapper = [];

  constructor(region, role, id, schemes, config) {
    Object.assign(this, { region, role, id });
    this.folder = mkdtempSync(join(region.folder, `${id}-`));
    this.configFile = join(this.folder, 'node.yaml');
    this.dataDir = join(this.folder, 'data');
    this.ports = Object.fromEntries([...schemes, 'admin'].map((scheme) => [scheme, region.port()]));
    this.config = {
      id,
      role,
      dataDir: 'data',
      tls: region.certificateFiles(id),
      listen: schemes.map((scheme) => this.url(scheme)),
      admin: `http://127.0.0.1:${this.ports.admin}`,
      ...config,
    };
  }

  url(scheme = 'amqps') {
    return `${scheme}://127.0.0.1:${this.ports[scheme]}`;
  }

  get isRunning() {
    return this.process?.exitCode === null && this.process.signalCode === null;
  }

  async writeConfig() {
    await this.region.credentials(this.id);
    writeFileSync(this.configFile, JSON.stringify(this.config, undefined, 2));
    return this.configFile;
  }

  /** Does not wait. `exited` then resolves with the exit code, or with the name of the signal. */
  async launch() {
    if (this.isRunning) throw new Error(`${this.id} is already running`);
    const [program, ...words] = [...this.wrapper, process.execPath, COMMAND, this.role, '-c', await this.writeConfig()];
    if (this.region.isClosed) throw new Error('the region is closed');
    this.logs = [];
    this.errors = '';
    this.process = spawn(program, words, { env: { ...process.env, ...this.env }, stdio: ['ignore', 'pipe', 'pipe'] });
    this.exited = once(this.process, 'close').then(([code, signal]) => code ?? signal);
    this.process.stderr.on('data', (text) => (this.errors += text));
    createInterface(this.process.stdout).on('line', (line) => {
      if (line.startsWith('{') && line.endsWith('}')) this.logs.push(JSON.parse(line));
      else this.errors += `${line}\n`;
    });
  }

  async start() {
    await this.launch();
    await this.waitForLog(/^ready$/);
    return this;
  }

  signal(name) {
    this.process.kill(name);
  }

  stop() {
    this.signal('SIGTERM');
    return this.exited;
  }

  async kill() {
    this.process?.kill('SIGKILL');
    await this.exited;
  }

  /** Resolves with the log entry that says whether the node took the new config. */
  async reload() {
    await this.writeConfig();
    const from = this.logs.length;
    this.signal('SIGHUP');
    return this.waitForLog(/^(not )?reloaded/, { from });
  }

  /** `wanted` is a text or RegExp for `msg`, an object of such tests by field, or a function of the entry. */
  findLogs(wanted, from = 0) {
    if (typeof wanted === 'function') return this.logs.slice(from).filter(wanted);
    const tests = Object.entries(wanted.constructor === Object ? wanted : { msg: wanted });
    const holds = (value, test) => {
      if (test instanceof RegExp) return test.test(value ?? '');
      return typeof value === 'string' ? value.includes(test) : value === test;
    };
    return this.findLogs((entry) => tests.every(([field, test]) => holds(entry[field], test)), from);
  }

  waitForLog(wanted, { from = 0, timeoutMs = undefined } = {}) {
    const what = () => `${this.id} logs ${wanted.constructor === Object ? Object.values(wanted) : wanted}`;
    return this.#until(() => this.findLogs(wanted, from)[0], what, timeoutMs);
  }

  /** By series as printed, less the prefix: `accepted_total`, `queue_depth{queue="DLQ"}`. */
  async metrics() {
    const text = await (await fetch(`${this.config.admin}/metrics`)).text();
    return Object.fromEntries([...text.matchAll(/^swim_ems_(.+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
  }

  /** The sum of the series of that name, or of those with the label value. One that is absent counts as 0. */
  async metric(name, label = undefined) {
    return Object.entries(await this.metrics())
      .filter(([series]) => series.split('{')[0] === name && (label === undefined || series.includes(`="${label}"`)))
      .reduce((sum, [, value]) => sum + value, 0);
  }

  /** `wanted` is a number, or a function of the value. */
  async waitForMetric(name, label, wanted, timeoutMs = undefined) {
    const holds = typeof wanted === 'function' ? wanted : (value) => value === wanted;
    const what = async () =>
      `${this.id} has ${name} ${label ?? ''} at ${wanted}, not ${await this.metric(name, label)}`;
    await this.#until(async () => holds(await this.metric(name, label)), what, timeoutMs);
  }

  waitForLink(neighbour, isUp = true, timeoutMs = undefined) {
    return this.waitForMetric('link_up', neighbour.id, Number(isUp), timeoutMs);
  }

  /** A field of /proc/PID/status, in bytes. */
  memoryBytes(field = 'RssAnon') {
    return 1024 * readFileSync(`/proc/${this.process.pid}/status`, 'utf8').match(`${field}:\\s*(\\d+)`)[1];
  }

  /** Logs in by certificate, or by `options.password`. Other options are rhea's; `port` may be a cable's. */
  async connect(name, { scheme = 'amqps', ...options } = {}) {
    const { cert, key, ca } = await this.region.credentials(name);
    const client = await AmqpClient.connect(name, {
      port: this.ports[scheme],
      ...(scheme === 'amqps' && { transport: 'tls', servername: 'localhost', ca }),
      ...(options.password === undefined ? { cert, key, enable_sasl_external: true } : { username: name }),
      ...options,
    });
    this.region.onClose(() => client.drop());
    return client;
  }

  /** The end of the log, for the message of a failure. */
  tail(count = 12) {
    return [...this.logs.slice(-count).map((entry) => JSON.stringify(entry)), this.errors].join('\n');
  }

  #until(condition, what, timeoutMs) {
    const whileRunning = async () => {
      const hasExited = !this.isRunning && `${await this.exited}`;
      const result = await condition();
      if (!result && hasExited) throw new Error(`${this.id} exited with ${hasExited}\n${this.tail()}`);
      return result;
    };
    return until(whileRunning, async () => `${await what()}\n${this.tail()}`, timeoutMs);
  }
}
