import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { FastifyRequest } from 'fastify';
import type { Broker } from '../broker/index.js';
import type { NodeSettings } from '../config/index.js';
import type { Doors, Identity, Visit } from '../security/index.js';
import { quote } from '../swim/index.js';
import { Problem } from './problem.js';
import { invalidToken, type Token, Tokens } from './tokens.js';

const CREDENTIALS = /^(basic|bearer) +(.*)$/i;

export interface Login extends Identity {
  /** Only a bearer token has scopes, and is held to them. */
  scopes?: readonly string[];
}

/** Who is calling. Certificates and known tokens are answered at once. */
export class Callers {
  private settings: NodeSettings;
  private tokens: Tokens;
  /** Connections that count against a participant's limit. */
  private readonly counted = new WeakSet<Visit>();

  constructor(
    private readonly broker: Broker,
    private readonly doors: Doors,
  ) {
    this.settings = broker.context.settings;
    this.tokens = new Tokens(this.settings.oauth, doors, broker.context.log);
  }

  reconfigure(settings: NodeSettings): void {
    // A reload while an issuer is away must not lose its keys.
    const isSame = isDeepStrictEqual(this.settings.oauth, settings.oauth);
    if (!isSame) this.tokens = new Tokens(settings.oauth, this.doors, this.broker.context.log);
    this.settings = settings;
  }

  loginOf(request: FastifyRequest): Login | Promise<Login> {
    const visit = this.doors.visitOf(request.socket);
    const login = this.identify(visit, request.headers.authorization);
    return login instanceof Promise
      ? login.then((known) => this.count(known, visit, request))
      : this.count(login, visit, request);
  }

  private identify(visit: Visit, authorization = ''): Login | Promise<Login> {
    const [, scheme, secret = ''] = CREDENTIALS.exec(authorization) ?? [];
    if (scheme?.toLowerCase() === 'basic') return this.byPassword(secret, visit);
    if (scheme && this.settings.oauth.length > 0) {
      const token = this.tokens.verify(secret);
      if (!(token instanceof Promise)) return this.byToken(token, visit);
      return token.then(
        (known) => this.byToken(known, visit),
        (problem: Problem) => this.refuseToken(problem, visit),
      );
    }
    const certified = visit.byCertificate();
    if (certified) return certified;
    if (visit.certificate) throw this.notLoggedIn('the client certificate is not that of anybody known here');
    throw this.notLoggedIn(scheme ? 'this node takes no bearer tokens' : 'the request has no login');
  }

  private async byPassword(encoded: string, visit: Visit): Promise<Login> {
    const identity = await visit.byBasic(encoded);
    // §2.6.2: nodes use mutual TLS.
    if (!identity || identity.kind === 'neighbour') throw this.notLoggedIn('the name or the password is wrong');
    return this.agreed(identity, visit);
  }

  private byToken({ name, scopes, thumbprint }: Token, visit: Visit): Login {
    if (thumbprint !== undefined && thumbprint !== thumbprintOf(visit)) {
      this.refuseToken(invalidToken('it is bound to a certificate that this connection did not show'), visit);
    }
    const participant = this.settings.participants.get(name);
    if (!participant) this.refuseToken(invalidToken(`${quote(name)} is not a participant here`), visit);
    const login = this.agreed({ name, kind: 'participant', roles: participant.roles, scopes }, visit);
    visit.admit('token', login);
    return login;
  }

  private refuseToken(problem: Problem, visit: Visit): never {
    visit.refuse('token', problem.message);
    throw problem;
  }

  private agreed(login: Login, { certified }: Visit): Login {
    if (!certified) return login;
    if (certified.name === login.name) return { ...login, roles: certified.roles ?? login.roles };
    throw this.notLoggedIn(`the certificate is ${certified.name}'s, but the Authorization header is ${login.name}'s`);
  }

  private count(login: Login, visit: Visit, request: FastifyRequest): Login {
    request.login = request.caller = login.name;
    if (login.kind === 'neighbour' || this.counted.has(visit) || visit.socket.destroyed) return login;
    try {
      visit.socket.once('close', this.broker.allowances.take(login.name, 'connections'));
    } catch (error) {
      throw new Problem(429, (error as Error).message, { 'retry-after': '1', connection: 'close' });
    }
    this.counted.add(visit);
    return login;
  }

  private notLoggedIn(detail: string): Problem {
    const { id, oauth } = this.settings;
    const challenges = `Basic realm="${id}", charset="UTF-8"${oauth.length > 0 ? `, Bearer realm="${id}"` : ''}`;
    return new Problem(401, detail, { 'www-authenticate': challenges });
  }
}

/** RFC 8705 §3.1. It counts even if no CA of ours vouches for the certificate. */
function thumbprintOf({ certificate }: Visit): string | undefined {
  return certificate && createHash('sha256').update(certificate).digest('base64url');
}
