import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** The requests that wait on one connection, behind the one that is being answered (RFC 9112 §9.3.2). */
export class Pipeline {
  length = 0;
  private bodyCount = 0;
  private last: ServerResponse | undefined;

  constructor(private readonly socket: Socket) {
    // Node goes on reading after each request, and would gather the bodies outside every limit.
    socket.on('resume', () => this.holdBack());
  }

  /** `start` is called when the connection is free for the response. */
  add({ headers }: IncomingMessage, response: ServerResponse, start: () => void): void {
    const hasBody = 'transfer-encoding' in headers || Number(headers['content-length']) > 0;
    this.length++;
    this.last = response;
    if (hasBody) this.bodyCount++;
    this.holdBack();
    response.once('socket', () => {
      if (--this.length === 0) this.last = undefined;
      if (hasBody && --this.bodyCount === 0) this.socket.resume();
      start();
    });
  }

  /**
   * Whether a request is late only because its connection is not being read. Node then times it no longer, so the
   * connection ends after those that wait, and its caller sends the rest again.
   */
  excusesLateness(): boolean {
    if (this.bodyCount === 0) return false;
    this.last!.shouldKeepAlive = false;
    return true;
  }

  /** Only for bodies, since a connection that is not read cannot tell that its caller has gone. */
  private holdBack(): void {
    // It is the event that stops Node's reading, and `pause` alone gives none if the socket counts as paused already.
    if (this.bodyCount > 0) this.socket.pause().emit('pause');
  }
}
