import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifySchema,
  FastifySchemaCompiler,
  FastifyTypeProvider,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import { z } from 'zod';
import { describeIssue } from '../schema/index.js';
import { Condition, Refusal } from '../swim/index.js';

const MAX_WAIT_SECONDS = 60;
const MAX_LOCK_SECONDS = 3600;
const MAX_ID_CHARACTERS = 256;

export interface ZodTypes extends FastifyTypeProvider {
  validator: this['schema'] extends z.ZodType ? z.output<this['schema']> : unknown;
  serializer: this['schema'] extends z.ZodType ? z.input<this['schema']> : unknown;
}

/** Routes whose zod schemas give their checks, their types and their part of the OpenAPI document. */
export type Routes = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypes
>;

export const waitSeconds = z.coerce.number().min(0).max(MAX_WAIT_SECONDS).default(0);
export const lockSeconds = z.coerce
  .number()
  .min(1)
  .max(MAX_LOCK_SECONDS)
  .default(30)
  .describe('Seconds to acknowledge the messages in, before they go back to their queue');
export const identifier = z.string().trim().min(1).max(MAX_ID_CHARACTERS);

const problem = z
  .looseObject({ title: z.string(), status: z.int(), detail: z.string() })
  .describe('Why the request was refused (RFC 9457)');

export const compileValidator: FastifySchemaCompiler<z.ZodType> =
  ({ schema }) =>
  (data) => {
    const result = schema.safeParse(data);
    if (result.success) return { value: result.data };
    return { error: new Refusal(Condition.invalidField, describeIssue(result.error)) };
  };

/** A route's schema as JSON Schema. */
export function documentOf({ response = {}, ...parts }: FastifySchema): FastifySchema {
  const convert = (schemas: object, io: 'input' | 'output') =>
    Object.fromEntries(
      Object.entries(schemas).map(([key, each]) => [key, each instanceof z.ZodType ? jsonSchemaOf(each, io) : each]),
    );
  const refusal = {
    description: problem.description,
    content: { 'application/problem+json': { schema: jsonSchemaOf(problem, 'output') } },
  };
  return { ...convert(parts, 'input'), response: { ...convert(response as object, 'output'), default: refusal } };
}

function jsonSchemaOf(schema: z.ZodType, io: 'input' | 'output'): object {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}
