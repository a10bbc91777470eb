import { createInterface } from 'node:readline';
import { ZxcvbnFactory } from '@zxcvbn-ts/core';
import { adjacencyGraphs, dictionary } from '@zxcvbn-ts/language-common';
import { hashPassword } from '../../libs/security/index.js';

const MIN_CHARACTERS = 12;
const MIN_DISTINCT_CHARACTERS = 5;
/** zxcvbn's score 3, which it deems enough behind a slow hash. */
const MIN_GUESSES = 1e8;

export async function passwd(): Promise<void> {
  const password = await readLine();
  if (password.trim() === '') throw new Error('The password is empty. Type one, or pipe it to standard input.');
  checkStrength(password);
  console.log(await hashPassword(password));
}

/** SWIM-TIYP-0066: length and a dictionary count, and there is no rule on kinds of character. */
function checkStrength(password: string): void {
  const text = password.normalize('NFC').trim();
  if ([...text].length < MIN_CHARACTERS || new Set(text).size < MIN_DISTINCT_CHARACTERS) {
    throw new Error(
      `A password needs at least ${MIN_CHARACTERS} characters, ${MIN_DISTINCT_CHARACTERS} of them different.`,
    );
  }
  if (new ZxcvbnFactory({ dictionary, graphs: adjacencyGraphs }).check(text).guesses < MIN_GUESSES) {
    throw new Error('The password is a common one, or follows a simple pattern. Use several unrelated words.');
  }
}

async function readLine(): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  // With a terminal and no output stream, readline turns the echo off and shows nothing itself.
  const lines = createInterface({ input: process.stdin, terminal });
  if (terminal) process.stderr.write('Password: ');
  try {
    // Windows editors and PowerShell put a byte order mark first.
    for await (const line of lines) return line.replace(/^\uFEFF/, '');
    return '';
  } finally {
    lines.close();
    if (terminal) process.stderr.write('\n');
  }
}
