import rhea from 'rhea';
import {
  Connection,
  type ConnectionHandler,
  type Credentials,
  ErrorCondition,
  type Transport,
  type Verdict,
} from '../amqp/index.js';
import type { Broker } from '../broker/index.js';
import { endpointOf } from '../endpoint/index.js';
import type { Doorkeeper, Identity } from '../security/index.js';
import { Account } from './account.js';
import { ClientConnection, SHARED_SUBSCRIPTIONS } from './client-connection.js';

const IDLE_TIMEOUT_MS = 60_000;
const MAX_FRAME_BYTES = 131_072;
const MAX_LINKS = 16_384;

interface Served extends ConnectionHandler {
  windDown(description: string): void;
}

interface Node {
  acceptNeighbour(id: string, connection: Connection): Served | undefined;
  failoverUrls(): URL[];
}

/** Logs in whoever connects, and hands the connection to the broker or, for a neighbour, to the federation. */
export class AmqpListener {
  private readonly connections = new Map<Connection, { name: string; handler: Served } | undefined>();
  private readonly accounts = new Map<string, Account>();

  constructor(
    private readonly broker: Broker,
    private readonly node: Node,
  ) {}

  get connectionCount(): number {
    return this.connections.size;
  }

  accept(transport: Transport, door: Doorkeeper): Connection {
    const { settings, clock, log } = this.broker.context;
    let handler: Served | undefined;
    const login = async (credentials: Credentials): Promise<Verdict> => {
      const { settings: before } = this.broker.context;
      // The door has logged why a login was refused, or could not be checked.
      const identity = await identify(door, credentials).catch(() => null);
      // A reload during the check may have taken the login away.
      if (identity === null || !this.connections.has(connection) || before !== this.broker.context.settings) {
        return 'unchecked';
      }
      handler = identity && this.serve(identity, connection, door.address);
      if (identity && handler) this.connections.set(connection, { name: identity.name, handler });
      return handler !== undefined;
    };
    const connection = new Connection(
      transport,
      clock,
      {
        containerId: settings.id,
        // Clients pick EXTERNAL whenever it is offered, so it is offered only where it will work.
        sasl: {
          role: 'server',
          mechanisms: door.certified ? ['EXTERNAL', 'PLAIN'] : ['PLAIN'],
          login: (credentials, done) =>
            void login(credentials).then(done, (error) => {
              log.error({ err: error }, 'a login failed');
              done('unchecked');
            }),
        },
        offeredCapabilities: ['ANONYMOUS-RELAY', SHARED_SUBSCRIPTIONS],
        properties: { product: 'swim-ems', ...failoverProperty(this.node.failoverUrls()) },
        idleTimeoutMs: IDLE_TIMEOUT_MS,
        maxFrameBytes: MAX_FRAME_BYTES,
        maxMessageBytes: settings.limits.maxMessageBytes,
        maxLinks: MAX_LINKS,
      },
      {
        opened: () => handler?.opened(),
        receiverRequested: (link) => handler?.receiverRequested(link),
        senderRequested: (link) => handler?.senderRequested(link),
        closed: (error) => {
          this.connections.delete(connection);
          if (error?.condition === ErrorCondition.internal) log.error({ err: error.cause }, 'a connection failed');
          handler?.closed(error);
        },
      },
    );
    this.connections.set(connection, undefined);
    return connection;
  }

  /** Ends, in good order, the connections of these names and those that have yet to log in. */
  windDown(description: string, isAffected: (name: string) => boolean = () => true): void {
    for (const [connection, served] of [...this.connections]) {
      if (!served) connection.close({ condition: ErrorCondition.forced, description });
      else if (isAffected(served.name)) served.handler.windDown(description);
    }
  }

  private serve({ name, kind, roles }: Identity, connection: Connection, address: string): Served | undefined {
    if (kind === 'neighbour') return this.node.acceptNeighbour(name, connection);
    const log = this.broker.context.log.child({ client: name, address });
    const account = this.accounts.getOrInsertComputed(name, () => new Account(this.broker, name));
    return new ClientConnection(this.broker, connection, { name, kind, roles, isPaced: true }, account, log);
  }
}

async function identify(door: Doorkeeper, { mechanism, user, password = '' }: Credentials) {
  // With EXTERNAL the certificate alone counts: clients put anything from nothing to its whole subject in the name.
  return mechanism === 'PLAIN' ? door.byPassword(user, password) : door.byCertificate();
}

/** Qpid JMS adds these to the servers that it fails over between. */
function failoverProperty(urls: URL[]): Record<string, unknown> {
  const servers = urls.map((url) => {
    const { host, port } = endpointOf(url);
    return rhea.types.wrap_symbolic_map({
      'network-host': host,
      hostname: host,
      port,
      scheme: url.protocol.slice(0, -1),
    });
  });
  return servers.length > 0 ? { 'failover-server-list': rhea.types.wrap_list(servers) } : {};
}
