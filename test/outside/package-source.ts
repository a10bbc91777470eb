import { execFile } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const ROOT = join(import.meta.dirname, '../../');
/** For a test that installs every dependency and builds. */
export const INSTALLING = { timeout: 900_000 };

/** Resolves with the standard output, and rejects with all of it unless the exit code is 0. */
export async function run(cwd, program, ...words) {
  const { stdout } = await promisify(execFile)(program, words, { cwd }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

/** The checkout as a fresh clone of it would be, if everything were committed. */
export async function copySource(to) {
  const names = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of names.split('\0')) {
    if (name && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(to, name));
  }
  return to;
}
