import { constants, verify, type X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import type { ConfigFile } from './config-file.js';
import { type Element, elementsOf, partsOf, Tag, timeOf } from './der.js';
import { fileProblem } from './problem.js';

const MAX_FILE_BYTES = 32 * 2 ** 20;
const PEM_START = '-----BEGIN X509 CRL-----';
const PEM_LIST = /-----BEGIN X509 CRL-----([^-]+)-----END X509 CRL-----/g;
const RSA_PSS = '2a864886f70d01010a';
/** By the bytes of an object identifier. EdDSA has its digest built in. */
const DIGESTS = new Map<string, string | null>([
  ...['sha256', 'sha384', 'sha512'].flatMap((digest, at): [string, string][] => [
    [`2a864886f70d01010${'bcd'[at]}`, digest], // RSA, RFC 4055 §5
    [`2a8648ce3d04030${at + 2}`, digest], // ECDSA, RFC 5758 §3.2
    [`60864801650304020${at + 1}`, digest], // The digest alone, in the parameters of RSA-PSS
  ]),
  ['2b6570', null],
  ['2b6571', null],
]);

/** A list whose signature has been checked. */
export interface RevocationList {
  signer: X509Certificate;
  /** As `serialOf` spells them. */
  serials: Set<string>;
  expiresAt: number;
}

class BadList extends Error {}

export function serialOf(hex: string): string {
  return hex.toLowerCase().replace(/^0+/, '');
}

/** OpenSSL is not given the lists: it would refuse everybody under a CA whose list is missing or late. */
export function readRevocationLists(file: ConfigFile, names: string[], authorities: X509Certificate[]) {
  return names.flatMap((name, at): RevocationList[] => {
    const location = file.resolve(name);
    try {
      return splitLists(readBounded(location)).map((list) => readList(list, authorities));
    } catch (error) {
      const problem = error instanceof BadList ? error.message : 'does not hold whole revocation lists, in PEM or DER';
      file.report(['tls', 'crl', at], `${location} ${problem}`);
      return [];
    }
  });
}

function readBounded(location: string): Buffer {
  try {
    if (statSync(location).size <= MAX_FILE_BYTES) return readFileSync(location);
  } catch (error) {
    throw new BadList(`cannot be read: ${fileProblem(error)}`);
  }
  throw new BadList(`is larger than ${MAX_FILE_BYTES} bytes`);
}

function splitLists(bytes: Buffer): Element[] {
  const text = bytes.toString('latin1');
  const blocks = [...text.matchAll(PEM_LIST)].map(([, base64]) => Buffer.from(base64!, 'base64'));
  // A download that broke off must not pass for the lists that came before the break.
  if (blocks.length !== text.split(PEM_START).length - 1) throw new RangeError('a list is cut short');
  const lists = (blocks.length > 0 ? blocks : [bytes]).flatMap((block) => [...elementsOf(block)]);
  if (lists.length === 0) throw new BadList('is empty');
  return lists;
}

/** RFC 5280 §5.1. */
function readList(list: Element, authorities: X509Certificate[]): RevocationList {
  const [signed, algorithm, signature] = partsOf(list);
  const fields = partsOf(signed);
  const [, , thisUpdate, ...rest] = fields.slice(fields[0]?.tag === Tag.integer ? 1 : 0);
  if (!timeOf(thisUpdate!)) throw new RangeError('it is not a list');
  const isSignedBy = verifierOf(partsOf(algorithm), signed!.bytes, signature!.content.subarray(1));
  const signer = authorities.find(isSignedBy);
  if (!signer) throw new BadList('has a list that no CA in this config has signed; add its CA, or the intermediate');
  const serials = new Set<string>();
  const entries = rest.find(({ tag }) => tag === Tag.sequence);
  for (const entry of entries ? elementsOf(entries.content) : []) {
    serials.add(serialOf(partsOf(entry)[0]!.content.toString('hex')));
  }
  return { signer, serials, expiresAt: (rest[0] && timeOf(rest[0])) ?? signer.validToDate.getTime() };
}

function verifierOf([identifier, parameters]: Element[], signed: Buffer, signature: Buffer) {
  const isPss = identifier!.content.toString('hex') === RSA_PSS;
  const hash = isPss ? partsOf(parameters).find(({ tag }) => tag === Tag.firstContext) : undefined;
  const digest = DIGESTS.get((hash ? partsOf(partsOf(hash)[0])[0] : identifier)!.content.toString('hex'));
  if (digest === undefined) throw new BadList('has a list that is not signed with SHA-256 or better');
  const padding = isPss ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  return ({ publicKey: key }: X509Certificate) => {
    try {
      return verify(digest, signed, { key, padding }, signature);
    } catch {
      // The key is of another type.
      return false;
    }
  };
}
