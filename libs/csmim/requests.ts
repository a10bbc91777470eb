/** The parameters of `claim` and `renew`, as the public type csmim.obj.registration.1 lists them. */
import { z } from 'zod';
import { listOf } from '../schema/index.js';
import { quote } from '../swim/index.js';
import { decodeCbor } from './cbor.js';

export const MAX_REQUEST_BYTES = 256 << 10;
const MAX_OBJECTS = 1024;
const MAX_RESOURCES = 16_384;
const MAX_SUPERTYPES = 8;
const MAX_PATH_LEVELS = 20;
const MAX_ROLE_LISTS = 16;
export const TYPE_PREFIX = 'csmim.obj.';

export const Status = {
  ok: 200,
  badRequest: 400,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  tooLarge: 413,
  unavailable: 503,
} as const;

/** Why a request is not carried out, and the object that it is about. */
export class Denial extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly path?: string,
  ) {
    super(message);
  }
}

/** Whoever has all the roles of any one list. Undefined is everyone. */
type RoleLists = string[][] | undefined;

export interface Access {
  read: RoleLists;
  modify: RoleLists;
}

export interface CabinObject extends Access {
  path: string;
  /** Its type and that type's supertypes. */
  types: string[];
  isDiscoverable: boolean;
  resources: (Access & { id: string })[];
}

const LEVEL = '[^/+#*\\p{C}\\s]+';
const named = (pattern: string, maxLength: number, shape: string) =>
  z
    .string()
    .max(maxLength)
    .regex(new RegExp(`^${pattern}$`, 'u'), `expected ${shape}, with no wildcard or space`);
const resourceId = named(LEVEL, 64, 'one topic level');
const typeId = named(`csmim\\.obj\\.${LEVEL}`, 128, `${TYPE_PREFIX}<name>`);
const path = named(`${LEVEL}(/${LEVEL}){1,${MAX_PATH_LEVELS - 1}}`, 256, `2 to ${MAX_PATH_LEVELS} topic levels`);
const roleLists = listOf(listOf(z.string().max(64), MAX_ROLE_LISTS), MAX_ROLE_LISTS).optional();
const access = { racc: roleLists, rmod: roleLists };

const renewal = z.object({
  etag: z.instanceof(Uint8Array).refine(({ length }) => length <= 8, 'expected at most 8 bytes'),
});
const claim = renewal.extend({
  types: listOf(
    z.object({
      id: typeId,
      supertypes: listOf(typeId, MAX_SUPERTYPES).default([]),
      resources: listOf(
        z.object({ id: resourceId, optional: z.boolean().optional(), racc: z.boolean().optional() }),
        MAX_RESOURCES,
      ).default([]),
    }),
    MAX_RESOURCES,
  ),
  objects: listOf(
    z.object({
      path,
      type: typeId,
      discoverable: z.boolean().default(true),
      ...access,
      resources: listOf(z.object({ id: resourceId, ...access }), MAX_RESOURCES).default([]),
    }),
    MAX_RESOURCES,
  ),
});
type Claim = z.infer<typeof claim>;

export function readRenewal(payload: Buffer): { etag: string } {
  return { etag: Buffer.from(read(renewal, payload).etag).toString('hex') };
}

export function readClaim(payload: Buffer): { etag: string; objects: CabinObject[] } {
  const { etag, types, objects } = read(claim, payload);
  const typesById = new Map(types.map((type) => [type.id, type]));
  const resourceCount = objects.reduce(
    (sum, { type, resources }) => sum + resources.length + (typesById.get(type)?.resources.length ?? 0),
    0,
  );
  if (objects.length > MAX_OBJECTS || resourceCount > MAX_RESOURCES) {
    throw new Denial(Status.tooLarge, `a claim has at most ${MAX_OBJECTS} objects and ${MAX_RESOURCES} resources`);
  }
  return {
    etag: Buffer.from(etag).toString('hex'),
    objects: objects.map((object) => objectOf(object, typesById.get(object.type))),
  };
}

/** A resource has only the lists that are its own; for the rest it follows its object. */
function objectOf(object: Claim['objects'][number], type: Claim['types'][number] | undefined): CabinObject {
  const { path, racc, rmod } = object;
  if (!type) throw new Denial(Status.badRequest, `the type ${quote(object.type)} is not in types`, path);
  const resources = new Map(object.resources.map(({ id, racc, rmod }) => [id, { id, read: racc, modify: rmod }]));
  for (const { id, optional, racc: isRestricted } of type.resources) {
    if (optional && !resources.has(id)) continue;
    const resource = resources.get(id) ?? { id, read: undefined, modify: undefined };
    // Its type restricts it, and nothing says to whom.
    if (isRestricted && !racc) resource.read ??= [];
    resources.set(id, resource);
  }
  const types = [...new Set([type.id, ...type.supertypes])];
  return {
    path,
    types,
    isDiscoverable: object.discoverable,
    read: racc,
    modify: rmod,
    resources: [...resources.values()],
  };
}

function read<T>(schema: z.ZodType<T>, payload: Buffer): T {
  if (payload.length > MAX_REQUEST_BYTES) throw new Denial(Status.tooLarge, `the limit is ${MAX_REQUEST_BYTES} bytes`);
  let value: unknown;
  try {
    value = decodeCbor(payload);
  } catch (error) {
    throw new Denial(Status.badRequest, `the payload is not plain CBOR: ${(error as Error).message}`);
  }
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (issue) throw new Denial(Status.badRequest, `${issue.path.join('.') || 'the payload'}: ${issue.message}`);
  return data!;
}
