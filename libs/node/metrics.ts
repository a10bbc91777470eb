import { Counter, Gauge, Registry } from 'prom-client';
import { certificatesOf, linksOf, type Operated, type QueueView, viewOfQueue } from '../operations/index.js';

/** A number, or for each series the values of its labels and then its number. */
type Samples = number | Iterable<readonly [...string[], number]>;

/** Prometheus metrics. They are read from the node when scraped, so they cost a message nothing. */
export function createMetrics(node: Operated): Registry {
  const registry = new Registry();
  const { broker, federation, listener } = node;
  const { context } = broker;
  const { counts, journal, clock } = context;
  const define = (name: string, help: string, read: () => Samples, ...labelNames: string[]) => {
    const Kind = name.endsWith('_total') ? Counter : Gauge;
    const metric: Counter | Gauge = new Kind({
      name: `swim_ems_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect() {
        metric.reset();
        const samples = read();
        if (typeof samples === 'number') return metric.inc(samples);
        for (const sample of samples) metric.labels(...(sample.slice(0, -1) as string[])).inc(sample.at(-1) as number);
      },
    });
  };
  const byQueue =
    (measure: (queue: QueueView) => number, join = (a: number, b: number) => a + b) =>
    () => {
      const series = new Map<string, number>();
      for (const queue of broker.queues.all()) {
        const label = labelOf(queue);
        series.set(label, join(series.get(label) ?? 0, measure(viewOfQueue(broker, queue))));
      }
      return series;
    };
  const depths = byQueue((queue) => queue.depth);
  const sizes = byQueue((queue) => queue.bytes);
  const consumers = byQueue((queue) => queue.consumers);
  const ages = byQueue(({ oldestAt }) => (oldestAt === undefined ? 0 : (clock.now() - oldestAt) / 1000), Math.max);
  const byLink = (key: 'sent' | 'received') => () => linksOf(node).map((link) => [link.neighbour, link[key]] as const);
  const links = () => [...federation.status()].map(([id, isUp]) => [id, Number(isUp)] as const);
  const backends = () =>
    [...context.settings.services.keys()].flatMap((path) => {
      // Backends that differ only in their base paths share a series.
      const hosts = new Map<string, number>();
      for (const { url, isHealthy } of node.backendsOf(path)) {
        hosts.set(url.host, isHealthy ? (hosts.get(url.host) ?? 1) : 0);
      }
      return [...hosts].map((sample) => [path, ...sample] as const);
    });
  // Of a CA's old and new certificate, which share a subject, the new one counts.
  const expiries = () =>
    new Map(
      certificatesOf(context.settings).map(({ kind, subject, expiresAt }) => [
        kind + subject,
        [kind, subject, expiresAt / 1000] as const,
      ]),
    ).values();
  const alerts = () => node.alerts().map(({ name, severity }) => [name, severity, 1] as const);
  const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((sum, micros) => sum + micros / 1e6, 0);

  define('accepted_total', 'Messages answered accepted.', () => counts.accepted);
  define('refused_total', 'Messages refused.', () => counts.refused);
  define('duplicates_total', 'Copies suppressed as duplicates.', () => counts.duplicates);
  define('delivered_total', 'Copies that a consumer or the next node accepted.', () => counts.delivered);
  define('dead_letters_total', 'Copies dead-lettered.', () => counts.deadLetters, 'reason');
  define('dropped_total', 'Copies that ended with no dead letter.', () => counts.dropped, 'cause');
  define('marks_evicted_total', 'Duplicate marks lost before their hour was over.', () => journal.marks.evictedCount);
  define('damaged_records_total', 'Records found damaged at the start.', () => journal.damagedRecordCount);
  define('queue_depth', 'Copies that wait.', depths, 'queue');
  define('queue_bytes', 'The size of the copies that wait.', sizes, 'queue');
  define('queue_consumers', 'Consumers attached.', consumers, 'queue');
  define('queue_oldest_age_seconds', 'How long the oldest copy has waited.', ages, 'queue');
  define('store_bytes', 'The size of the stored messages.', () => journal.copies.storedBytes);
  define('store_limit_bytes', 'limits.storeSize.', () => context.settings.limits.maxStoreBytes);
  define('store_has_room', '0 while senders are held back.', () => Number(broker.commits.hasRoom));
  define('link_up', '1 if copies can go to the neighbour now.', links, 'neighbour');
  define('link_sent_total', 'Copies that the neighbour took.', byLink('sent'), 'neighbour');
  define('link_received_total', 'Messages that came from the neighbour.', byLink('received'), 'neighbour');
  define('refused_claims', 'Claims of other nodes that are being refused.', () => federation.atlas.refusedClaims.size);
  define('subscriptions', 'Topic subscriptions.', () => broker.subscriptions.size);
  define('connections', 'AMQP connections to the listeners.', () => listener.connectionCount);
  define('backend_healthy', '0 while a backend fails its checks or its requests.', backends, 'service', 'backend');
  define('certificate_expiry_timestamp_seconds', 'When a certificate expires.', expiries, 'kind', 'subject');
  define('alerts', 'The alerts that stand now.', alerts, 'name', 'severity');
  define('resident_memory_bytes', 'Includes the pages of the store that are mapped in.', process.memoryUsage.rss);
  define('cpu_seconds_total', 'User and system time of the process.', cpuSeconds);
  return registry;
}

/** Subscriptions and temporary queues come and go, and would each leave a series behind. */
function labelOf({ kind, name }: Pick<QueueView, 'kind' | 'name'>): string {
  if (kind === 'subscription' || name.includes('.TEMP.')) return 'subscriptions';
  return kind === 'neighbour' || kind === 'waiting' ? `${kind}:${name}` : name;
}
