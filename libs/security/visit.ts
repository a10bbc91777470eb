import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Log } from '../telemetry/index.js';
import { type Account, type Finding, type Identity, type Logins, MAX_NAME_CHARACTERS } from './logins.js';
import { type Chain, chainOf } from './trust.js';

/** Longer than a listener takes to end a connection in good order. */
const GRACE_MS = 3000;

/** What a listener needs to know of whoever is at the other end of a socket. Each way to log in is audited. */
export interface Doorkeeper {
  address: string;
  /** Whose certificate it showed, if it showed one that counts here. */
  certified: Identity | undefined;
  byCertificate(): Identity | undefined;
  /** Rejects with a Refusal if the password cannot be checked now. */
  byPassword(user: string, password: string): Promise<Identity | undefined>;
}

/** What a visit needs of the port that it came to. */
export interface Porch {
  readonly logins: Logins;
  readonly log: Log;
  admitted(visit: Visit): void;
  refused(): void;
}

/** One connection to this node, from its first byte. Logins of every protocol pass through here. */
export class Visit implements Doorkeeper {
  readonly address: string;
  certified: Identity | undefined;
  /** Set if it has shown a certificate, whether or not that counts. */
  certificate: Buffer | undefined;
  private readonly host: string;
  /** Set if TLS has accepted it. */
  private chain: Chain | undefined;
  /** HTTP may use one connection for several. */
  private readonly accounts = new Set<Account>();

  constructor(
    readonly socket: Socket,
    private readonly protocol: string,
    private readonly porch: Porch,
  ) {
    this.host = socket.remoteAddress ?? '';
    this.address = `${this.host}:${socket.remotePort}`;
  }

  secured(socket: TLSSocket): void {
    const chain = chainOf(socket.getPeerCertificate(true));
    this.certificate = chain[0];
    if (!this.certificate) return;
    if (socket.authorized) this.chain = chain;
    const finding = this.chain ? this.porch.logins.byCertificate(chain) : { problem: `${socket.authorizationError}` };
    this.certified = finding.identity;
    if (finding.problem) this.refuse('certificate', finding.problem);
  }

  byCertificate(): Identity | undefined {
    return this.certified && this.admit('certificate', this.certified);
  }

  async byPassword(user: string, password: string): Promise<Identity | undefined> {
    const { identity, problem } = await this.porch.logins.byPassword(user, password, this.host).catch((error) => {
      this.refuse('password', error.message, user);
      throw error;
    });
    if (!identity) return void this.refuse('password', problem, user);
    return this.admit('password', identity);
  }

  /** With the credentials of HTTP's Basic scheme (RFC 7617). */
  byBasic(encoded: string): Promise<Identity | undefined> {
    const [user = '', ...password] = Buffer.from(encoded, 'base64').toString().split(':');
    return this.byPassword(user, password.join(':'));
  }

  /** Records a login, once for each account. A bearer token is judged elsewhere, and then comes here too. */
  admit(mechanism: string, identity: Identity): Identity {
    const account = this.porch.logins.accountOf(identity.name);
    if (!account || this.accounts.has(account)) return identity;
    this.accounts.add(account);
    this.porch.admitted(this);
    this.porch.log.info({ ...this.fields(), client: identity.name, kind: identity.kind, mechanism }, 'login');
    return identity;
  }

  refuse(mechanism: string, cause: string, user?: string): void {
    this.porch.refused();
    const fields = { ...this.fields(), mechanism, user: user?.slice(0, MAX_NAME_CHARACTERS), cause };
    this.porch.log.warn(fields, 'login refused');
  }

  /** After a reload. A certificate that no longer counts is cut off at once. */
  review(judge: (chain: Chain) => Finding): void {
    const { logins, log } = this.porch;
    const dismiss = ({ name }: Identity, cause: string, delayMs: number) => {
      log.warn({ ...this.fields(), client: name, cause }, 'disconnected');
      if (delayMs === 0) this.socket.destroy();
      else setTimeout(() => this.socket.destroy(), delayMs).unref();
    };
    const { certified, chain } = this;
    const finding = chain && judge(chain);
    this.certified = finding?.identity;
    if (certified && finding?.problem && logins.accountOf(certified.name)) {
      return dismiss(certified, finding.problem, 0);
    }
    for (const account of this.accounts) {
      if (logins.accountOf(account.identity.name) === account) continue;
      this.accounts.delete(account);
      dismiss(account.identity, 'its login has been removed or changed', GRACE_MS);
    }
  }

  private fields() {
    return { audit: true, protocol: this.protocol, address: this.address };
  }
}
