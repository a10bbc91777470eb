import { createServer as createHttpsServer } from 'node:https';
import { join } from 'node:path';
import { fastify } from 'fastify';
import { endpointOf, usesTls } from '../endpoint/index.js';
import { Problem, problemOf, schemaController, sendProblem } from '../http-gateway/index.js';
import { type Doors, serverTlsOptions } from '../security/index.js';
import { quote } from '../swim/index.js';
import type { Log } from '../telemetry/index.js';
import { checkHost } from './access.js';
import { addApi, type Operable } from './api.js';
import { addConsoleFiles } from './console-files.js';

const { createServer: createHttpServer } = process.getBuiltinModule('node:http');

export interface Served extends Operable {
  /** Prometheus text. */
  metrics(): Promise<string>;
}

const TIMEOUT_MS = 10_000;
const CONNECTION_LIMITS = { maxConnections: 256, maxConnectionsBeforeLogin: 256 };
const MAX_BODY_BYTES = 64 * 1024;
const TIMEOUTS = { requestTimeout: TIMEOUT_MS, headersTimeout: TIMEOUT_MS, connectionsCheckingInterval: 1000 };
const CONSOLE_FOLDER = join(import.meta.dirname, '../../apps/console/');
const BROWSER_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** Serves the probes, the metrics, the API and the console at `admin`. A node without that key opens no port. */
export async function startAdmin(
  served: Served,
  log: Log,
  doors: Doors,
  consoleFolder = CONSOLE_FOLDER,
): Promise<{ close(): Promise<void> }> {
  const { id, admin: url } = served.settings();
  if (!url) return { close: async () => {} };

  const app = fastify({
    forceCloseConnections: true,
    bodyLimit: MAX_BODY_BYTES,
    schemaController,
    serverFactory(handler) {
      const server = usesTls(url)
        ? createHttpsServer({ ...serverTlsOptions(served.settings()), ...TIMEOUTS })
        : createHttpServer(TIMEOUTS);
      doors.guard(server, url, () => CONNECTION_LIMITS);
      return server.setTimeout(TIMEOUT_MS).on('request', handler);
    },
  });
  app.decorateRequest('caller').decorateRequest('problem');
  app.setErrorHandler((error, request, reply) => {
    const problem = problemOf(error);
    if (problem.statusCode === 500) log.error({ err: error, path: request.url }, 'admin request failed');
    sendProblem(reply, id, problem);
  });
  app.setNotFoundHandler(({ method, url: path }) => {
    throw new Problem(404, `there is no ${method} ${quote(path)}`);
  });

  app.get('/healthz', () => ({ status: 'alive' }));
  app.get('/readyz', (_request, reply) =>
    served.active() ? { status: 'ready' } : reply.code(503).send({ status: 'not ready' }),
  );
  app.register(async (scope) => {
    scope.addHook('onRequest', async (request, reply) => {
      reply.headers(BROWSER_HEADERS);
      checkHost(request);
    });
    scope.get('/metrics', async (_request, reply) => {
      const text = await served.metrics();
      return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
    });
    scope.register(async (api) => addApi(api, served, log, doors), { prefix: '/api/v1' });
    addConsoleFiles(scope, consoleFolder);
  });

  await app.listen(endpointOf(url));
  return { close: () => app.close() };
}
