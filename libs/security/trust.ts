import { X509Certificate } from 'node:crypto';
import type { DetailedPeerCertificate } from 'node:tls';
import { commonNameOf, type NodeSettings, parseCertificates, type RevocationList, serialOf } from '../config/index.js';
import { quote } from '../swim/index.js';

const MAX_CHAIN_LENGTH = 8;
const MAX_UNLISTED = 32;

/** What a peer has shown, in DER, its own certificate first. It is kept, to be judged again after a reload. */
export type Chain = readonly Buffer[];

export type Verdict = { name: string; problem?: undefined } | { name?: undefined; problem: string };

export function chainOf(peer: DetailedPeerCertificate | null): Chain {
  const chain: Buffer[] = [];
  for (let link = peer; link?.raw && chain.length < MAX_CHAIN_LENGTH; link = link.issuerCertificate) {
    chain.push(link.raw);
    if (link === link.issuerCertificate) break;
  }
  return chain;
}

/**
 * Which CA vouches for which name, and what has been revoked. TLS accepts a chain that ends at any CA in the config
 * and does not say at which, so this follows the signatures again.
 */
export class Trust {
  /** Every CA in the config, for the handshake. */
  readonly authorities: X509Certificate[];
  /** While lists are in use, the subjects of the CAs that have none: those in the config, and intermediates as they are met. */
  readonly unlisted = new Set<string>();
  private readonly own: X509Certificate[];
  private readonly byNeighbour = new Map<string, X509Certificate[]>();
  private readonly lists: RevocationList[];
  private readonly isListRequired: boolean;

  constructor({ tls, neighbours, revocationLists, store, oauth }: NodeSettings) {
    this.own = tls ? parseCertificates(tls.ca) : [];
    for (const { id, ca } of neighbours) if (ca) this.byNeighbour.set(id, parseCertificates(ca));
    this.authorities = [this.own, ...this.byNeighbour.values()].flat();
    this.lists = revocationLists;
    this.isListRequired = tls?.requireCrl ?? false;
    const ofServers = [store, ...oauth].flatMap((server) => (server?.ca ? parseCertificates(server.ca) : []));
    for (const authority of [...this.authorities, ...ofServers]) this.noteIfUnlisted(authority);
  }

  /** The name in a certificate that TLS has accepted, if its CA is the one for that name. */
  judge(chain: Chain): Verdict {
    const path = pathOf(chain, this.authorities);
    if (!path) return { problem: 'no CA that is trusted here has issued the certificate' };
    const name = commonNameOf(path[0]!);
    if (!name) return { problem: 'the certificate does not have exactly one CN' };
    const entitled = this.byNeighbour.get(name) ?? this.own;
    if (!entitled.some((authority) => haveSameKey(authority, path.at(-1)!))) {
      return { problem: `the certificate of ${quote(name)} is not from the CA for that name` };
    }
    const problem = this.revocationOn(path, this.authorities);
    return problem ? { problem } : { name };
  }

  /** For a server that is held to its host name, and to these CAs alone. */
  problemUnder(ca: string, chain: Chain): string | undefined {
    const authorities = parseCertificates(ca);
    const path = pathOf(chain, authorities);
    return path ? this.revocationOn(path, authorities) : 'no CA that is trusted for it has issued the certificate';
  }

  private revocationOn(path: X509Certificate[], authorities: X509Certificate[]): string | undefined {
    if (this.lists.length === 0) return undefined;
    // A CA in the config may itself have been revoked by one above it.
    const whole = new Set(path);
    for (const each of whole) for (const above of authorities) if (each.ca && hasSigned(above, each)) whole.add(above);
    for (const authority of path.slice(1)) this.noteIfUnlisted(authority);
    const revoked = [...whole].find((each) =>
      this.lists.some(({ serials, signer }) => serials.has(serialOf(each.serialNumber)) && hasSigned(signer, each)),
    );
    if (revoked) return `the certificate ${quote(subjectOf(revoked))}, serial ${revoked.serialNumber}, is revoked`;
    const silent = this.isListRequired ? [...whole].slice(1).find((each) => !this.hasCurrentList(each)) : undefined;
    return silent && `the CA ${quote(subjectOf(silent))} has no current revocation list, and tls.requireCrl is set`;
  }

  private hasCurrentList(authority: X509Certificate): boolean {
    return this.lists.some(({ signer, expiresAt }) => Date.now() < expiresAt && haveSameKey(signer, authority));
  }

  private noteIfUnlisted(authority: X509Certificate): void {
    if (this.lists.length === 0 || this.unlisted.size >= MAX_UNLISTED) return;
    if (!this.lists.some(({ signer }) => haveSameKey(signer, authority))) this.unlisted.add(subjectOf(authority));
  }
}

export function subjectOf({ subject }: X509Certificate): string {
  return (subject ?? '').replaceAll('\n', ', ');
}

/** It ends at the nearest CA, so a neighbour's CA gains nothing from being under the same root as ours. */
function pathOf(chain: Chain, authorities: X509Certificate[]): X509Certificate[] | undefined {
  const path: X509Certificate[] = [];
  for (const bytes of chain) {
    const [below, certificate] = [path.at(-1), new X509Certificate(bytes)];
    // Node links the chain by names, which the peer chooses, so it may not be the chain that TLS verified.
    if (below && !(certificate.ca && isCurrent(certificate) && hasSigned(certificate, below))) return undefined;
    path.push(certificate);
    const authority = authorities.find((each) => hasSigned(each, certificate));
    if (authority) return [...path, authority];
  }
  return undefined;
}

/** KeyObject.equals on keys of two types leaves an OpenSSL error behind, which fails the next read of any TLS socket. */
function haveSameKey(a: X509Certificate, b: X509Certificate): boolean {
  const keyOf = ({ publicKey }: X509Certificate) => publicKey.export({ type: 'spki', format: 'der' });
  return a === b || keyOf(a).equals(keyOf(b));
}

function hasSigned({ publicKey }: X509Certificate, certificate: X509Certificate): boolean {
  return certificate.verify(publicKey);
}

function isCurrent({ validFrom, validTo }: X509Certificate): boolean {
  return Date.parse(validFrom) <= Date.now() && Date.now() <= Date.parse(validTo);
}
