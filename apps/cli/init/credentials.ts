import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { createTestAuthority } from '../../../libs/security/index.js';
import { readText } from '../files.js';
import type { NewNode } from './node-file.js';

/** PEM text, by the name of its file under pki/. */
export type Credentials = Record<string, string>;

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A node both takes and makes connections, so it asks for both usages. */
export async function signingRequest({ id, hosts }: NewNode): Promise<Credentials> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const names = hosts.length > 0 ? hosts : ['localhost', '127.0.0.1'];
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: new x509.Name([{ CN: [{ utf8String: id }] }]),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
      new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
    ],
  });
  return {
    [`${id}.key`]: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    [`${id}.csr`]: `${request.toString('pem')}\n`,
  };
}

export async function testCertificates({ id, hosts, users }: NewNode): Promise<Credentials> {
  const authority = await createTestAuthority(`${id} test CA`);
  const files: Credentials = { 'ca.crt': authority.ca };
  for (const name of [id, ...users]) {
    const { cert, key } = await authority.issue(name, undefined, [], name === id ? hosts : []);
    Object.assign(files, { [`${name}.crt`]: cert, [`${name}.key`]: key });
  }
  return files;
}

export async function issuedCertificate({ id }: NewNode, folder: string): Promise<Credentials> {
  const files: Credentials = {};
  for (const name of ['ca.crt', `${id}.crt`, `${id}.key`]) files[name] = await readText(join(folder, name));
  return files;
}
