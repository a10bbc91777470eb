import type { FastifyServerOptions } from 'fastify';

function unused(): never {
  throw new Error('a route with a schema needs its own compilers');
}

/** Our schemas are zod's. Without this option, fastify would load Ajv for nothing. */
export const schemaController: FastifyServerOptions['schemaController'] = {
  compilersFactory: { buildValidator: unused, buildSerializer: unused },
};
