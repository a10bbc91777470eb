import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** The requests that wait on one connection, behind the one that is being answered (RFC 9112 §9.3.2). */
export class Pipeline {
  length = 0;
  private bodyCount = 0;
  private wasHeldBack = false;
  private requestCount = 0;
  private newest: IncomingMessage | undefined;

  constructor(private readonly socket: Socket) {
    // Node goes on reading after each request, and would gather the bodies outside every limit.
    socket.on('resume', () => this.holdBack());
  }

  /** For each request from the first that waits. `start` is called when the connection is free for the response. */
  add(request: IncomingMessage, response: ServerResponse, start: () => void): void {
    this.requestCount++;
    this.newest = request;
    if (response.socket) return start();
    const hasBody = 'transfer-encoding' in request.headers || Number(request.headers['content-length']) > 0;
    this.length++;
    if (hasBody) this.bodyCount++;
    this.holdBack();
    response.once('socket', () => {
      this.length--;
      if (hasBody && --this.bodyCount === 0) this.socket.resume();
      start();
    });
  }

  /** Node has found the arriving request late, and times it no longer. If it was left unread, it gets more time. */
  reconsider(moreMs: number, isLate: () => void): void {
    if (!this.wasHeldBack) return isLate();
    this.wasHeldBack = this.bodyCount > 0;
    const { wholeCount } = this;
    const check = () => this.socket.destroyed || this.wholeCount > wholeCount || this.reconsider(moreMs, isLate);
    setTimeout(check, moreMs).unref();
  }

  private get wholeCount(): number {
    return this.requestCount - (this.newest?.complete ? 0 : 1);
  }

  /** Only for bodies, since a connection that is not read cannot tell that its caller has gone. */
  private holdBack(): void {
    if (this.bodyCount === 0) return;
    this.wasHeldBack = true;
    // It is the event that stops Node's reading, and `pause` alone gives none if the socket counts as paused already.
    this.socket.pause().emit('pause');
  }
}
