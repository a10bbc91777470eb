import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { NodeSettings } from '../config/index.js';
import { Problem } from '../http-gateway/index.js';
import {
  askRegion,
  askTrace,
  type CountView,
  dryRun,
  listDeadLetters,
  listQueues,
  type Operated,
  type RegionView,
  routesOf,
  servicesOf,
  statusOf,
} from '../operations/index.js';
import type { Doors } from '../security/index.js';
import type { Log } from '../telemetry/index.js';
import { Access } from './access.js';
import {
  deadLettersQuery,
  dryRunQuery,
  filterOf,
  queuesQuery,
  read,
  readQuery,
  selection,
  traceQuery,
} from './requests.js';

export interface Operable {
  /** Those in force now. */
  settings(): NodeSettings;
  /** Undefined while the process takes no traffic. */
  active(): Operated | undefined;
}

/** The routes under /api/v1. libs/operations/views.ts has their answers. */
export function addApi(app: FastifyInstance, { settings, active }: Operable, log: Log, doors: Doors): void {
  const access = new Access(settings().id, doors);
  const audit = ({ caller, ip }: FastifyRequest, action: string, fields: object) =>
    log.info({ audit: true, operator: caller, address: ip, action, ...fields }, 'operator action');
  const node = () => {
    const operated = active();
    if (operated) return operated;
    throw new Problem(
      503,
      `this process of ${settings().id} is not active: it is a standby, or is starting or stopping`,
    );
  };

  app.addHook('onRequest', async (request, reply) => {
    reply.header('cache-control', 'no-store');
    try {
      request.caller = await access.operatorOf(request);
    } catch (error) {
      // The console's first request has no login, and is no attempt at one.
      const isAttempt = request.headers.authorization !== undefined || (error as Problem).statusCode !== 401;
      const cause = (error as Error).message;
      if (isAttempt) log.warn({ audit: true, address: request.ip, cause }, 'operator refused');
      throw error;
    }
  });

  app.get('/status', ({ caller }) => statusOf(settings(), active(), caller!));
  app.get('/services', () => servicesOf(node()));
  app.get('/routes', () => routesOf(node()));
  app.get('/routes/dry-run', ({ query, caller }) => {
    const { source = caller!, to, topic } = readQuery(dryRunQuery, query);
    return dryRun(node(), source, to, topic);
  });
  app.get('/queues', ({ query }) => {
    const { name, limit } = readQuery(queuesQuery, query);
    return listQueues(node().broker, name, limit);
  });

  // Every open console asks for this, and they share one inquiry. It is kept by node, since one that halts never answers.
  const asking = new WeakMap<Operated, Promise<RegionView>>();
  app.get('/region', () => {
    return asking.getOrInsertComputed(node(), (operated) => askRegion(operated).finally(() => asking.delete(operated)));
  });
  app.get('/trace', (request) => {
    const { id } = readQuery(traceQuery, request.query);
    const operated = node();
    audit(request, 'trace', { id });
    return askTrace(operated, id);
  });

  app.get('/dead-letters', ({ query }) => {
    const { after, limit, ...filter } = readQuery(deadLettersQuery, query);
    return listDeadLetters(node().broker, filter, after, limit);
  });
  for (const action of ['replay', 'purge'] as const) {
    app.post(`/dead-letters/${action}`, async (request): Promise<CountView> => {
      const chosen = read(selection, request.body ?? {});
      const { count, stored } = node().broker.deadLetters[action](filterOf(chosen));
      audit(request, action, { ...chosen, count });
      // It takes as long as the store does.
      request.socket.setTimeout(0);
      await stored;
      return { count };
    });
  }
}
