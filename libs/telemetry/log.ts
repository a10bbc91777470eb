import { type Logger, levels, pino } from 'pino';
import { AuditBudget } from './audit-budget.js';

export interface Log extends Pick<Logger, 'debug' | 'info' | 'warn' | 'error'> {
  child(fields: Record<string, unknown>): Log;
}

interface Fields {
  audit?: boolean;
  alert?: boolean;
  /** Who has logged in. A name that a stranger has merely typed goes in `user`. */
  client?: string;
  operator?: string;
  action?: string;
}

/**
 * One JSON object a line, on standard output. Lines with `audit` or `alert` are written at every level but `silent`,
 * and those with `audit` are held to a budget, so any code may write one for each event.
 */
export function createLog(id: string, level: string): Log {
  const leastRank = levels.values[level] ?? Infinity;
  const budget = new AuditBudget(({ event, client }, leftOut) =>
    log.warn({ audit: true, event, client, leftOut }, 'audit lines left out'),
  );
  const isInBudget = (logger: Logger, fields: Fields, message: unknown) =>
    'leftOut' in fields ||
    budget.allows(fields.action ?? String(message), fields.client ?? fields.operator ?? logger.bindings().client);
  const log: Logger = pino({
    // Audit and alert lines must reach the hook, which applies the levels above `info` itself.
    level: level === 'debug' || level === 'silent' ? level : 'info',
    base: { node: id },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (name) => ({ level: name }) },
    hooks: {
      logMethod(words, write, rank) {
        const fields = words[0] as Fields;
        const isWritten = fields.audit ? isInBudget(this, fields, words[1]) : fields.alert || rank >= leastRank;
        if (isWritten) write.apply(this, words);
      },
    },
  });
  return log;
}
