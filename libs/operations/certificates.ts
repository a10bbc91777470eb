import { certificatesIn, type NodeSettings } from '../config/index.js';
import { subjectOf } from '../security/index.js';
import type { CertificateView } from './views.js';

/** The node's own certificate, every CA that it trusts or shows, and each CA's latest list, the first to expire first. */
export function certificatesOf(settings: NodeSettings): CertificateView[] {
  const certificates = certificatesIn(settings).map(
    (certificate, index): CertificateView => ({
      kind: settings.tls && index === 0 ? 'own' : 'authority',
      subject: subjectOf(certificate),
      expiresAt: certificate.validToDate.getTime(),
    }),
  );
  const lists = settings.revocationLists.toSorted((a, b) => a.expiresAt - b.expiresAt);
  const latest = [...new Map(lists.map(({ signer, expiresAt }) => [signer, expiresAt]))].map(
    ([signer, expiresAt]): CertificateView => ({ kind: 'revocation-list', subject: subjectOf(signer), expiresAt }),
  );
  return [...certificates, ...latest].sort((a, b) => a.expiresAt - b.expiresAt);
}
