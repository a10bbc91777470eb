import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Subscription } from '../broker/index.js';
import { Condition, formatTopic, parsePattern, quote, Refusal, subscriptionOf } from '../swim/index.js';
import type { Call } from './call.js';
import type { Routes } from './schemas.js';
import { idempotencyKey } from './submission.js';

const MAX_SUBSCRIPTIONS_PER_CALLER = 1000;
const MAX_DESCRIPTION_CHARACTERS = 1024;
/** Sets these apart from AMQP's and MQTT's subscriptions, which their own protocols keep. */
const NAME_PREFIX = 'http ';

const status = z
  .enum(['ACTIVE', 'PAUSED'])
  .describe('A paused subscription keeps what it holds, and takes nothing new');
const typedStatus = z.preprocess((value) => (typeof value === 'string' ? value.trim().toUpperCase() : value), status);
const terms = {
  topic: z.string().describe('A topic, or a pattern with `*` and `#`'),
  selector: z.string().trim().optional().describe('A JMS selector'),
  description: z.string().max(MAX_DESCRIPTION_CHARACTERS).optional(),
};
const view = z
  .object({
    subscription_id: z.string(),
    subscription_status: status,
    ...terms,
    queue: z.string().describe('To pull from, or to read over AMQP'),
    queue_depth: z.int().describe('Messages that wait, not counting those that are handed out'),
    qos: z.literal('AT_LEAST_ONCE'),
    durable: z.literal(true),
  })
  .describe('The subscription');
const params = z.object({ id: z.string() });

/** The paths and field names are those of European SWIM services' subscription managers. */
export function addSubscriptions(routes: Routes): void {
  const create = {
    operationId: 'createSubscription',
    summary: 'Subscribe to a topic',
    headers: z.looseObject({
      'idempotency-key': idempotencyKey.describe('A request that is sent again with it finds the same subscription'),
    }),
    body: z.strictObject({ ...terms, subscription_status: typedStatus.optional() }),
    response: { 200: view.describe('The subscription that already has this Idempotency-Key'), 201: view },
  };
  routes.post('/subscriptions', { schema: create }, async ({ body, headers, call }, reply) => {
    const { broker, client } = call;
    const filter = { pattern: parsePattern(body.topic), selector: body.selector || undefined };
    const name = NAME_PREFIX + (headers['idempotency-key'] ?? broker.context.newId());
    let subscription = broker.subscriptions.named(client.name, name);
    if (subscription) {
      const { pattern, selector } = subscription.terms.filters[0]!;
      if (!isDeepStrictEqual({ pattern, selector }, filter)) {
        throw new Refusal(Condition.resourceLocked, 'this Idempotency-Key is in use, with another topic or selector');
      }
    } else {
      if (allOf(call).length >= MAX_SUBSCRIPTIONS_PER_CALLER) {
        const problem = `${client.name} has its limit of ${MAX_SUBSCRIPTIONS_PER_CALLER} subscriptions`;
        throw new Refusal(Condition.resourceLimit, problem);
      }
      subscription = broker.subscriptions.create({
        owner: client.name,
        roles: client.roles,
        name,
        filters: [filter],
        isDurable: true,
        isShared: true,
        isPaused: body.subscription_status === 'PAUSED',
        details: body.description,
      });
      replayRetained(call, subscription);
      reply.code(201);
    }
    await call.stored();
    reply.header('location', `${routes.prefix}/subscriptions/${subscription.id}`);
    return viewOf(subscription);
  });

  const list = {
    operationId: 'listSubscriptions',
    summary: "List the caller's subscriptions",
    response: { 200: z.array(view).describe('Those that were made over HTTP') },
  };
  routes.get('/subscriptions', { schema: list }, async (request) => allOf(request.call).map(viewOf));

  const get = { operationId: 'getSubscription', summary: 'Show a subscription', params, response: { 200: view } };
  routes.get('/subscriptions/:id', { schema: get }, async (request) => viewOf(find(request.call, request.params.id)));

  const update = {
    operationId: 'updateSubscription',
    summary: 'Pause or resume a subscription',
    params,
    body: z.strictObject({ subscription_status: typedStatus }),
    response: { 200: view },
  };
  routes.put('/subscriptions/:id', { schema: update }, async (request) => {
    const { call } = request;
    const subscription = find(call, request.params.id);
    const isPaused = request.body.subscription_status === 'PAUSED';
    if (isPaused !== subscription.terms.isPaused) {
      call.broker.subscriptions.update(subscription, { isPaused, roles: call.client.roles });
      replayRetained(call, subscription);
    }
    await call.stored();
    return viewOf(subscription);
  });

  const remove = {
    operationId: 'deleteSubscription',
    summary: 'Delete a subscription and what it holds',
    params,
    response: { 204: z.null().describe('It is deleted') },
  };
  routes.delete('/subscriptions/:id', { schema: remove }, async (request, reply) => {
    const { call } = request;
    call.broker.subscriptions.remove(find(call, request.params.id));
    await call.stored();
    return reply.code(204).send(null);
  });
}

function allOf({ broker, client }: Call): Subscription[] {
  return [...broker.subscriptions.all()].filter(
    ({ terms }) => terms.owner === client.name && terms.name?.startsWith(NAME_PREFIX),
  );
}

function find({ broker, client }: Call, id: string): Subscription {
  const subscription = broker.subscriptions.at(subscriptionOf(client.name, id.trim()));
  if (subscription?.terms.name?.startsWith(NAME_PREFIX)) return subscription;
  throw new Refusal(Condition.notFound, `${client.name} has no subscription ${quote(id)}`);
}

/** A paused subscription has no bindings. One that resumes may have missed a change of value. */
function replayRetained({ broker }: Call, { bindings }: Subscription): void {
  for (const binding of bindings) broker.retained.replay(binding);
}

function viewOf({ id, address, terms, queue }: Subscription): z.infer<typeof view> {
  const { pattern, selector } = terms.filters[0]!;
  return {
    subscription_id: id,
    subscription_status: terms.isPaused ? 'PAUSED' : 'ACTIVE',
    topic: formatTopic(pattern),
    selector,
    description: terms.details as string | undefined,
    queue: address,
    queue_depth: queue.depth,
    qos: 'AT_LEAST_ONCE',
    durable: true,
  };
}
