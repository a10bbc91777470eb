import type {
  CountView,
  DeadLettersView,
  DryRunView,
  QueuesView,
  RoutesView,
  StatusView,
  TraceView,
} from '../../../libs/operations/index.js';
import { Exit } from '../exit-codes.js';
import { Failure } from './admin-api.js';
import { deadLetterLines, dryRunLines, queueLines, routeLines, statusLines } from './node-lines.js';
import type { Operation } from './operate.js';
import { traceLines } from './trace-lines.js';

export const status: Operation = async (api) => {
  const view = await api.get<StatusView>('status');
  return { view, lines: statusLines(view), isBadNews: view.alerts.some(({ severity }) => severity === 'critical') };
};

export const trace: Operation = async (api, _options, [id]) => {
  const view = await api.get<TraceView>('trace', { id });
  return { view, lines: traceLines(view), isBadNews: view.messages.length === 0 };
};

export const routes: Operation = async (api, { to, topic, source }) => {
  if ((to ?? topic ?? source) === undefined) {
    const view = await api.get<RoutesView>('routes');
    return { view, lines: routeLines(view) };
  }
  const view = await api.get<DryRunView>('routes/dry-run', { to: to?.join(','), topic, source });
  const isBadNews = view.destinations.length === 0 || view.destinations.some(({ step }) => step.action === 'fail');
  return { view, lines: dryRunLines(view), isBadNews };
};

export const queues: Operation = async (api, { limit }, [name]) => {
  const view = await api.get<QueuesView>('queues', { name, limit });
  return { view, lines: queueLines(view) };
};

export const list: Operation = async (api, { reason, recipient, after, limit }) => {
  const view = await api.get<DeadLettersView>('dead-letters', { reason, recipient, after, limit });
  return { view, lines: deadLetterLines(view) };
};

const act =
  (action: string, done: string): Operation =>
  async (api, { reason, recipient, all }, words) => {
    const ids = words.flatMap((word) => word.trim().split(/[\s,]+(?=\S)/)).map((id) => id.replace(/,$/, ''));
    const odd = ids.find((id) => !/^\d+$/.test(id));
    if (odd !== undefined) throw new Failure(Exit.mistake, `"${odd}" is not an ID from "dead-letters list"`);
    if (Boolean(all) === (ids.length > 0 || reason !== undefined || recipient !== undefined)) {
      throw new Failure(Exit.mistake, `${action} needs either a filter (ids, --reason, --recipient) or --all`);
    }
    const selection = { ids: ids.length > 0 ? ids.map(Number) : undefined, reason, recipient, all };
    const view = await api.post<CountView>(`dead-letters/${action}`, selection);
    return { view, lines: [`${done} ${view.count}`], isBadNews: view.count === 0 && !all };
  };

export const replay = act('replay', 'Replayed');
export const purge = act('purge', 'Purged');
