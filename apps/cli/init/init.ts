import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ConfigError, ConfigFile, fileProblem, type Role } from '../../../libs/config/index.js';
import { readNodeSettings } from '../node-settings.js';
import { type Credentials, issuedCertificate, signingRequest, testCertificates } from './credentials.js';
import { describeNode, type InitFlags, type NewNode } from './node-file.js';

/** Leaves either a whole node that has passed its check, or nothing. */
export async function init(role: Role, id: string, flags: InitFlags): Promise<void> {
  const node = describeNode(role, id, flags);
  const folder = flags.dir ?? node.id.toLowerCase().replaceAll('_', '-');
  const configPath = join(folder, 'node.yaml');
  const pkiPath = (name: string) => join(folder, 'pki', name);
  const isRequest = !flags.testCa && flags.pki === undefined;
  const credentials = await credentialsOf(node, flags);

  const files = new Map([[configPath, node.yaml]]);
  for (const [name, pem] of Object.entries(credentials)) files.set(pkiPath(name), pem);
  const made: string[] = [];
  try {
    for (const [path, text] of files) create(path, text, made);
    checkNode(configPath, isRequest);
  } catch (error) {
    for (const path of made.reverse()) rmSync(path, { recursive: true });
    throw error instanceof Error ? new Error(`${error.message}\nNothing was written.`) : error;
  }

  for (const path of files.keys()) console.log(`Wrote ${path}`);
  if (isRequest) {
    console.log(`\nHave your CA sign ${pkiPath(`${node.id}.csr`)}.`);
    console.log(`Save the certificate as ${pkiPath(`${node.id}.crt`)}, and the CA's own as ${pkiPath('ca.crt')}.`);
  }
  if (flags.testCa) console.log("\nThe test CA's key was not kept, so it can sign nothing more.");
  console.log(`\nStart the node with: swim-ems ${role} --config ${configPath}`);
}

function credentialsOf(node: NewNode, { pki, testCa }: InitFlags): Promise<Credentials> {
  if (pki !== undefined) return issuedCertificate(node, pki);
  return testCa ? testCertificates(node) : signingRequest(node);
}

/** Adds to `made` only what did not exist before. */
function create(path: string, text: string, made: string[]): void {
  try {
    const firstNewFolder = mkdirSync(dirname(path), { recursive: true });
    if (firstNewFolder) made.push(firstNewFolder);
    writeFileSync(path, text, { flag: 'wx', mode: path.endsWith('.key') ? 0o600 : 0o644 });
    made.push(path);
  } catch (error) {
    const { code, path: culprit } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST') throw new Error(`${culprit} already exists. Give --dir another folder.`);
    throw new Error(`Cannot write ${path}: ${fileProblem(error)}.`);
  }
}

function checkNode(path: string, awaitsCertificate: boolean): void {
  try {
    readNodeSettings(new ConfigFile(path));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const problems = error.problems.filter((problem) => !(awaitsCertificate && problem.path[0] === 'tls'));
    if (problems.length > 0) throw new ConfigError(problems);
  }
}
