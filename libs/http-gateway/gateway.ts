import { type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import type { Broker } from '../broker/index.js';
import type { NodeSettings } from '../config/index.js';
import { registerMessaging } from '../http-messaging/index.js';
import type { Doors } from '../security/index.js';
import { Audit } from './audit.js';
import { Callers } from './callers.js';
import { Convoy } from './convoy.js';
import { Limiter, type RateLedger } from './limiter.js';
import { Problem, problemOf, problemOfHead, sendProblem } from './problem.js';
import { registerProxy } from './proxy.js';
import { schemaController } from './schema-controller.js';
import { Servers } from './servers.js';
import { Services } from './services.js';

const MAX_PARAMETER_LENGTH = 1024;
/** With this many requests under way, their callers' next ones are worth waiting for. */
const CROWD = 8;

/** Puts the HTTP side of a node together. Edge and Gateway differ only in their settings. */
export async function startGateway(broker: Broker, doors: Doors, urls: URL[], ledger: RateLedger | undefined) {
  const { context } = broker;
  const { settings, log } = context;
  const audit = new Audit(settings, context.clock, log);
  const limiter = new Limiter(context, ledger);
  const callers = new Callers(broker, doors);
  let services = new Services(context, settings, limiter, doors);

  const refuse = (error: unknown, reply: FastifyReply) => {
    const problem = problemOf(error);
    if (problem.statusCode === 500) log.error({ err: error }, 'an HTTP request failed');
    sendProblem(reply, settings.id, problem);
  };
  const app = fastify({
    bodyLimit: settings.limits.maxMessageBytes,
    return503OnClosing: false,
    schemaController,
    routerOptions: { maxParamLength: MAX_PARAMETER_LENGTH },
    frameworkErrors(error: Error, request: FastifyRequest, reply: FastifyReply) {
      audit.watch(request, reply);
      refuse(error, reply);
    },
  });
  app.decorateRequest('login').decorateRequest('caller').decorateRequest('problem');
  app.addHook('onRequest', (request, reply, next) => {
    audit.watch(request, reply);
    next(problemOfHead(request.raw));
  });
  app.setErrorHandler((error, _request, reply) => refuse(error, reply));
  app.setNotFoundHandler((request, reply) => refuse(new Problem(501, `${request.method} is not supported`), reply));

  if (settings.role === 'edge') {
    await app.register((scope) => registerMessaging(scope, broker, (request) => callers.loginOf(request)));
  }
  registerProxy(app, (request, reply) => {
    const login = callers.loginOf(request);
    return login instanceof Promise
      ? login.then((known) => services.admit(known, request, reply))
      : services.admit(login, request, reply);
  });
  await app.ready();

  const arrivals = new Convoy(() => services.underWay >= CROWD);
  const servers = new Servers(settings, log, doors, arrivals, app.routing);
  await servers.listen(urls);
  return {
    reconfigure(next: NodeSettings): void {
      servers.reconfigure(next);
      callers.reconfigure(next);
      void services.close();
      services = new Services(context, next, limiter, doors);
    },
    backendsOf: (service: string) => services.backends.get(service)?.health() ?? [],
    async close(): Promise<void> {
      await Promise.all([servers.close(), app.close()]);
      limiter.close();
      await services.close();
      audit.flush();
    },
  };
}
