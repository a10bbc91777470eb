import { z } from 'zod';
import type { DeadLetterFilter } from '../broker/index.js';
import { Problem } from '../http-gateway/index.js';
import { describeIssue } from '../schema/index.js';
import { canonicalName, FAILURES, isIdentifier, parseMailbox } from '../swim/index.js';

const MAX_TEXT_CHARACTERS = 1024;
const MAX_QUEUES = 50_000;
const MAX_DEAD_LETTERS = 1000;

const text = z.string().max(MAX_TEXT_CHARACTERS).regex(/\S/, 'is empty');
const limit = (max: number) => z.coerce.number().int().min(1).max(max).default(100);
const reason = text
  .transform((typed) =>
    typed
      .trim()
      .toLowerCase()
      .replace(/[\s_]+/g, '-'),
  )
  .pipe(z.enum(FAILURES));
/** The trace names a recipient by its queue, so that spelling is taken too. Only a retained topic is no identifier. */
const recipient = text.transform((typed) => {
  const name = parseMailbox(typed)?.owner ?? canonicalName(typed);
  return isIdentifier(name) ? name : typed.trim();
});
const filter = { reason: reason.optional(), recipient: recipient.optional() };

export const traceQuery = z.strictObject({ id: text });
export const queuesQuery = z.strictObject({ name: text.default(''), limit: limit(MAX_QUEUES) });
export const deadLettersQuery = z.strictObject({
  ...filter,
  after: z.coerce.number().int().min(-1).default(-1),
  limit: limit(MAX_DEAD_LETTERS),
});
export const dryRunQuery = z
  .strictObject({
    to: z.string().optional(),
    topic: text.optional(),
    source: text.transform(canonicalName).refine(isIdentifier, 'is not of the form PREFIX_ORGANISATION').optional(),
  })
  .refine(({ to, topic }) => to !== undefined || topic !== undefined, 'give recipients in `to`, or a `topic`');

/** A misspelt or empty filter must never come to mean all. */
export const selection = z
  .strictObject({ ...filter, ids: z.array(z.int().min(0)).min(1).optional(), all: z.boolean().optional() })
  .refine(
    ({ ids, reason, recipient, all = false }) => all !== Boolean(ids ?? reason ?? recipient),
    'give either a filter (ids, reason, recipient) or all',
  );

export function filterOf({ ids, reason, recipient }: z.output<typeof selection>): DeadLetterFilter {
  return { copies: ids && new Set(ids), reason, recipient };
}

/** A form sends the fields that were left blank, too. */
export function readQuery<Query>(schema: z.ZodType<Query>, query: unknown): Query {
  return read(schema, Object.fromEntries(Object.entries(query as object).filter(([, value]) => value !== '')));
}

export function read<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { success, data, error } = schema.safeParse(given);
  if (success) return data;
  throw new Problem(400, describeIssue(error));
}
