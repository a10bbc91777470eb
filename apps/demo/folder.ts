import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readdir, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse, parseDocument } from 'yaml';
import { createTestAuthority } from '../../libs/security/index.js';

// The compiled file is dist/apps/demo/folder.js.
const EXAMPLES = new URL('../../../config/', import.meta.url);
/** The demo has a place and certificates for one Edge that it does not run. */
export const SPARE = { edge: 'VT_EEMS', participant: 'VT_AEROTHAI', operator: 'VT_OPS' };
const MARKER = '.swim-ems-demo';

/** The files of a folder under config/, by name. */
export async function readExamples(folder: string): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const name of await readdir(new URL(folder, EXAMPLES))) {
    if (name.endsWith('.yaml')) texts.set(name, await readFile(new URL(`${folder}/${name}`, EXAMPLES), 'utf8'));
  }
  return texts;
}

/** A browser on a plain address has no certificate to show, so the console needs a password. */
export function withOperatorPassword(text: string, passwordHash: string): string {
  const document = parseDocument(text);
  for (const name of Object.keys((parse(text) as { operators?: object }).operators ?? {})) {
    document.setIn(['operators', name, 'passwordHash'], passwordHash);
  }
  return String(document);
}

/** A new temporary folder, or the given one if the demo would overwrite nothing but its own files there. */
export async function claimFolder(given: string | undefined): Promise<string> {
  if (given === undefined) return mkdtemp(join(tmpdir(), 'swim-ems-demo-'));
  const folder = resolve(given);
  await mkdir(folder, { recursive: true });
  const names = await readdir(folder);
  if (names.length > 0 && !names.includes(MARKER)) throw new Error(`${folder} is not empty. Give --dir a new folder.`);
  await writeFile(join(folder, MARKER), '');
  return folder;
}

/** Writes the files, and a certificate for every name in them. Resolves with the paths of the nodes' configs. */
export async function writeRegion(folder: string, examples: Map<string, string>): Promise<string[]> {
  const configPaths: string[] = [];
  const names = Object.values(SPARE);
  for (const [name, text] of examples) {
    await writeFile(join(folder, name), text);
    const { id, participants, operators } = parse(text) as { id?: string; participants?: object; operators?: object };
    if (!id) continue;
    configPaths.push(join(folder, name));
    names.push(id, ...Object.keys({ ...participants, ...operators }));
  }
  await (await createTestAuthority('swim-ems demo CA')).writeFiles(join(folder, 'pki'), names);
  return configPaths;
}

/**
 * Puts a Gateway's store in Redis, and resolves with the path of its standby's config. A standby opens no listener,
 * so on one machine the two can have the same addresses.
 */
export async function writeStandby(configPath: string, redis: string): Promise<string> {
  const document = parseDocument(await readFile(configPath, 'utf8'));
  // A group of its own keeps it apart from the other Gateways, and from other runs.
  document.set('store', { redis, group: `DEMO-${randomUUID()}` });
  await writeFile(configPath, String(document));
  document.delete('admin');
  const standbyPath = configPath.replace(/\.yaml$/, '-standby.yaml');
  await writeFile(standbyPath, String(document));
  return standbyPath;
}

/** Makes a node dial another address for one of its links. */
export async function redirect(configPath: string, from: URL, to: URL): Promise<void> {
  await writeFile(configPath, (await readFile(configPath, 'utf8')).replace(`url: ${from}\n`, `url: ${to}\n`));
}
