import type { Broker } from '../broker/index.js';
import type { Timer } from '../clock/index.js';
import { grantedPrefixes, prefixesSpokenFor } from '../routing/index.js';
import { type Answer, encodeControlMessage, type Inquiry, type Reply } from './control-message.js';
import type { Link } from './link.js';

const FIRST_BUDGET_MS = 5000;
/** Each node gives up a little before the one that asked it, so that what it has gathered still counts. */
const BUDGET_SHARE = 0.85;
const MAX_OPEN_PER_ASKER = 8;
const MAX_SEEN = 10_000;
const MAX_ANSWERS = 2000;
/** Whoever waits for an inquiry or a reply that is dropped counts that node as unreached. */
const MAY_DROP = { mayDrop: true };

/** What this node tells an operator who speaks for these prefixes. Undefined says nothing. */
type Answerer = (inquiry: Inquiry) => Promise<unknown>;

interface Open {
  asker: string;
  awaited: Set<string>;
  reply: Reply;
  deadline: Timer;
  finish(reply: Reply): void;
}

/** Puts an operator's question to every node that can be reached: each asks its other neighbours, then replies. */
export class Inquiries {
  answerer: Answerer = async () => undefined;
  private readonly open = new Map<string, Open>();
  /** In a mesh an inquiry comes by several ways, and is answered on the first. */
  private readonly seen = new Set<string>();

  constructor(
    private readonly broker: Broker,
    /** The neighbours that may be asked, each with its link if that is up. */
    private readonly neighbours: () => Map<string, Link | undefined>,
  ) {}

  ask(subject: string, text: string): Promise<Reply> {
    const { settings, newId } = this.broker.context;
    const below = this.broker.context.router.topology.own.branches.flatMap((branch) => branch.prefixes);
    const prefixes = grantedPrefixes(settings.id, [...settings.serves, ...below], settings.registry);
    return new Promise((resolve) =>
      this.spread({ id: newId(), subject, text, prefixes, budgetMs: FIRST_BUDGET_MS }, settings.id, resolve),
    );
  }

  asked(link: Link, inquiry: Inquiry): void {
    const { id } = link.neighbour;
    const send = (reply: Reply) => link.tell?.(`reply ${reply.id}`, encodeControlMessage({ reply }), MAY_DROP);
    if (this.seen.has(inquiry.id) || !this.neighbours().has(id))
      return send({ id: inquiry.id, answers: [], unreached: [] });
    const allowed = prefixesSpokenFor(link.neighbour, this.broker.context.settings.registry);
    const prefixes = inquiry.prefixes.filter((prefix) => !allowed || allowed.includes(prefix));
    this.spread({ ...inquiry, prefixes, budgetMs: Math.min(inquiry.budgetMs, FIRST_BUDGET_MS) }, id, send);
  }

  replied(from: string, { id, answers, unreached }: Reply): void {
    const open = this.open.get(id);
    if (!open?.awaited.delete(from)) return;
    // Nobody else answers for this node.
    const { id: own } = this.broker.context.settings;
    const believed = from === own ? answers : answers.filter(({ node }) => node !== own);
    open.reply.answers.push(...believed.slice(0, MAX_ANSWERS - open.reply.answers.length));
    open.reply.unreached.push(...unreached.slice(0, MAX_ANSWERS - open.reply.unreached.length));
    if (open.awaited.size === 0) this.conclude(open);
  }

  stop(): void {
    for (const open of this.open.values()) this.conclude(open);
  }

  private spread(inquiry: Inquiry, asker: string, finish: Open['finish']): void {
    const { settings, clock, log } = this.broker.context;
    const { id } = inquiry;
    const reply: Reply = { id, answers: [], unreached: [] };
    if ([...this.open.values()].filter((each) => each.asker === asker).length >= MAX_OPEN_PER_ASKER) {
      return finish({ ...reply, unreached: [settings.id] });
    }
    const deadline = clock.after(inquiry.budgetMs, () => this.conclude(open));
    const open = { asker, awaited: new Set([settings.id]), reply, deadline, finish };
    this.open.set(id, open);
    if (this.seen.add(id).size > MAX_SEEN) this.seen.delete(this.seen.values().next().value!);
    const onward = encodeControlMessage({
      inquiry: { ...inquiry, budgetMs: Math.floor(inquiry.budgetMs * BUDGET_SHARE) },
    });
    for (const [neighbour, link] of this.neighbours()) {
      if (neighbour === asker) continue;
      if (link) open.awaited.add(neighbour);
      else reply.unreached.push(neighbour);
      link?.tell?.(`inquiry ${id}`, onward, MAY_DROP);
    }
    const own = (answers: Answer[], unreached: string[]) => this.replied(settings.id, { id, answers, unreached });
    this.answerer(inquiry).then(
      (content) => own([{ node: settings.id, content }], []),
      (error) => {
        log.error({ err: error }, 'cannot answer an inquiry');
        own([], [settings.id]);
      },
    );
  }

  private conclude({ awaited, reply, deadline, finish }: Open): void {
    deadline.cancel();
    this.open.delete(reply.id);
    const answers = new Map(reply.answers.map((answer) => [answer.node, answer]));
    const unreached = [...new Set([...reply.unreached, ...awaited])].filter((node) => !answers.has(node));
    finish({ id: reply.id, answers: [...answers.values()], unreached: unreached.slice(0, MAX_ANSWERS) });
  }
}
