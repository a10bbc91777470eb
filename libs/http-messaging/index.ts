import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import type { Broker } from '../broker/index.js';
import { Condition, quote, Refusal } from '../swim/index.js';
import { type CallerOf, Calls } from './call.js';
import type { Locks } from './handout.js';
import { addPulling, addSettling } from './pull.js';
import { compileValidator, documentOf, type ZodTypes } from './schemas.js';
import { addSending } from './send.js';
import { addSubscriptions } from './subscriptions.js';
import { addTopics } from './topics.js';
import { readJson } from './upload.js';

const PREFIX = '/swim/v1';

/** Serves /swim/v1/. `callerOf` throws for a caller that it does not know; the error handler is the app's. */
export async function registerMessaging(app: FastifyInstance, broker: Broker, callerOf: CallerOf): Promise<void> {
  const calls = new Calls(broker, callerOf);
  const locks: Locks = new Map();
  app.addHook('preClose', async () => calls.stop());
  app.addHook('onClose', async () => {
    for (const { settle } of locks.values()) settle('released');
  });

  const plugin = async (scope: FastifyInstance) => {
    await describeRoutes(scope);
    scope.setValidatorCompiler(compileValidator);
    scope.setSerializerCompiler(() => JSON.stringify);
    scope.decorateRequest('call');
    scope.addHook('onRequest', async (request, reply) => {
      reply.header('cache-control', 'no-store');
      await calls.open(request, reply);
    });
    // Bodies are read later, against their caller's account.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, done) => done(null));

    const routes = scope.withTypeProvider<ZodTypes>();
    addSending(routes, locks);
    addPulling(routes, locks);
    await scope.register(async (jsonScope) => {
      jsonScope.addHook('preValidation', async (request) => {
        if (request.routeOptions.schema?.body) request.body = await readJson(request.call);
      });
      const jsonRoutes = jsonScope.withTypeProvider<ZodTypes>();
      addSettling(jsonRoutes, locks);
      addSubscriptions(jsonRoutes);
    });
    addTopics(routes);
    scope.all('/*', { schema: { hide: true } }, async ({ method, url }) => {
      const route = `${method} ${quote(url)}`;
      throw new Refusal(Condition.notFound, `there is no ${route}; ${PREFIX}/openapi.json lists the methods and paths`);
    });
  };
  await app.register(plugin, { prefix: PREFIX });
}

async function describeRoutes(scope: FastifyInstance): Promise<void> {
  await scope.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'swim-ems messaging', version: '1', description: "An Edge's queues and topics, over HTTPS." },
      components: {
        securitySchemes: {
          // The plugin's types lack this scheme, which is new in OpenAPI 3.1.
          certificate: { type: 'mutualTLS' } as never,
          token: { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' },
          password: { type: 'http', scheme: 'basic' },
        },
      },
      security: [{ certificate: [] }, { token: [] }, { password: [] }],
    },
    transform: ({ schema, url }) => ({ schema: documentOf(schema), url }),
  });
  scope.get('/openapi.json', { schema: { hide: true } }, async () => scope.swagger());
}
