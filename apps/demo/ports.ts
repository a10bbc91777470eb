import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

const LOOPBACK_PORT = /(?<=127\.0\.0\.1:)\d+/g;

/** The same files, with ports that are known to be free. */
export async function withPorts(texts: Map<string, string>, useFreePorts: boolean): Promise<Map<string, string>> {
  // All are held at once, so that the system cannot hand out one port twice.
  const held = new Map<string, Server>();
  try {
    for (const port of new Set(texts.values().flatMap((text) => text.match(LOOPBACK_PORT) ?? []))) {
      held.set(port, await holdPort(useFreePorts ? 0 : Number(port)));
    }
    const actual = (port: string) => String((held.get(port)!.address() as AddressInfo).port);
    return new Map([...texts].map(([name, text]) => [name, text.replace(LOOPBACK_PORT, actual)]));
  } finally {
    for (const server of held.values()) server.close();
  }
}

export async function holdPort(port: number): Promise<Server> {
  const server = createServer();
  await once(server.listen(port, '127.0.0.1'), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    const problem = code === 'EADDRINUSE' ? 'is in use, perhaps by another demo' : `cannot be opened (${code})`;
    throw new Error(`Port ${port} ${problem}. Free it, or add --free-ports.`);
  });
  return server;
}
