import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { endpointOf } from '../../libs/endpoint/index.js';

/** A cable between two nodes that can be cut. It passes TLS through untouched. */
export class Relay {
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (near) => this.carry(near));
  private isCut = false;

  constructor(private readonly target: URL) {}

  /** Resolves with the url to dial in place of the target. */
  async open(): Promise<URL> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return new URL(`${this.target.protocol}//127.0.0.1:${(this.server.address() as AddressInfo).port}`);
  }

  cut(): void {
    this.isCut = true;
    for (const socket of this.sockets) socket.destroy();
  }

  mend(): void {
    this.isCut = false;
  }

  close(): void {
    this.cut();
    this.server.close();
  }

  private carry(near: Socket): void {
    if (this.isCut) return void near.destroy();
    const far = connect({ ...endpointOf(this.target), noDelay: true });
    this.join(near, far);
    this.join(far, near);
  }

  private join(from: Socket, to: Socket): void {
    this.sockets.add(from);
    from.pipe(to);
    from.on('error', () => to.destroy());
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroy();
    });
  }
}
