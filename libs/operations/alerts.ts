import { every } from '../clock/index.js';
import type { Doors } from '../security/index.js';
import { certificatesOf } from './certificates.js';
import { linksOf } from './links.js';
import type { Messaging } from './operated.js';
import { viewOfQueue } from './queues.js';
import type { Alert, CertificateView } from './views.js';

const REVIEW_MS = 2000;
const MAX_NAMED = 5;

type Found = Omit<Alert, 'since'>;

/** Looks for alerts on a timer and whenever asked, and logs each when it is raised and cleared (SWIM-TIYP-0104). */
export function watchAlerts(node: Messaging, doors: Doors) {
  const { context } = node.broker;
  const { clock, log } = context;
  let alerts: Alert[] = [];
  let downSince = new Map<string, number>();
  // Certificates are parsed again only after a reload.
  let parsed = { settings: context.settings, certificates: certificatesOf(context.settings) };

  const current = (): Alert[] => {
    const { settings } = context;
    if (parsed.settings !== settings) parsed = { settings, certificates: certificatesOf(settings) };
    const down = linksOf(node).filter(({ state }) => state === 'down');
    downSince = new Map(down.map(({ neighbour }) => [neighbour, downSince.get(neighbour) ?? clock.elapsed()]));
    const before = alerts;
    alerts = [
      ...storeAlerts(node),
      ...queueAlerts(node),
      ...linkAlerts(node, downSince),
      ...loginAlerts(node, doors),
      ...expiryAlerts(node, parsed.certificates),
    ].map((each) => ({ ...each, since: before.find(({ name }) => name === each.name)?.since ?? clock.now() }));
    for (const { name, severity, text } of lacking(alerts, before)) {
      log.warn({ alert: true, name, severity, text }, 'alert raised');
    }
    for (const { name } of lacking(before, alerts)) log.info({ alert: true, name }, 'alert cleared');
    return alerts;
  };
  const timer = every(clock, REVIEW_MS, current);
  return { current, close: async () => timer.cancel() };
}

function lacking(alerts: Alert[], others: Alert[]): Alert[] {
  return alerts.filter(({ name }) => !others.some((other) => other.name === name));
}

/** One alert for all its cases, or none. */
function about(name: string, heading: string, cases: string[], severity: Alert['severity'] = 'warning'): Found[] {
  if (cases.length === 0) return [];
  return [{ name, severity, text: `${heading} (${cases.length}): ${cases.slice(0, MAX_NAMED).join(', ')}` }];
}

function warnIf(isRaised: boolean, name: string, text: string): Found[] {
  return isRaised ? [{ name, severity: 'warning', text }] : [];
}

function storeAlerts({ broker: { context, commits } }: Messaging): Found[] {
  const { journal, settings } = context;
  if (!commits.hasRoom) {
    const cause = journal.committer.failure?.message ?? 'the store has reached limits.storeSize';
    return [{ name: 'store-without-room', severity: 'critical', text: `Senders are held back: ${cause}` }];
  }
  const percent = Math.floor((100 * journal.copies.storedBytes) / settings.limits.maxStoreBytes);
  return warnIf(percent >= settings.alerts.storePercent, 'store-use', `The store is at ${percent}% of its limit`);
}

function queueAlerts({ broker }: Messaging): Found[] {
  const { settings, clock } = broker.context;
  const { queueMessages, queueAge, deadLetters: maxDeadLetters } = settings.alerts;
  const { deadLetters, retainedValues } = broker.queues;
  const queues = [...broker.queues.all()]
    .filter((queue) => queue.depth > 0 && queue !== deadLetters && queue !== retainedValues)
    .map((queue) => viewOfQueue(broker, queue));
  const deep = queues.filter(({ depth }) => depth >= queueMessages);
  // Nobody is obliged to read their reports.
  const old = queues.filter(
    ({ kind, oldestAt = Infinity }) => kind !== 'reports' && clock.now() - oldestAt >= queueAge,
  );
  const namesOf = (views: typeof queues) => views.map(({ name }) => name);
  return [
    ...about('queue-depth', `Queues with ${queueMessages} messages or more`, namesOf(deep)),
    ...about('queue-age', `Queues with a message that has waited ${queueAge / 1000} s`, namesOf(old)),
    ...warnIf(deadLetters.depth >= maxDeadLetters, 'dead-letters', `Dead letters: ${deadLetters.depth}`),
  ];
}

function linkAlerts({ broker: { context }, federation }: Messaging, downSince: Map<string, number>): Found[] {
  const { linkDown } = context.settings.alerts;
  const down = [...downSince].filter(([, since]) => context.clock.elapsed() - since >= linkDown).map(([id]) => id);
  const claims = [...federation.atlas.refusedClaims].map((each) => each.replace(' ', ' claims '));
  return [...about('link-down', `Down for ${linkDown / 1000} s`, down), ...about('refused-claims', 'Refused', claims)];
}

function loginAlerts({ broker }: Messaging, { failureCount, logins }: Doors): Found[] {
  const isMany = failureCount >= broker.context.settings.alerts.failedLogins;
  return [
    ...warnIf(isMany, 'failed-logins', `Logins refused in the last minute: ${failureCount}`),
    ...about('locked-out', 'Locked out after wrong passwords', logins.lockedNames()),
    ...about('crl-missing', 'CAs without a revocation list', [...logins.trust.unlisted]),
  ];
}

function expiryAlerts({ broker: { context } }: Messaging, certificates: CertificateView[]): Found[] {
  const now = context.clock.now();
  const { certificateExpiry, crlExpiry } = context.settings.alerts;
  const between = (isList: boolean, from: number, to: number) =>
    certificates
      .filter(({ kind, expiresAt }) => (kind === 'revocation-list') === isList && from < expiresAt && expiresAt <= to)
      .map(({ subject, expiresAt }) => `${subject} at ${new Date(expiresAt).toISOString()}`);
  return [
    ...about('certificate-expired', 'Certificates that have expired', between(false, -Infinity, now), 'critical'),
    ...about('certificate-expiring', 'Certificates that expire soon', between(false, now, now + certificateExpiry)),
    ...about('crl-expired', 'Revocation lists that are out of date', between(true, -Infinity, now), 'critical'),
    ...about('crl-expiring', 'Revocation lists that expire soon', between(true, now, now + crlExpiry)),
  ];
}
