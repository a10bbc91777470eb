import { constants } from 'node:crypto';
import {
  type ConnectionOptions,
  checkServerIdentity,
  DEFAULT_CIPHERS,
  type DetailedPeerCertificate,
  type SecureContextOptions,
  type TlsOptions,
} from 'node:tls';
import { type NeighbourSettings, type NodeSettings, tlsStrength } from '../config/index.js';
import { quote } from '../swim/index.js';
import { type Chain, chainOf, Trust } from './trust.js';

const HANDSHAKE_TIMEOUT_MS = 10_000;
/** A State's own backend or OAuth server may be older than its neighbours' nodes. */
export const WEB_SERVER_STRENGTH = tlsStrength('1.2', DEFAULT_CIPHERS);

/** Whom this node dials: a neighbour, or a server that is held to its host name and to this PEM text of CAs. */
export type Callee = Pick<NeighbourSettings, 'id' | 'ca' | 'foreign'> | { id?: undefined; ca: string };

/** Asks for a certificate, but lets the handshake end without one: `Logins` decides who the client is. */
export function serverTlsOptions(settings: NodeSettings): TlsOptions {
  return {
    ...contextOptions(settings, new Trust(settings)),
    requestCert: true,
    rejectUnauthorized: false,
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    // A resumed session has lost the client's intermediates, and would carry an old verdict past a reload.
    // Node keeps no session cache of its own, so without tickets every handshake is a full one.
    // In a second handshake, which TLS 1.2 allows, a client could show another certificate than was judged.
    secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
  };
}

export function clientTlsOptions(settings: NodeSettings, callee: Callee): ConnectionOptions {
  const trust = new Trust(settings);
  const ca = hostAuthorityOf(settings, callee);
  return {
    ...contextOptions(settings, trust),
    ...(ca && { ca }),
    ...(callee.id === undefined && WEB_SERVER_STRENGTH),
    ...judgedBy((chain) => problemOfCallee(settings, trust, callee, chain), ca !== undefined),
  };
}

/** Refuses a server whose chain TLS has accepted but `problemOf` faults, before anything is sent to it. */
export function judgedBy(problemOf: (chain: Chain) => string | undefined, isHeldToHost = true): ConnectionOptions {
  return {
    rejectUnauthorized: true,
    checkServerIdentity(host, peer) {
      // Node passes the whole chain here, although its types promise only the first certificate.
      const problem = problemOf(chainOf(peer as DetailedPeerCertificate));
      if (problem) return new Error(problem);
      return isHeldToHost ? checkServerIdentity(host, peer) : undefined;
    },
  };
}

/** A neighbour proves its id. Its host name does not matter, so it may sit behind any address or relay. */
export function problemOfCallee(settings: NodeSettings, trust: Trust, callee: Callee, chain: Chain) {
  const ca = hostAuthorityOf(settings, callee);
  if (ca) return trust.problemUnder(ca, chain);
  const { name, problem } = trust.judge(chain);
  if (name === undefined || name === callee.id) return problem;
  return `the certificate shown is that of ${quote(name)}, not of ${callee.id}`;
}

/** Another vendor's certificate may not carry our id. It is then held to its host name, and to this link's CA alone. */
function hostAuthorityOf({ tls }: NodeSettings, callee: Callee): string | undefined {
  return callee.id === undefined || callee.foreign?.verify === 'host' ? (callee.ca ?? tls?.ca) : undefined;
}

function contextOptions({ id, tls }: NodeSettings, trust: Trust): SecureContextOptions {
  if (!tls) throw new Error(`${id} has no tls settings`);
  return { cert: tls.cert, key: tls.key, ca: trust.authorities.map(String), ...tlsStrength(tls.minVersion) };
}
