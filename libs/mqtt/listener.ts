import type { Socket } from 'node:net';
import type { Broker } from '../broker/index.js';
import { Writer } from '../encoding/index.js';
import type { Doorkeeper } from '../security/index.js';
import { Connection } from './connection.js';
import type { Shared } from './line.js';
import { Objection, Reason } from './reasons.js';
import { Sessions } from './sessions.js';
import { PacketWriter } from './traffic-packets.js';

/** Serves MQTT 5 and 3.1.1 from the broker's own queues and store. Making it takes up the stored sessions and wills. */
export class MqttListener {
  private readonly connections = new Set<Connection>();
  private readonly shared: Shared;
  private readonly sessions: Sessions;

  constructor(broker: Broker) {
    this.shared = { broker, packets: new PacketWriter(), messages: new Writer() };
    this.sessions = new Sessions(broker);
  }

  get connectionCount(): number {
    return this.connections.size;
  }

  accept(socket: Socket, door: Doorkeeper): void {
    if (this.sessions.isStopped || socket.destroyed) return void socket.destroy();
    const connection = new Connection(this.shared, this.sessions, socket, door, () =>
      this.connections.delete(connection),
    );
    this.connections.add(connection);
  }

  /**
   * Ends, in good order, the connections of these names and those that have yet to log in.
   * Without `isAffected` the node is stopping: all of them end, and no timer is left running.
   */
  windDown(description: string, isAffected?: (name: string) => boolean): void {
    if (!isAffected) this.sessions.stop();
    const objection = new Objection(isAffected ? Reason.administrativeAction : Reason.shuttingDown, description);
    for (const connection of [...this.connections]) {
      if (connection.name === undefined || (isAffected?.(connection.name) ?? true)) connection.windDown(objection);
    }
  }
}
