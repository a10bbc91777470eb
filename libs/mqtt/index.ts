/**
 * A packet's way in: connection, framer, intake (when it is taken), conversation (what it does), inbound, the broker.
 * A message's way out: the broker, feeds, outbound, output. What outlasts a connection is in session.
 */
export { MqttListener } from './listener.js';
