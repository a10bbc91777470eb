import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Broker } from '../broker/index.js';
import type { NodeSettings, ServiceSettings } from '../config/index.js';
import { passes } from '../routing/index.js';
import type { Doors } from '../security/index.js';
import { Backends } from './backends.js';
import { readCall, type ServiceCall } from './call.js';
import type { Login } from './callers.js';
import { discover } from './discovery.js';
import { Exchange, type Plan, tooLarge } from './exchange.js';
import type { Limiter } from './limiter.js';
import { Problem } from './problem.js';
import { requireScopes } from './tokens.js';
import { adapterFor } from './transform.js';
import { Upstream } from './upstream.js';

/** Decides what becomes of each request (§2.6.3, §2.6.4), under one version of the settings. */
export class Services {
  readonly backends = new Map<string, Backends>();
  private readonly neighbours = new Map<string, Upstream[]>();
  /** Requests under way keep the old connections after a reload. */
  underWay = 0;
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly context: Broker['context'],
    private readonly settings: NodeSettings,
    private readonly limiter: Limiter,
    doors: Doors,
  ) {
    const place = { settings, doors, clock: context.clock, log: context.log };
    for (const [path, service] of settings.services) {
      if ('backends' in service) this.backends.set(path, new Backends(service, place));
    }
    for (const neighbour of settings.neighbours) {
      const log = context.log.child({ neighbour: neighbour.id });
      const upstreamAt = (url: URL) => new Upstream(neighbour.id, url, neighbour, { ...place, log });
      this.neighbours.set(neighbour.id, neighbour.httpUrls.map(upstreamAt));
    }
  }

  /** Throws a Problem, answers by itself, or gives the exchange that will forward the request. */
  admit(login: Login, request: FastifyRequest, reply: FastifyReply): Exchange | undefined {
    const { settings, context, limiter } = this;
    const call = readCall(settings, context.router, login, request);
    const service = settings.services.get(call.service);
    if (service) authorise(service, call);
    if (service && !('backends' in service)) {
      limiter.enter(service, call.source)();
      const listed = [...settings.services.values()].filter((each) => passes(each.allow, call.source));
      return void reply.header('content-language', 'en').send(discover(service, listed, call, request.method));
    }

    const maxBodyBytes = Math.min(settings.limits.maxMessageBytes, service?.requestSize ?? Number.POSITIVE_INFINITY);
    if (Number(request.headers['content-length']) > maxBodyBytes) throw tooLarge(maxBodyBytes);
    if (this.underWay >= settings.limits.maxConnections) throw new Problem(503, 'too many requests are under way');
    const adapter = service && adapterFor(service, call, request.headers);
    const leave = service && limiter.enter(service, call.source);
    this.underWay++;
    const plan: Plan = {
      call,
      upstreams: service ? this.backends.get(call.service)!.inTurn() : this.nextHops(call),
      adapter,
      timeoutMs: Math.min(call.timeoutMs, service?.timeout ?? call.timeoutMs),
      maxBodyBytes,
      release: () => {
        leave?.();
        if (--this.underWay === 0) this.onIdle?.();
      },
    };
    return new Exchange(plan, reply, settings, context.clock);
  }

  async close(): Promise<void> {
    if (this.underWay > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
    const all = [...this.backends.values(), ...[...this.neighbours.values()].flat()];
    await Promise.all(all.map((each) => each.close()));
  }

  /** Every way that the mesh offers, best first. An address that has just failed comes last. */
  private *nextHops({ service, source, path }: ServiceCall): Plan['upstreams'] {
    const failed: string[] = [];
    const suspects: Upstream[] = [];
    for (;;) {
      const hop = this.context.router.serviceHop(service, { source, path, failed });
      if (hop.kind === 'unknown' && failed.length === 0) return new Problem(404, `nobody offers ${service}`);
      if (hop.kind !== 'neighbour') break;
      failed.push(hop.id);
      for (const upstream of this.neighbours.get(hop.id) ?? []) {
        if (upstream.isSuspect) suspects.push(upstream);
        else yield upstream;
      }
    }
    yield* suspects;
    if (failed.length === 0) return new Problem(503, `there is no route to ${service} now`);
    return new Problem(502, `${failed.join(' and ')} cannot be reached`);
  }
}

function authorise(service: ServiceSettings, { source, scopes }: ServiceCall): void {
  if (!passes(service.allow, source)) throw new Problem(403, `${source} may not call ${service.path}`);
  if (scopes) requireScopes(service.scopes, scopes);
}
