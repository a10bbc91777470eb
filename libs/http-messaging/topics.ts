import { z } from 'zod';
import { formatTopic, type Levels, Refusal, readTopic } from '../swim/index.js';
import type { Call } from './call.js';
import type { Routes } from './schemas.js';

const entry = z.object({
  topic: z.string().describe('A topic or a pattern, as a subscription takes it'),
  known_from: z
    .enum(['grant', 'registry', 'traffic'])
    .describe(
      "The caller's grants, the region's registry, or what has lately been published at this Edge or reached it",
    ),
});

export function addTopics(routes: Routes): void {
  const schema = {
    operationId: 'listTopics',
    summary: 'List what the caller may subscribe to',
    response: { 200: z.object({ topics: z.array(entry) }).describe('In order of name') },
  };
  routes.get('/topics', { schema }, async (request) => {
    const { call } = request;
    const { broker, client } = call;
    const { settings, guard } = broker.context;
    const recent = [...broker.routes.recentTopics].map(readTopic);
    const candidates = [
      ['traffic', recent.filter((topic) => guard?.mayRead(client, topic) ?? true)],
      ['registry', settings.registry?.topicPatterns() ?? []],
      ['grant', settings.participants.get(client.name)?.subscribe ?? []],
    ] as const;
    const topics = new Map<string, z.infer<typeof entry>>();
    for (const [origin, patterns] of candidates) {
      for (const topic of patterns.filter((pattern) => maySubscribe(call, pattern)).map(formatTopic)) {
        topics.set(topic, { topic, known_from: origin });
      }
    }
    return { topics: [...topics.keys()].sort().map((topic) => topics.get(topic)!) };
  });
}

function maySubscribe({ broker, client }: Call, pattern: Levels): boolean {
  try {
    broker.subscriptions.check(client.name, { pattern });
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
