import { Exit } from '../exit-codes.js';
import { AdminApi, type AdminOptions, Failure } from './admin-api.js';
import { printable } from './text.js';

export interface Options extends AdminOptions {
  json?: boolean;
  to?: string[];
  topic?: string;
  source?: string;
  reason?: string;
  recipient?: string;
  after?: string;
  limit?: string;
  all?: boolean;
}

/** The API's answer, and the lines that say it to a person. */
export interface Result {
  view: object;
  lines: string[];
  isBadNews?: boolean;
}

export type Operation = (api: AdminApi, options: Options, words: string[]) => Promise<Result>;

/** All output passes here, so no sender's or neighbour's text can steer the terminal. */
export async function operate(operation: Operation, options: Options, words: string[]): Promise<void> {
  try {
    const { view, lines, isBadNews } = await operation(await AdminApi.open(options), options, words);
    console.log((options.json ? JSON.stringify(view, undefined, 2).split('\n') : lines).map(printable).join('\n'));
    if (isBadNews) process.exitCode = Exit.badNews;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(printable(error.message));
    process.exitCode = error.exitCode;
  }
}
