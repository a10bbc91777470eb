import type { IncomingMessage } from 'node:http';
import type { FastifyReply } from 'fastify';
import { Condition, Refusal } from '../swim/index.js';

const { STATUS_CODES } = process.getBuiltinModule('node:http');

const MEDIA_TYPE = 'application/problem+json';
const LINGER_MS = 5000;

const STATUSES: Record<Condition, number> = {
  [Condition.unauthorized]: 403,
  [Condition.invalidField]: 400,
  [Condition.decodeError]: 400,
  [Condition.notFound]: 404,
  [Condition.resourceDeleted]: 404,
  [Condition.resourceLocked]: 409,
  [Condition.stolen]: 409,
  [Condition.tooLarge]: 413,
  [Condition.notImplemented]: 501,
  [Condition.resourceLimit]: 503,
};

/** An answer that this node gives in place of a backend's. The message is for the caller. */
export class Problem extends Error {
  constructor(
    readonly statusCode: number,
    detail: string,
    readonly headers: Record<string, string> = statusCode === 429 || statusCode === 503 ? { 'retry-after': '1' } : {},
  ) {
    super(detail);
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Refusal) return new Problem(STATUSES[error.condition], error.message);
  const { statusCode = 500, message } = error as Error & { statusCode?: number };
  return new Problem(statusCode, statusCode === 500 ? 'the node failed; its log has the cause' : message);
}

/** RFC 9112 §3.2 and RFC 9110 §10.1.1. */
export function problemOfHead({ httpVersion, headers: { host, expect } }: IncomingMessage): Problem | undefined {
  if (httpVersion !== '1.1') return undefined;
  if (host === undefined) return new Problem(400, 'the Host header is missing', { connection: 'close' });
  if (expect === undefined || /\b100-continue\b/i.test(expect)) return undefined;
  return new Problem(417, 'the only expectation that is met is 100-continue');
}

export function sendProblem(reply: FastifyReply, node: string, problem: Problem): void {
  reply.request.problem = problem.message;
  reply.code(problem.statusCode).headers(problem.headers);
  reply.type(MEDIA_TYPE).send(Buffer.from(documentOf(node, problem)));
  discardRest(reply);
}

/** A whole response, for a connection that has no request to answer. */
export function rawProblem(node: string, problem: Problem): string {
  const body = documentOf(node, problem);
  const head = `HTTP/1.1 ${problem.statusCode} ${STATUS_CODES[problem.statusCode]}\r\nConnection: close`;
  return `${head}\r\nContent-Type: ${MEDIA_TYPE}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** RFC 9112 §9.6: a client that is still sending would lose its answer to a reset, so the close comes a while later. */
export function discardRest({ request: { raw: request }, raw: response }: FastifyReply): void {
  if (request.complete) return;
  const { socket } = request;
  // Unlike resume(), a listener takes effect even if a reader has yet to let go of the stream.
  request.on('data', () => {});
  response.once('finish', () => setTimeout(() => request.complete || socket.destroy(), LINGER_MS).unref());
}

/** RFC 9457, with the node that gave the answer. */
function documentOf(node: string, { statusCode: status, message: detail }: Problem): string {
  return JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail, node });
}
