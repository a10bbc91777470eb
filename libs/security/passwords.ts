import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import {
  formatPasswordHash,
  KEY_BYTES,
  MAX_SCRYPT_BYTES,
  type PasswordHash,
  parsePasswordHash,
  SALT_BYTES,
  type ScryptCost,
} from '../config/index.js';
import { Condition, Refusal } from '../swim/index.js';

/** 16 MiB, five times over: slow for a guesser, yet a burst of logins takes little memory. */
const COST: ScryptCost = { cost: 2 ** 14, blockSize: 8, parallelization: 5 };
/** Node has four worker threads, and the store's commits need some of them. */
const MAX_RUNNING_CHECKS = 2;
export const MAX_WAITING_CHECKS = 128;

// The worker threads belong to the process, so this bound does too, and it outlasts a reload.
let runningCount = 0;
const waiting: (() => void)[] = [];

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(SALT_BYTES);
  return formatPasswordHash({ ...COST, salt, key: await deriveKey(password, { ...COST, salt }) });
}

/**
 * Without a hash it does the same work and answers false, so that timing does not tell which names exist.
 * Rejects with a Refusal when too many checks are waiting.
 */
export async function verifyPassword(password: string, hash: string | undefined): Promise<boolean> {
  const expected = hash === undefined ? undefined : parsePasswordHash(hash);
  const key = await inTurn(() => deriveKey(password, expected ?? { ...COST, salt: Buffer.alloc(SALT_BYTES) }));
  return expected !== undefined && timingSafeEqual(key, expected.key);
}

function deriveKey(password: string, { salt, cost, blockSize, parallelization }: Omit<PasswordHash, 'key'>) {
  const options = { cost, blockSize, parallelization, maxmem: 2 * MAX_SCRYPT_BYTES };
  return new Promise<Buffer>((resolve, reject) => {
    // Keyboards differ in how they compose accented letters.
    scrypt(password.normalize('NFC'), salt, KEY_BYTES, options, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

async function inTurn(work: () => Promise<Buffer>): Promise<Buffer> {
  if (runningCount < MAX_RUNNING_CHECKS) runningCount++;
  else if (waiting.length < MAX_WAITING_CHECKS) await new Promise<void>((start) => waiting.push(start));
  else throw new Refusal(Condition.resourceLimit, 'too many password logins are waiting; try again shortly');
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else runningCount--;
  }
}
