import type { PeerCertificate } from 'node:tls';

/** OpenSSL's codes for a chain that leads to none of the given authorities. */
const UNKNOWN_AUTHORITY = /^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|SELF_SIGNED|^CERT_SIGNATURE_FAILURE/;

export interface TlsError extends NodeJS.ErrnoException {
  /** OpenSSL's own words, without the file and line that the message has. */
  reason?: string;
  cert?: PeerCertificate;
}

/** Why a handshake with an Edge failed, and what to change. */
export function tlsProblem({ code = '', message, reason, cert }: TlsError): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    const hosts = cert?.subjectaltname?.replace(/(DNS|IP Address):/g, '');
    return hosts ? `its certificate is for ${hosts}; put one of those in the url` : 'its certificate names no host';
  }
  if (UNKNOWN_AUTHORITY.test(code)) {
    return 'its certificate is not from an authority that you trust; give that authority as the ca';
  }
  return reason ?? message;
}
