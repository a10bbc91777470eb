import { createHmac, randomBytes, X509Certificate } from 'node:crypto';
import { type Clock, systemClock } from '../clock/index.js';
import type { NodeSettings } from '../config/index.js';
import { canonicalName } from '../swim/index.js';
import { Failures, Lockout } from './lockout.js';
import { verifyPassword } from './passwords.js';
import { type Chain, Trust } from './trust.js';

/** One more than an identifier can have, so that a name that has been cut short is nobody's. */
export const MAX_NAME_CHARACTERS = 65;

export interface Identity {
  name: string;
  kind: 'participant' | 'operator' | 'neighbour';
  /** Each OU of its certificate, and each DC as `domain:<name>`; or, after a password, what the config gives. */
  roles?: readonly string[];
}

/** The problem is for the audit log. Whoever is refused is not told it. */
export type Finding = { identity: Identity; problem?: undefined } | { identity?: undefined; problem: string };

export interface Account {
  identity: Identity;
  readonly passwordHash: string | undefined;
  readonly failures: Failures;
  /** The digest of the password, once that has passed the slow check. */
  passed?: string;
}

/** Who may log in. An account, with its lockout, lasts through reloads until it is removed or gets a new password. */
export class Logins {
  trust!: Trust;
  private accounts = new Map<string, Account>();
  private readonly lockout: Lockout;
  private readonly digestKey = randomBytes(32);
  /** Checks under way, which logins with one password from one address share. The queue for hashing bounds them. */
  private readonly checks = new Map<string, Promise<boolean>>();

  constructor(settings: NodeSettings, clock: Clock = systemClock) {
    this.lockout = new Lockout(settings.lockout, clock);
    this.reconfigure(settings);
  }

  reconfigure(settings: NodeSettings): void {
    const before = this.accounts;
    this.trust = new Trust(settings);
    this.lockout.settings = settings.lockout;
    this.accounts = new Map();
    const add = (name: string, kind: Identity['kind'], passwordHash?: string, roles?: string[]) => {
      const old = before.get(name);
      const isKept = old?.identity.kind === kind && old.passwordHash === passwordHash;
      const account = isKept ? old : { passwordHash, failures: new Failures() };
      this.accounts.set(name, Object.assign(account, { identity: { name, kind, roles } }));
    };
    for (const [name, { passwordHash, roles }] of settings.participants) add(name, 'participant', passwordHash, roles);
    for (const [name, { passwordHash }] of settings.operators) add(name, 'operator', passwordHash);
    for (const { id, passwordHash } of settings.neighbours) add(id, 'neighbour', passwordHash);
  }

  accountOf(name: string): Account | undefined {
    return this.accounts.get(name);
  }

  lockedNames(): string[] {
    return [...this.accounts].filter(([, { failures }]) => this.lockout.hasLocked(failures)).map(([name]) => name);
  }

  /** For a chain that TLS has accepted. */
  byCertificate(chain: Chain): Finding {
    const { name, problem } = this.trust.judge(chain);
    if (name === undefined) return { problem };
    const identity = this.accounts.get(name)?.identity;
    if (!identity) return { problem: `${name.slice(0, MAX_NAME_CHARACTERS)} is not in the config` };
    const { subject } = new X509Certificate(chain[0]!).toLegacyObject();
    const { OU = [], DC = [] } = subject as unknown as Record<string, string | string[] | undefined>;
    const roles = [...[OU].flat(), ...[DC].flat().map((domain) => `domain:${domain}`)];
    return { identity: { ...identity, roles: roles.length > 0 ? roles : undefined } };
  }

  /** Rejects with a Refusal, rather than call a password wrong, when too many logins are waiting. */
  async byPassword(user: string, password: string, address: string): Promise<Finding> {
    const name = canonicalName(user).slice(0, MAX_NAME_CHARACTERS);
    const account = this.accounts.get(name);
    const digest = createHmac('sha256', this.digestKey)
      .update(JSON.stringify([name, password.normalize('NFC'), account?.passwordHash]))
      .digest('base64');
    const key = `${digest} ${address}`;
    let check: Promise<boolean> | boolean | undefined = this.checks.get(key);
    if (!check) {
      const tallies = this.lockout.talliesOf(name, account?.failures, address);
      if (this.lockout.isLocked(tallies)) return { problem: 'it is locked out after too many wrong passwords' };
      if (account?.passed === digest) check = true;
      else {
        const verifying = verifyPassword(password, account?.passwordHash);
        check = this.lockout.count(tallies, verifying).finally(() => this.checks.delete(key));
        this.checks.set(key, check);
      }
    }
    // A reload during the check may have taken the account away.
    if (!(await check) || !account || account !== this.accounts.get(name)) {
      return { problem: account ? 'the password is wrong' : 'the name is not in the config' };
    }
    account.passed = digest;
    this.lockout.noteLogin(account.failures, address);
    return { identity: account.identity };
  }
}
