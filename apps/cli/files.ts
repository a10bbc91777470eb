import { readFile } from 'node:fs/promises';

/** The config library is slow to load, so a command that needs only its wording waits until a file has failed. */
export async function fileError(action: string, path: string, error: unknown): Promise<Error> {
  const { fileProblem } = await import('../../libs/config/index.js');
  return new Error(`Cannot ${action} ${path}: ${fileProblem(error)}.`);
}

export async function readText(path: string): Promise<string> {
  try {
    // The decoder drops the byte order mark that Windows editors put first.
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    throw await fileError('read', path, error);
  }
}
