import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect } from '../../libs/client/index.js';
import { ConfigFile, type NodeSettings, type TlsSettings } from '../../libs/config/index.js';
import { readNodeSettings } from '../cli/node-settings.js';
import { redirect, SPARE, writeRegion, writeStandby } from './folder.js';
import { NodeProcess } from './node-process.js';
import { Relay } from './relay.js';

export const PATIENCE_MS = 30_000;

/** One of the example regions. */
export interface Example {
  /** Config files, by name. */
  files: Map<string, string>;
  /** The link that runs through the relay. The first dials the second. */
  cableEnds: readonly [string, string];
  picture: string;
  /** Rejects if a scenario does not hold. */
  run(region: Region): Promise<void>;
  /** Starts what goes on while the region stays up, and resolves with how to use it. */
  serve(region: Region, report: (news: string) => void): Promise<string>;
}

/** The example region's processes, and the demo's connections to them. */
export class Region {
  readonly nodes: NodeProcess[] = [];
  readonly standbys: NodeProcess[] = [];
  private readonly standbyPaths: string[] = [];
  private readonly connections: Pick<Client, 'close'>[] = [];
  private isStopping = false;

  private constructor(
    readonly folder: string,
    readonly cable: Relay,
  ) {}

  static async launch(folder: string, { files, cableEnds }: Example, redis?: string): Promise<Region> {
    const configs = (await writeRegion(folder, files)).map((path) => ({ path, settings: read(path) }));
    const [dialler, listener] = cableEnds.map((id) => configs.find(({ settings }) => settings.id === id)!);
    const region = new Region(folder, new Relay(listener!.settings.listen[0]!));
    await redirect(dialler!.path, listener!.settings.listen[0]!, await region.cable.open());
    for (const { path, settings } of configs) {
      if (redis !== undefined && settings.role === 'gateway') region.standbyPaths.push(await writeStandby(path, redis));
    }
    region.nodes.push(...configs.map(({ path, settings }) => new NodeProcess(settings, path)));
    return region;
  }

  async untilLinked(): Promise<void> {
    for (const node of this.nodes) await this.until(() => node.isReady, `${node.settings.id} to be ready`);
    // Only now, so that each finds the lease taken.
    this.standbys.push(...this.standbyPaths.splice(0).map((path) => new NodeProcess(read(path), path)));
    for (const { settings, links } of this.nodes) {
      for (const { id } of settings.neighbours) {
        if (id !== SPARE.edge) await this.until(() => links.has(id), `the link ${settings.id}–${id}`);
      }
    }
  }

  /** Kills the active member of a pair, and resolves once its standby has taken its place. */
  async failOver(id: string): Promise<void> {
    const isMember = ({ settings }: NodeProcess) => settings.id === id;
    const at = this.nodes.findIndex(isMember);
    this.nodes[at]!.kill();
    this.nodes[at] = this.standbys.splice(this.standbys.findIndex(isMember), 1)[0]!;
    await this.until(() => this.nodes[at]!.isReady, `the standby of ${id}`);
  }

  async until(holds: () => boolean | Promise<boolean>, what: string): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    while (!(await holds())) {
      if (this.isStopping || performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
      await sleep(20);
    }
  }

  edgeOf(participant: string): NodeSettings {
    return this.nodes.find(({ settings }) => settings.participants.has(participant))!.settings;
  }

  pkiPath(file: string): string {
    return join(this.folder, 'pki', file);
  }

  httpsOf(participant: string): URL {
    return this.edgeOf(participant).listen.find(({ protocol }) => protocol === 'https:')!;
  }

  async credentials(name: string): Promise<TlsSettings> {
    const pem = (file: string) => readFile(this.pkiPath(file), 'utf8');
    return { ca: await pem('ca.crt'), cert: await pem(`${name}.crt`), key: await pem(`${name}.key`) };
  }

  async connect(name: string): Promise<Client> {
    const tls = await this.credentials(name);
    const client = await connect({ url: this.edgeOf(name).listen[0]!, name, tls });
    this.hold(client);
    return client;
  }

  /** Keeps a connection, of any protocol, to end with the others. */
  hold(connection: Pick<Client, 'close'>): void {
    this.connections.push(connection);
  }

  /** Ends the demo's connections, so that the next reader of a queue gets all of it. */
  async disconnectAll(): Promise<void> {
    await Promise.all(this.connections.splice(0).map((connection) => connection.close()));
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await this.disconnectAll();
    // Standbys first, or they would take over.
    for (const nodes of [this.standbys, this.nodes]) await Promise.all(nodes.map((node) => node.stop()));
    this.cable.close();
  }
}

function read(path: string): NodeSettings {
  return readNodeSettings(new ConfigFile(path));
}
