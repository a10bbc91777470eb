import { createRemoteJWKSet, customFetch, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { Agent, request } from 'undici';
import type { IssuerSettings } from '../config/index.js';
import { passes } from '../routing/index.js';
import { type Doors, judgedBy, WEB_SERVER_STRENGTH } from '../security/index.js';
import { canonicalName, quote } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import { Problem } from './problem.js';

const CLOCK_TOLERANCE_SECONDS = 5;
const MAX_REMEMBERED_TOKENS = 4096;
/** With the next, this bounds how long a withdrawn key is honoured. */
const REMEMBER_MS = 60_000;
const KEYS_MAX_AGE_MS = 300_000;
/** A token with an unknown key causes a fetch, but no more often than this. */
const KEYS_COOLDOWN_MS = 1000;
const MAX_KEY_SET_BYTES = 1 << 20;
/** RFC 6749 §3.3. */
const SCOPE = /^[!#-[\]-~]+$/;

export interface Token {
  name: string;
  scopes: string[];
  /** Of the certificate that it is bound to. */
  thumbprint?: string;
}

interface Claims {
  scope?: unknown;
  scp?: unknown;
  cnf?: { 'x5t#S256'?: unknown } | null;
}

export function invalidToken(reason: string): Problem {
  return new Problem(401, `the token is refused: ${reason}`, { 'www-authenticate': 'Bearer error="invalid_token"' });
}

/** RFC 6750 §3.1. */
export function requireScopes(needed: readonly string[], held: readonly string[]): void {
  if (needed.every((scope) => held.includes(scope))) return;
  const challenge = `Bearer error="insufficient_scope", scope="${needed.join(' ')}"`;
  throw new Problem(403, `the token needs the scopes: ${needed.join(' ')}`, { 'www-authenticate': challenge });
}

/** Verifies OAuth 2.0 access tokens that are signed JWTs. */
export class Tokens {
  private readonly issuers: (IssuerSettings & { keys: JWTVerifyGetKey })[];
  private readonly remembered = new Map<string, Token & { untilMs: number }>();

  constructor(issuers: IssuerSettings[], doors: Doors, log: Log) {
    this.issuers = issuers.map((issuer) => ({ ...issuer, keys: keysOf(issuer, doors, log) }));
  }

  verify(text: string): Token | Promise<Token> {
    const token = this.remembered.get(text);
    if (token && Date.now() < token.untilMs) return token;
    return this.verifyAfresh(text).catch((error: unknown) => {
      if (error instanceof Problem) throw error;
      throw invalidToken(error instanceof errors.JOSEError ? error.message : 'it is malformed');
    });
  }

  private async verifyAfresh(text: string): Promise<Token> {
    const { iss } = decodeJwt(text);
    const issuer = this.issuers.find((each) => each.issuer === iss);
    if (!issuer) throw invalidToken('its issuer is not trusted here');
    const { payload } = await jwtVerify<Claims>(text, issuer.keys, {
      issuer: issuer.issuer,
      audience: issuer.audience,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    });
    const claimed = payload[issuer.nameClaim];
    if (typeof claimed !== 'string') throw invalidToken(`it has no ${issuer.nameClaim} claim`);
    const name = canonicalName(claimed);
    if (!passes(issuer.participants, name)) throw invalidToken(`its issuer may not name ${quote(name)}`);
    const bound = payload.cnf?.['x5t#S256'];
    const thumbprint = typeof bound === 'string' ? bound : undefined;
    // A token that is bound in another way, as by DPoP, must not pass as a plain bearer token.
    if (thumbprint === undefined && (payload.cnf || issuer.certificateBinding === 'required')) {
      throw invalidToken('it is not bound to a certificate');
    }
    const scopes = [payload.scope ?? payload.scp ?? []]
      .flat()
      .flatMap((entry) => String(entry).split(' '))
      .filter((scope) => SCOPE.test(scope));
    requireScopes(issuer.scopes, scopes);

    const untilMs = Math.min(payload.exp! * 1000, Date.now() + REMEMBER_MS);
    const token = { name, scopes, thumbprint, untilMs };
    if (this.remembered.size >= MAX_REMEMBERED_TOKENS) this.remembered.delete(this.remembered.keys().next().value!);
    this.remembered.set(text, token);
    return token;
  }
}

function keysOf({ issuer, jwks, ca }: IssuerSettings, { logins }: Doors, log: Log): JWTVerifyGetKey {
  // Each fetch is judged by the lists of that moment. A resumed session would show no chain.
  const judged = judgedBy((chain) => ca && logins.trust.problemUnder(ca, chain));
  const connect = { ca, ...WEB_SERVER_STRENGTH, ...judged, maxCachedSessions: 0 };
  const dispatcher = new Agent({ connect, maxResponseSize: MAX_KEY_SET_BYTES, allowH2: false });
  return createRemoteJWKSet(new URL(jwks), {
    cooldownDuration: KEYS_COOLDOWN_MS,
    cacheMaxAge: KEYS_MAX_AGE_MS,
    async [customFetch](url, { signal, headers }) {
      try {
        const { statusCode, body } = await request(url, { dispatcher, signal, headers, reset: true });
        const text = await body.text();
        if (statusCode !== 200) throw new Error(`the answer was ${statusCode}`);
        return Response.json(JSON.parse(text));
      } catch (error) {
        log.warn({ issuer, cause: (error as Error).message }, 'cannot fetch signing keys');
        throw new Problem(503, "the keys of the token's issuer cannot be fetched");
      }
    },
  });
}
