import type { z } from 'zod';
import { usesTls } from '../endpoint/index.js';
import { canonicalName, quote } from '../swim/index.js';
import { readAuthority } from './certificates.js';
import type { ConfigFile } from './config-file.js';
import type { KeyPath } from './problem.js';
import { address, filePath, list, password, refuse, scalar, section, text, wholeNumber } from './values.js';

const DEFAULT_PORTS = { server: '6379', sentinel: '26379' };

/** It becomes part of every key in Redis, inside the braces that choose a Cluster's hash slot. */
const group = scalar((typed) => {
  const name = canonicalName(typed);
  return /^[\w-]{1,64}$/.test(name) ? name : refuse(`${quote(typed)} must be up to 64 letters, digits, - and _`);
});

export const storeSchema = section({
  redis: list(address('rediss', 'redis'))
    .refine((urls) => urls.length > 0, 'is empty')
    .describe('The server, some nodes of a Cluster, or the Sentinels.'),
  group: group.describe('The name that the members of a pair share.'),
  user: text.optional().describe('The ACL user.'),
  password: password.optional().describe("The ACL user's password, or the server's requirepass."),
  ca: filePath.optional().describe('A CA file that vouches for the servers. Default: `tls.ca`.'),
  sentinel: section({
    primary: text.describe('The name under which the Sentinels monitor the primary.'),
    user: text.optional().describe('The ACL user on the Sentinels.'),
    password: password.optional().describe('The password on the Sentinels.'),
  })
    .optional()
    .describe('Says that `redis` lists Sentinels.'),
  replicas: wholeNumber(0, 16)
    .optional()
    .describe('How many replicas must confirm a write. Default: all that answer, and one at least if it ever had any.'),
  failover: list(address('amqps', 'amqp')).default([]).describe('Where JMS clients reach the members of this pair.'),
});

/** Each address has a port, and `ca` is PEM text. */
export type StoreSettings = z.output<typeof storeSchema>;

export function readStore(file: ConfigFile, store: z.output<typeof storeSchema>): StoreSettings {
  const isEncrypted = store.redis.some(usesTls);
  if (isEncrypted && !store.redis.every(usesTls)) file.report(['store', 'redis'], 'mixes redis:// and rediss://');
  if (store.ca && !isEncrypted) file.report(['store', 'ca'], 'has no use with redis://; use rediss://');
  checkLogin(file, ['store'], store);
  if (store.sentinel) checkLogin(file, ['store', 'sentinel'], store.sentinel);
  for (const url of store.redis) url.port ||= store.sentinel ? DEFAULT_PORTS.sentinel : DEFAULT_PORTS.server;
  return { ...store, ca: store.ca && readAuthority(file, ['store', 'ca'], store.ca) };
}

function checkLogin(file: ConfigFile, path: KeyPath, login: { user?: string; password?: string }): void {
  if (!login.user || login.password || file.isFaulty([...path, 'password'])) return;
  file.report([...path, 'user'], 'needs a password beside it');
}
