import { Writer } from '../encoding/index.js';
import { compose, type Draft, type Envelope, Header, Report, readEnvelope, typedIdOf } from '../message/index.js';
import { type Destination, isReport } from '../routing/index.js';
import { type Failure, isIdentifier, ownerOf, reportsOf } from '../swim/index.js';
import type { Context } from './context.js';

/** All that a report needs of the message that it is about. */
export interface Reportable extends Pick<Draft, 'correlationId' | 'priority'> {
  source: string;
}

export function reportableOf(envelope: Envelope): Reportable {
  return { source: envelope.source ?? '', correlationId: typedIdOf(envelope), priority: envelope.priority };
}

/** Undefined if there is nobody to tell. A report never causes a report. */
export function composeReport(
  { settings, newId }: Context,
  { source, correlationId, priority }: Reportable,
  destination: Destination,
  outcome: Failure | 'delivered',
): Envelope | undefined {
  if (!isIdentifier(source) || isReport(destination)) return undefined;
  const recipient = recipientOf(destination);
  const entries = new Map([
    [Header.source, settings.id],
    [Header.recipients, source],
    [Report.recipient, recipient],
    [Report.node, settings.id],
    [Report.outcome, outcome],
  ]);
  const body = `${recipient}: ${outcome} at ${settings.id}`;
  const report = readEnvelope(
    compose(new Writer(512), { id: newId(), correlationId, priority, entries, body }),
    'self',
  );
  report.destinations = reportsOf(source);
  return report;
}

export function recipientOf(destination: Destination): string {
  if (destination.kind === 'subscription') return destination.owner;
  return destination.kind === 'mailbox' ? ownerOf(destination.to) : destination.to;
}
