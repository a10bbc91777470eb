import { ACCEPTED, type AmqpError, ErrorCondition, type Receiver, type Sender } from '../amqp/index.js';
import type { Outflow } from '../amqp-flows/index.js';
import { domainProblem } from '../config/index.js';
import { HOP_ALLOWANCE_BYTES, PRIORITIES } from '../message/index.js';
import { Condition, Refusal } from '../swim/index.js';
import { decodeControlMessage } from './control-message.js';
import { IDLE_TIMEOUT_MS, Link, type LinkOptions } from './link.js';
import type { Progress } from './stall-watch.js';

/** The number is the version of the protocol between nodes. */
const CONTROL = '$ems/1/control';
const LANE = '$ems/1/lane/';
const DOMAIN_PROPERTY = 'swim-ems:domain';
const BIRTH_PROPERTY = 'swim-ems:birth';
const MAX_CONTROL_BYTES = 16 * 1024 * 1024;
const CONTROL_CREDIT = 256;
/** Room for an advert of every Gateway, and as many inquiries and replies. */
const MAX_UNSENT = 2048;
const NO_HEAD = Buffer.alloc(0);

/** A link to another swim-ems node. Each end sends on a control link and a lane per priority. */
export class NodeLink extends Link {
  private isCarrying = false;
  private control: Sender<undefined> | undefined;
  /** A newer message takes the place of one on the same subject that has not left yet. */
  private readonly unsent = new Map<string, Buffer>();
  private readonly lanes: Outflow[] = [];

  options(): LinkOptions {
    const { limits, domain } = this.broker.context.settings;
    return {
      properties: { [BIRTH_PROPERTY]: String(this.events.ownBirth), ...(domain && { [DOMAIN_PROPERTY]: domain }) },
      idleTimeoutMs: IDLE_TIMEOUT_MS,
      // Small, since a frame cannot be overtaken.
      maxFrameBytes: 16_384,
      // Adverts come as messages too, whatever the limit for participants.
      maxMessageBytes: Math.max(limits.maxMessageBytes, MAX_CONTROL_BYTES) + HOP_ALLOWANCE_BYTES,
      paced: true,
    };
  }

  override opened(): void {
    const { connection, neighbour } = this;
    if (connection.remote.containerId !== neighbour.id) {
      return this.fail(Condition.unauthorized, `expected ${neighbour.id} at the other end`);
    }
    const declared = connection.remote.properties[DOMAIN_PROPERTY];
    const problem = domainProblem(this.broker.context.settings.domain, neighbour, declared);
    if (problem) return this.fail(Condition.unauthorized, problem);
    const birth = connection.remote.properties[BIRTH_PROPERTY];
    if (typeof birth === 'string' && /^\d{1,15}$/.test(birth)) this.birth = Number(birth);
    this.control = connection.openSender(
      { name: CONTROL, target: { address: CONTROL } },
      { sendable: () => this.sendControl(), settled() {}, closed: ({ error }) => this.lose(error) },
    );
    this.control.precedence = PRIORITIES;
    for (let priority = 0; priority < PRIORITIES; priority++) this.lanes.push(this.openLane(priority));
    super.opened();
  }

  receiverRequested(link: Receiver): void {
    const address = link.target?.address ?? '';
    if (address === CONTROL) return this.receiveControl(link);
    if (!address.startsWith(LANE)) return this.senderRequested(link);
    const { broker, neighbour } = this;
    const inflow = this.flows.inflow(
      link,
      (bytes, answer) => broker.forward(neighbour, bytes, answer),
      () => this.lose(),
    );
    link.accept(inflow);
    inflow.grantCredit();
  }

  senderRequested(link: Sender | Receiver): void {
    link.refuse({ condition: Condition.notFound, description: `a neighbour sends to ${CONTROL} and ${LANE}0 to 9` });
  }

  override tell(subject: string, message: Buffer, { mayDrop } = { mayDrop: false }): void {
    if (mayDrop && this.unsent.size >= MAX_UNSENT) return;
    this.unsent.set(subject, message);
    this.sendControl();
  }

  /** Copies follow once the adverts that explain them have gone. */
  carry(): void {
    this.isCarrying = true;
    this.sendControl();
  }

  private openLane(priority: number): Outflow {
    const lane = this.flows.outflow();
    const address = LANE + priority;
    lane.link = this.connection.openSender(
      { name: address, target: { address } },
      {
        sendable: () => {
          lane.sendable();
          if (this.hasCredit) return;
          this.hasCredit = true;
          this.events.credited(this);
        },
        settled: (ticket, outcome) => lane.settled(ticket, outcome),
        closed: (end) => {
          lane.closed(end);
          this.lose(end.error);
        },
      },
    );
    lane.link.precedence = priority;
    return lane;
  }

  private receiveControl(link: Receiver): void {
    link.accept({
      message: (bytes, delivery) => {
        delivery.settle(ACCEPTED);
        link.setCredit(CONTROL_CREDIT);
        try {
          this.events.told(this, decodeControlMessage(bytes));
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          this.fail(error.condition, error.message);
        }
      },
      closed: ({ error }) => this.lose(error),
    });
    link.setCredit(CONTROL_CREDIT);
  }

  private sendControl(): void {
    for (const [subject, message] of this.unsent) {
      if (!this.control?.sendable) return;
      this.unsent.delete(subject);
      this.control.send(NO_HEAD, message, undefined);
    }
    if (!this.isCarrying || this.watch) return;
    this.watchProgress(() => this.progress());
    this.lanes.forEach((lane, priority) => {
      lane.consumer = this.broker.openLane(this.neighbour, lane, { lane: priority });
    });
    this.lanes[0]?.sendable();
  }

  /** The connection is no use without any one of its links, so it is made again whole. */
  private lose(error?: AmqpError): void {
    this.connection.close(
      error ?? { condition: ErrorCondition.forced, description: 'a link or its session was ended' },
    );
  }

  private progress(): Progress {
    const consumers = this.lanes.map((lane) => lane.consumer!);
    const held = [consumers[0]!.queue.oldest(), ...consumers.map((each) => each.oldestUnsettled)];
    const oldest = Math.min(...held.filter((copy) => copy !== undefined));
    return {
      oldest: oldest === Infinity ? undefined : oldest,
      settledCount: consumers.reduce((sum, each) => sum + each.settledCount, 0),
      isHalfWritten: this.lanes.some(({ link }) => link.isHalfWritten),
    };
  }
}
