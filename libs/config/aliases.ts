import { canonicalName, isQueue, parseMailbox, parsePattern, quote, Refusal } from '../swim/index.js';
import type { ConfigFile } from './config-file.js';
import type { NodeConfig } from './keys.js';

/** Whatever is not a queue is a topic, so a mistyped queue would otherwise become a topic that nobody reads. */
export function readAliases(file: ConfigFile, { aliases = {}, participants }: NodeConfig): Map<string, string> {
  const targets = new Map(Object.entries(aliases).map(([alias, target]) => [canonicalName(alias), target]));
  const isOwn = (name: string) => participants?.has(name) || file.isFaulty(['participants']);
  const problemOf = (target: string) => {
    const mailbox = parseMailbox(target);
    if (mailbox && mailbox.kind !== 'OUT' && !isOwn(mailbox.owner)) return `${mailbox.owner} is not a participant here`;
    if (isQueue(target)) return undefined;
    if (targets.has(canonicalName(target))) return `${quote(target)} is itself an alias; give the address`;
    if (/^(\w+:\/)?\//.test(target)) return `${quote(target)} is another broker's form; write RJ_JAL.IN or a topic`;
    const owner = canonicalName(parsePattern(target)[0]!);
    if (participants?.has(owner)) return `${quote(target)} is not ${owner}.IN, ${owner}.OUT or ${owner}.REPORTS`;
    return undefined;
  };
  for (const [alias, target] of Object.entries(aliases)) {
    try {
      const problem = alias.trim() === '' ? 'an alias needs a name' : problemOf(target);
      if (problem) file.report(['aliases', alias], problem);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      file.report(['aliases', alias], error.message);
    }
  }
  return targets;
}
