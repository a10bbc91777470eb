import type { NodeSettings } from '../config/index.js';
import { type Envelope, fieldOf, Header } from '../message/index.js';
import { allows } from '../routing/index.js';
import {
  Condition,
  canonicalName,
  DEAD_LETTERS,
  formatTopic,
  type Levels,
  type Mailbox,
  outboxOf,
  parseMailbox,
  parseRecipients,
  parseTopic,
  quote,
  Refusal,
  resolveAddress,
  senderStamps,
} from '../swim/index.js';
import type { Client, Context } from './context.js';

/** CSMIM commands repeat for as long as they are meant, so one that has waited out an outage must not be carried out. */
const COMMAND_TTL_MS = 10_000;

/** An address that a participant may send to. */
export type Inlet =
  | { kind: 'list' }
  | { kind: 'mailbox'; mailbox: Mailbox }
  | { kind: 'topic'; topic: string; levels: Levels; isCommand: boolean }
  /** A link with no target: each message's `to` says. */
  | { kind: 'relay' }
  /** A RabbitMQ exchange with no key: each message's `subject` is its topic. */
  | { kind: 'exchange' };

/** An address in the form of levels is a topic, whatever it looks like. */
export function openInlet(settings: NodeSettings, sender: Client, given: string | Levels | undefined): Inlet {
  if (typeof given === 'object') return openTopic(settings, sender, given);
  if (!settings.participants.has(sender.name)) {
    throw new Refusal(Condition.unauthorized, `${sender.name} is not a participant, so it cannot send`);
  }
  if (!given) return { kind: 'relay' };
  const address = resolveAddress(settings.aliases, given);
  if (address === undefined) return { kind: 'exchange' };
  const mailbox = parseMailbox(address);
  if (mailbox?.kind === 'OUT' || mailbox?.kind === 'TEMP') return { kind: 'mailbox', mailbox };
  if (mailbox?.kind === 'IN') {
    if (mailbox.owner === sender.name) return { kind: 'list' };
    throw new Refusal(Condition.unauthorized, `${sender.name} submits to ${sender.name}.IN, not to ${mailbox.name}`);
  }
  if (mailbox || canonicalName(address) === DEAD_LETTERS) {
    throw new Refusal(Condition.unauthorized, `only nodes write to ${canonicalName(address)}`);
  }
  return openTopic(settings, sender, parseTopic(address));
}

function openTopic({ participants, registry }: NodeSettings, sender: Client, levels: Levels): Inlet {
  const topic = formatTopic(levels);
  if (sender.kind !== 'node' && !allows(participants.get(sender.name)?.publish ?? [], levels)) {
    throw new Refusal(Condition.unauthorized, `${sender.name} may not publish to the topic ${quote(topic)}`);
  }
  const problem = registry?.topicProblem(levels);
  if (problem) throw new Refusal(Condition.notFound, problem);
  // Anywhere in the name, since the ground addresses an aircraft under its mount.
  const isCommand = levels.some((level, at) => level === 'v1' && levels[at + 1] === 'command');
  return { kind: 'topic', topic, levels, isCommand };
}

/** Checks a participant's message, and fills in what it left out. */
export function admitSubmission(
  { settings, guard, newId }: Context,
  sender: Client,
  link: Inlet,
  envelope: Envelope,
): void {
  checkSize(envelope.bytes.length, settings.limits.maxMessageBytes);
  if (envelope.source === undefined) {
    envelope.source = sender.name;
    envelope.addEntry(Header.source, sender.name);
  } else if (envelope.source !== sender.name) {
    throw new Refusal(Condition.unauthorized, `APAC_SOURCE is ${quote(envelope.source)}, but you are ${sender.name}`);
  }
  let inlet = link.kind === 'relay' ? openInlet(settings, sender, relayAddress(envelope)) : link;
  if (inlet.kind === 'exchange') inlet = openInlet(settings, sender, subjectAddress(envelope));
  address(envelope, inlet);
  if (envelope.isRetained && (inlet.kind !== 'topic' || envelope.recipientList !== undefined)) {
    throw new Refusal(Condition.invalidField, 'only a publication with no APAC_RECIPIENT_LIST can be retained');
  }
  if (envelope.idKey === undefined) envelope.addId(newId());
  if (envelope.stamps !== '') envelope.stamps = senderStamps(envelope.stamps, sender.name);
  applyDefaults(settings, envelope);
  if (inlet.kind !== 'topic') return;
  if (inlet.isCommand) admitCommand(envelope);
  if (sender.kind !== 'node') guard?.checkPublish(sender, inlet.levels, envelope);
}

/** For each of the two fields, the first rule that matches and gives it. */
function applyDefaults({ defaults }: NodeSettings, envelope: Envelope): void {
  for (const { when, priority, ttlMs } of defaults) {
    if (envelope.priority !== undefined && envelope.ttlMs !== undefined) break;
    if (!when((name) => fieldOf(envelope, name))) continue;
    envelope.priority ??= priority;
    if (envelope.absoluteExpiry === undefined) envelope.ttlMs ??= ttlMs;
  }
}

function admitCommand(envelope: Envelope): void {
  if (envelope.isRetained) throw new Refusal(Condition.invalidField, 'a command cannot be retained');
  if (envelope.absoluteExpiry === undefined) envelope.ttlMs ??= COMMAND_TTL_MS;
}

function address(envelope: Envelope, inlet: Inlet): void {
  if (inlet.kind === 'topic') envelope.topic = inlet.topic;
  else if (inlet.kind === 'mailbox') addressToMailbox(envelope, inlet.mailbox);
  else if (envelope.recipientList === undefined) {
    throw new Refusal(Condition.invalidField, 'the message has no APAC_RECIPIENT_LIST');
  }
}

/** With a list as well, the mailbox stands for its owner there. */
function addressToMailbox(envelope: Envelope, { name, owner }: Mailbox): void {
  if (envelope.recipientList === undefined) {
    envelope.destinations = name;
    envelope.addEntry(Header.recipients, owner);
    return;
  }
  const recipients = parseRecipients(envelope.recipientList);
  if (!recipients.includes(owner)) {
    throw new Refusal(Condition.invalidField, `the message is sent to ${name}, but APAC_RECIPIENT_LIST omits ${owner}`);
  }
  envelope.destinations = recipients.map((each) => (each === owner ? name : outboxOf(each))).join(',');
}

function relayAddress(envelope: Envelope): string {
  const to = envelope.property('to');
  if (typeof to === 'string' && to !== '') return to;
  if (envelope.recipientList !== undefined) return `${envelope.source}.IN`;
  throw new Refusal(Condition.invalidField, 'the link has no target, and the message has no `to`');
}

function subjectAddress(envelope: Envelope): string {
  const subject = envelope.property('subject');
  if (typeof subject === 'string' && subject !== '') return `topic://${subject}`;
  throw new Refusal(Condition.invalidField, 'the address is an exchange with no key, and the message has no `subject`');
}

export function checkSize(bytes: number, maxBytes: number): void {
  if (bytes > maxBytes)
    throw new Refusal(Condition.tooLarge, `the message has ${bytes} bytes; the limit is ${maxBytes}`);
}
