import { z } from 'zod';
import { type ConfigFile, isRecord } from './config-file.js';
import { ConfigError, type KeyPath } from './problem.js';

/**
 * Reports each value that does not fit the schema, and returns the rest, so that the rules between keys can add
 * their problems to the same run. Throws if a key that everything depends on is at fault.
 */
export function validate<Output>(file: ConfigFile, schema: z.ZodType<Output>): Output {
  const content = structuredClone(file.content);
  const parse = () => schema.safeParse(content, { error: explain });
  let result = parse();
  for (const issue of result.error?.issues ?? []) report(file, issue);
  for (const { path } of file.problems) leaveOut(content, path);
  // A section that has lost a required key is left out in its turn, with no second report.
  for (result = parse(); !result.success; result = parse()) {
    const paths = result.error.issues.flatMap((issue) =>
      issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path],
    );
    const wereLeftOut = paths.map((path) => leaveOut(content, path) || leaveOut(content, path.slice(0, -1)));
    if (!wereLeftOut.includes(true)) throw new ConfigError(file.problems);
  }
  return result.data;
}

function report(file: ConfigFile, issue: z.core.$ZodIssue): void {
  if (issue.code !== 'unrecognized_keys') {
    if (!file.isFaulty(issue.path)) file.report(issue.path, issue.message);
    return;
  }
  // zod has one issue for all the unknown keys of a section, and `explain` gives it a line for each.
  const messages = issue.message.split('\n');
  for (const [at, key] of issue.keys.entries()) {
    if (messages[at] === RUN_TOGETHER) file.report(issue.path, RUN_TOGETHER);
    else file.report([...issue.path, key], messages[at]!);
  }
}

/** Removes a key. A list goes as a whole, so that no entry changes its position. */
function leaveOut(content: unknown, path: KeyPath): boolean {
  const keyAt = path.findLastIndex((step) => typeof step === 'string');
  const holder = path.slice(0, keyAt).reduce(child, content);
  const key = path[keyAt];
  return key !== undefined && isRecord(holder) && Object.hasOwn(holder, key) && delete holder[key];
}

function child(value: unknown, step: PropertyKey): unknown {
  if (Array.isArray(value)) return value[Number(step)];
  if (step === 0) return value;
  return isRecord(value) ? value[step] : undefined;
}

const RUN_TOGETHER = 'has text that is not a key; put a space after each colon, and quote a value that has a comma';
const EXPECTED: Record<string, string> = { string: 'a single value', array: 'a list' };

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
    const known = Object.keys(issue.inst.shape);
    return issue.keys.map((key) => explainUnknownKey(key, known, issue.input ?? {})).join('\n');
  }
  if (issue.input === undefined) return 'is missing';
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === null) return 'has no value; a value that starts with # needs quotes';
  return `must be ${EXPECTED[issue.expected] ?? 'keys with values, as in "name: value"'}`;
}

function explainUnknownKey(key: string, known: string[], section: Record<string, unknown>): string {
  // `{ password:abc }` and `{ password: a,bc }` both make a key out of a secret.
  if (section[key] === null && (/\W/.test(key) || 'password' in section)) return RUN_TOGETHER;
  const distance = (name: string) => editDistance(key.toLowerCase(), name.toLowerCase());
  const nearest = known.reduce((best, name) => (distance(name) < distance(best) ? name : best));
  return distance(nearest) <= Math.min(3, Math.ceil(key.length / 3))
    ? `is not a known key; did you mean ${nearest}?`
    : `is not a known key; the keys here are ${known.join(', ')}`;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const costs = [row];
    for (let column = 1; column <= to.length; column++) {
      const replace = above[column - 1]! + Number(from[row - 1] !== to[column - 1]);
      costs.push(Math.min(replace, above[column]! + 1, costs[column - 1]! + 1));
    }
    above = costs;
  }
  return above[to.length]!;
}
