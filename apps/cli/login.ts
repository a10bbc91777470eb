import { readText } from './files.js';

/** Where a command finds its node, and how it logs in there. An empty value, as from a variable, counts as none. */
export interface LoginFlags {
  url?: string;
  ca?: string;
  cert?: string;
  key?: string;
  user?: string;
  passwordFile?: string;
}

export async function readPemFiles(paths: LoginFlags): Promise<{ ca?: string; cert?: string; key?: string }> {
  const read = (path: string | undefined) => (path ? readText(path) : undefined);
  return { ca: await read(paths.ca), cert: await read(paths.cert), key: await read(paths.key) };
}

export async function readPassword({ passwordFile }: LoginFlags): Promise<string | undefined> {
  return passwordFile ? (await readText(passwordFile)).split(/\r?\n/)[0] : process.env.SWIM_EMS_PASSWORD || undefined;
}
