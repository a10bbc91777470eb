import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

export const COMMAND = join(import.meta.dirname, '../../dist/apps/cli/main.js');

export function swimEms(words, input = '') {
  return spawnSync(process.execPath, [COMMAND, ...words], { input, encoding: 'utf8', timeout: 55_000 });
}
