// The cases by name, in the order in which they are shown.
import { backlog } from './backlog.mjs';
import * as brokers from './brokers.mjs';
import { client, filings } from './client.mjs';
import { http, stream } from './http.mjs';
import { idle } from './idle.mjs';
import { longLink } from './long-link.mjs';
import { mqtt } from './mqtt.mjs';
import { operations, tracing } from './operations.mjs';
import { rest } from './rest.mjs';
import { fleet, flood } from './scripts.mjs';
import { soak } from './soak.mjs';
import { subscriptions } from './subscriptions.mjs';

export const SECTIONS = [
  {
    title: 'One node against RabbitMQ',
    cases: { ...brokers.ONE_NODE, client, idle },
    note: `- \`fanout\` counts a message once, when all ten receivers have it.
- \`one-at-a-time\` sends a message when the one before it has been accepted.
- With mutual TLS, RabbitMQ checks the client's certificate and then takes a password.
- \`connections\` has one unsettled message on each sending connection, and one receiver.
- \`selectors\` has ten durable subscriptions to a topic, and each one's selector passes a tenth. Quorum queues have no selectors. RabbitMQ's
  nearest equivalent is a topic exchange with ten queues, and the selected value in the routing key.
- \`redis-alone\` has \`appendfsync always\`. The client logs in to the Gateway as two Edges of another vendor.
- \`drain\` times only the reading of a backlog, which is twenty times our 16 MiB cache of bodies. The kernel's page cache is warm for both.
- \`client\` has both ends in one process: our library with our Edge, and plain rhea with RabbitMQ.
- \`idle\` starts each with no data, and reads its resident memory a second after it is ready.`,
  },
  {
    title: 'Several nodes against RabbitMQ',
    cases: brokers.SEVERAL_NODES,
    note: `\`chain-tls\` has mutual TLS on every hop of both chains. \`redis\` is Edge, Gateway, Edge, where the Gateway's store is a Redis
with \`appendfsync always\`, against three RabbitMQ nodes.`,
  },
  {
    title: 'HTTP and MQTT',
    cases: { http, mqtt, rest },
    note: `- \`http\` is \`ab\` with 64 kept connections, over mutual TLS, to a backend that answers 1 KiB. Our Edge authorises each request and counts it
  against a rate limit. The peer is one nginx worker that checks the certificate and proxies.
- \`mqtt\` has one publisher, one subscriber and 1,000 messages in flight. Our Edge syncs each message to disk, and Mosquitto has no persistence.
- \`rest\` is set beside AMQP on the same Edge, both over mutual TLS. Each submitting connection has one message in flight.`,
  },
  {
    title: 'Without a peer',
    cases: { 'long-link': longLink, backlog, subscriptions, operations, tracing, filings, stream, flood, fleet },
    note: `These use mutual TLS. \`long-link\`, \`backlog\`, \`operations\`, \`stream\` and \`fleet\` are single runs. The long link is a relay between the Gateways
that limits the rate and adds the round trip. It ends TCP at both sides, so it measures the nodes' own windows and not the kernel's.
The store's file does not shrink: its space is free again if the second backlog does not double it. A command's time includes starting it.
In \`flood\` the idle connections have finished TLS, and both participants have been sending for some seconds. The first row is the median of
five runs of 4 s, which end before the node drops those connections. The second is one run of 15 s, which adds 100 handshakes a second on
the thread that carries the messages. The flood's own process shares the cores.
In \`fleet\` the ground is two processes, and the aircraft are nodes in one process, with their stores in memory.`,
  },
  {
    title: 'Soak',
    cases: { soak },
    note: 'One Edge carries 1 KiB messages at half of the rate that it has just reached. Memory and disk are read at the end of each minute.\nThe file holds about 180 MB of trace and duplicate marks. The rest is free pages between them, and it grows when no run of those is long enough for a batch.',
  },
];
