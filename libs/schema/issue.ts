import type { z } from 'zod';
import { quote } from '../swim/index.js';

/** The first fault in a request, in words for its caller. */
export function describeIssue({ issues }: z.ZodError): string {
  const issue = issues[0]!;
  const cause = issue.code === 'unrecognized_keys' ? `${quote(issue.keys[0]!)} is not known here` : issue.message;
  return issue.path.length > 0 ? `${quote(issue.path.join('.'))}: ${cause}` : cause;
}
