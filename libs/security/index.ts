import type { TestAuthority } from './test-authority.js';

export { Doors } from './doors.js';
export { type Identity, Logins } from './logins.js';
export { hashPassword, verifyPassword } from './passwords.js';
export { type Callee, clientTlsOptions, judgedBy, serverTlsOptions, WEB_SERVER_STRENGTH } from './tls-options.js';
export { type Chain, chainOf, subjectOf, Trust } from './trust.js';
export type { Doorkeeper, Visit } from './visit.js';

/** Loaded on first use, so that a running node never pays for the certificate library. */
export async function createTestAuthority(name = 'swim-ems test CA'): Promise<TestAuthority> {
  return (await import('./test-authority.js')).TestAuthority.create(name);
}
