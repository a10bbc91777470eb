import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Region } from '../region.js';

export const DISCOVERY = '/apac/jp/jcab/smxs/sds-2-0-0/discovery-service';

interface Answer {
  status?: number;
  document: { name?: string; version?: string; provider?: { name: string } };
}

/** §2.6.4: a CAAS user asks its own Edge for JCAB's discovery service. */
export async function askDiscovery(region: Region): Promise<void> {
  const url = new URL(DISCOVERY, region.httpsOf('WS_CAAS'));
  const tls = await region.credentials('WS_CAAS');
  console.log(`\n3. Synchronous request and reply (§2.6.4)\n   WS_CAAS asks its own Edge: GET ${url}`);
  let answer: Answer = { document: {} };
  await region.until(async () => {
    const [response] = (await once(get(url, { ...tls, agent: false }), 'response')) as [IncomingMessage];
    answer = { status: response.statusCode, document: (await json(response)) as Answer['document'] };
    return answer.status === 200;
  }, "JCAB's discovery service to answer");
  const { name, version, provider } = answer.document;
  console.log(`   The answer, from Japan's Edge: ${name} ${version}, of ${provider?.name}`);
}
