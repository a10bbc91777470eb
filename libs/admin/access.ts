import { TLSSocket } from 'node:tls';
import type { FastifyRequest } from 'fastify';
import { isLoopback } from '../endpoint/index.js';
import { Problem } from '../http-gateway/index.js';
import type { Doors, Identity } from '../security/index.js';

const BASIC = /^basic +(.*)$/i;

/** Plain HTTP is served on loopback only, so any other name is a page that has pointed its own name here. */
export function checkHost({ socket, headers: { host = '' } }: FastifyRequest): void {
  if (socket instanceof TLSSocket) return;
  if (URL.canParse(`http://${host}`) && isLoopback(new URL(`http://${host}`))) return;
  throw new Problem(421, 'over plain HTTP the Host must be localhost or a loopback address');
}

/** Who may use the API. */
export class Access {
  constructor(
    private readonly id: string,
    private readonly doors: Doors,
  ) {}

  /** No refusal carries a challenge, which would make a browser put its own dialog over the console's. */
  async operatorOf(request: FastifyRequest): Promise<string> {
    // A browser shows its certificate whichever page asks, but another site's page cannot set this header.
    if (request.headers['x-requested-with'] === undefined) {
      throw new Problem(403, 'the request needs the header X-Requested-With, with any value');
    }
    const { name, kind } = await this.identityOf(request);
    // A connection that has logged in is never dropped to make room for an operator or a probe, so this one is closed.
    if (kind !== 'operator') {
      throw new Problem(403, `${name} is not an operator of ${this.id}`, { connection: 'close' });
    }
    return name;
  }

  private async identityOf({ socket, headers }: FastifyRequest): Promise<Identity> {
    const visit = this.doors.visitOf(socket);
    const encoded = BASIC.exec(headers.authorization ?? '')?.[1];
    if (encoded !== undefined) {
      const identity = await visit.byBasic(encoded);
      if (identity) return identity;
      throw new Problem(401, 'the name or the password is wrong');
    }
    if (!(socket instanceof TLSSocket)) {
      throw new Problem(401, "the request needs an operator's password; certificates count only if admin is https://");
    }
    const identity = visit.byCertificate();
    if (identity) return identity;
    throw new Problem(401, `the request needs the certificate or the password of an operator of ${this.id}`);
  }
}
