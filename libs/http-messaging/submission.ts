import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { type Draft, Header, PRIORITIES } from '../message/index.js';
import { Condition, outboxOf, parseMailbox, parseRecipients, quote, Refusal } from '../swim/index.js';
import { identifier, lockSeconds, waitSeconds } from './schemas.js';

const MAX_TTL_SECONDS = 4_294_967;
const CONVENTIONAL_NAME = /^(APAC|EMS)[-_]/i;
/** W3C Trace Context. In AMQP they are application properties of the same names. */
const TRACE_CONTEXT = ['traceparent', 'tracestate'];
/** SWIM-TIYP-0112 marks an S/MIME message with this header, and in AMQP with a property of this spelling. */
const MIME_VERSION = 'MIME-Version';
const PROPERTY_PREFIX = 'property.';

const text = (description: string) => z.string().optional().describe(description);
/** Node reads a header's bytes as Latin-1, and people type UTF-8. */
const fromUtf8 = (value: string) => {
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
};

/** The IETF's draft on this header puts its value in quotes, and most clients do not. */
export const idempotencyKey = z
  .preprocess((value) => fromUtf8(String(value)).replace(/^"(.*)"$/, '$1'), identifier)
  .optional();

export const submissionHeaders = z.looseObject({
  'idempotency-key': idempotencyKey.describe('The message-id. A message that is sent again with it is a duplicate'),
  'apac-recipient-list': text('Who gets the message, such as `RJ_JCAB, WS_CAAS`'),
  'ems-report': text('`all` asks for a report of each delivery as well as of each failure'),
  'content-encoding': text('Passed on with the body, which is not decoded'),
});

const settings = {
  topic: text('Publishes to this topic'),
  to: text('Sends to this queue, such as the reply_to of a message'),
  subject: z.string().optional(),
  correlation_id: identifier.optional().describe('The message_id of the message that this one answers'),
  reply_to: z.string().optional(),
  priority: z.coerce
    .number()
    .int()
    .min(0)
    .max(PRIORITIES - 1)
    .optional(),
  ttl: z.coerce.number().positive().max(MAX_TTL_SECONDS).optional().describe('Seconds to live'),
  retain: z.stringbool().optional().describe("`true` keeps the publication as its topic's retained value"),
  wait: waitSeconds.describe('Seconds to wait for a reply or a failure report from each recipient'),
  lock: lockSeconds,
};

/** A script's unset variable gives `priority=`, which must not be read as the lowest priority. */
export const submissionQuery = z.preprocess(
  (query) => Object.fromEntries(Object.entries(query as object).filter(([, value]) => value !== '')),
  z.looseObject(settings),
);

export interface Submission {
  address: string;
  draft: Omit<Draft, 'body'>;
  /** Who is expected to answer, if the caller waits. */
  awaited: string[];
}

/** The message that a request's headers and query stand for. */
export function readSubmission(
  sender: string,
  headers: z.output<typeof submissionHeaders>,
  query: z.output<typeof submissionQuery>,
): Submission {
  const { topic, to, ttl } = query;
  const entries = entriesIn(headers, query);
  const mailbox = to === undefined ? undefined : parseMailbox(to);
  if (to !== undefined && topic !== undefined) refuse('give `to` or `topic`, not both');
  if (to !== undefined && !mailbox) {
    refuse(`\`to\` is ${quote(to)}, which is no queue such as RJ_JCAB.OUT; name recipients in APAC-Recipient-List`);
  }
  const list = entries.get(Header.recipients) ?? (mailbox?.kind === 'IN' ? undefined : mailbox?.owner);
  if (list === undefined && topic === undefined) refuse('give APAC-Recipient-List, `topic` or `to`');
  if (list === undefined && query.wait > 0) refuse('`wait` needs APAC-Recipient-List, to know whose replies are due');
  return {
    address: topic ?? to ?? `${sender}.IN`,
    awaited: query.wait > 0 ? parseRecipients(list!) : [],
    draft: {
      id: headers['idempotency-key'],
      priority: query.priority,
      ttlMs: ttl === undefined ? undefined : ttl * 1000,
      isRetained: query.retain,
      subject: query.subject,
      replyTo: query.reply_to ?? (query.wait > 0 ? outboxOf(sender) : undefined),
      correlationId: query.correlation_id,
      contentType: symbolIn(headers, 'content-type'),
      contentEncoding: symbolIn(headers, 'content-encoding'),
      entries,
    },
  };
}

function entriesIn(headers: Record<string, unknown>, query: Record<string, unknown>): Map<string, string> {
  const entries = new Map<string, string>();
  const add = (name: string, value: string) => {
    const key = CONVENTIONAL_NAME.test(name) ? name.toUpperCase().replaceAll('-', '_') : name;
    if ((entries.get(key) ?? value) !== value) refuse(`${quote(key)} is given twice, with different values`);
    entries.set(key, value);
  };
  for (const [name, value] of Object.entries(headers)) {
    if (CONVENTIONAL_NAME.test(name) || TRACE_CONTEXT.includes(name)) add(name, fromUtf8(String(value)));
    else if (name === MIME_VERSION.toLowerCase()) add(MIME_VERSION, String(value));
  }
  // A repeated parameter is joined by commas, as a repeated header is.
  for (const [name, value] of Object.entries(query)) {
    if (CONVENTIONAL_NAME.test(name)) add(name, String(value));
    else if (name.startsWith(PROPERTY_PREFIX)) add(name.slice(PROPERTY_PREFIX.length), String(value));
    else if (!Object.hasOwn(settings, name)) {
      refuse(`the parameter ${quote(name)} is not known; an application property is given as ${PROPERTY_PREFIX}NAME`);
    }
  }
  return entries;
}

/** AMQP 1.0 §1.6.21: a symbol is ASCII, and a consumer's decoder may fail on anything else. */
function symbolIn(headers: Record<string, unknown>, name: string): string | undefined {
  const value = headers[name] as string | undefined;
  if (value && /[^\t -~]/.test(value)) refuse(`${name} is not ASCII`);
  return value || undefined;
}

function refuse(problem: string): never {
  throw new Refusal(Condition.invalidField, problem);
}
