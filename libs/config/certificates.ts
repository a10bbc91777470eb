import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext, DEFAULT_CIPHERS } from 'node:tls';
import { canonicalName, quote } from '../swim/index.js';
import type { ConfigFile } from './config-file.js';
import { fileProblem, type KeyPath } from './problem.js';
import type { NodeSettings, TlsPolicy, TlsSettings } from './settings.js';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** RFC 9325 §4.2: in TLS 1.2, only suites with forward secrecy and authenticated encryption. */
const MODERN_CIPHERS = [
  ...DEFAULT_CIPHERS.split(':').filter((suite) => suite.startsWith('TLS_')),
  'ECDHE+AESGCM',
  'ECDHE+CHACHA20',
].join(':');

/** OpenSSL's level 2 refuses RSA keys under 2,048 bits, curves under 224 and signatures with SHA-1 (SWIM-TIYP-0065). */
export function tlsStrength(minVersion: TlsPolicy['minVersion'] = '1.3', ciphers = MODERN_CIPHERS) {
  return { minVersion: `TLSv${minVersion}`, ciphers: `${ciphers}:@SECLEVEL=2` } as const;
}

/** The node's own certificate first, and then every CA that it shows or trusts. */
export function certificatesIn({ tls, neighbours, services, oauth, store }: NodeSettings): X509Certificate[] {
  const trusted = [...neighbours, ...services.values(), ...oauth].map((each) => ('ca' in each ? each.ca : undefined));
  const texts = new Set([tls?.cert, tls?.ca, store?.ca, ...trusted]);
  const all = [...texts].flatMap((pem) => (pem ? parseCertificates(pem) : []));
  return [...new Map(all.map((each) => [each.fingerprint256, each])).values()];
}

/** Every certificate in PEM text. Throws if there is none, or if one is damaged. */
export function parseCertificates(pem: string): X509Certificate[] {
  return (pem.match(CERTIFICATE) ?? [pem]).map((block) => new X509Certificate(block));
}

/** The name that a certificate claims. One with several CNs claims none. */
export function commonNameOf(certificate: X509Certificate): string | undefined {
  const name: unknown = certificate.toLegacyObject().subject?.CN;
  return typeof name === 'string' ? canonicalName(name) : undefined;
}

export function readAuthority(file: ConfigFile, path: KeyPath, name: string): string | undefined {
  return readPem(file, path, name, 'a certificate in PEM', parseCertificates)?.text;
}

export function readTls(file: ConfigFile, id: string, names: TlsSettings & TlsPolicy): NodeSettings['tls'] {
  const cert = readPem(file, ['tls', 'cert'], names.cert, 'a certificate in PEM', (pem) => parseCertificates(pem)[0]!);
  const key = readPem(file, ['tls', 'key'], names.key, 'an unencrypted private key in PEM', createPrivateKey);
  const ca = readAuthority(file, ['tls', 'ca'], names.ca);
  const commonName = cert && commonNameOf(cert.parsed);
  if (cert && commonName !== id) {
    const found = commonName ? `is for ${quote(commonName)}` : 'does not have exactly one CN';
    file.report(['tls', 'cert'], `the certificate ${found}, but its CN must be the node's id, ${id}`);
  }
  if (cert && key && !cert.parsed.checkPrivateKey(key.parsed)) {
    file.report(['tls', 'key'], 'is not the key of the certificate in tls.cert');
  } else if (cert && key) checkStrength(file, cert.text, key.text);
  const { minVersion, requireCrl } = names;
  return cert && key && ca ? { cert: cert.text, key: key.text, ca, minVersion, requireCrl } : undefined;
}

/** Found now, this cannot stop a reload half way. */
function checkStrength(file: ConfigFile, cert: string, key: string): void {
  try {
    createSecureContext({ cert, key, ...tlsStrength() });
  } catch (error) {
    const reason = (error as Error & { reason?: string }).reason ?? (error as Error).message;
    file.report(['tls', 'cert'], `TLS cannot use it (${reason}); it needs RSA 2048, P-256 or better, and SHA-256`);
  }
}

function readPem<Parsed>(file: ConfigFile, path: KeyPath, name: string, kind: string, parse: (pem: string) => Parsed) {
  // A key pasted in place of its file name must not be repeated in an error.
  if (name.includes('-----BEGIN')) {
    return void file.report(path, 'must be the name of a file, not its content');
  }
  const location = file.resolve(name);
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(location));
  } catch (error) {
    return void file.report(path, `cannot read ${location}: ${fileProblem(error)}`);
  }
  try {
    return { text, parsed: parse(text) };
  } catch {
    return void file.report(path, `${location} does not hold ${kind}`);
  }
}
