import { DEAD_LETTERS, parseMailbox } from './address.js';
import { canonicalName } from './identifier.js';
import { Condition, quote, Refusal } from './refusal.js';

/** By canonical name. */
type Aliases = ReadonlyMap<string, string>;

/** As Solace and Artemis write them. */
const SCHEME = /^(queue|topic):\/\/(.*)$/is;
/** As RabbitMQ 4 writes them and, in the singular, as RabbitMQ 3 did. */
const PATH =
  /^\/(?:(?:queues?|amq\/queue)\/(?<queue>.*)|(?:exchanges?\/(?<exchange>[^/]*)|topic(?=\/))(?:\/(?<key>.*))?)$/is;

/**
 * What an address means here, if it is an alias or is written as another broker would have it.
 * Undefined for an exchange with no key, where each message's subject is the topic.
 */
export function resolveAddress(aliases: Aliases, typed: string): string | undefined {
  const address = typed.trim();
  const whole = lookUp(aliases, address);
  if (whole !== undefined) return whole;
  const [, scheme, name = ''] = SCHEME.exec(address) ?? [];
  if (scheme) return scheme.toLowerCase() === 'queue' ? queueNamed(aliases, name) : topicNamed(aliases, name);
  const path = PATH.exec(address)?.groups;
  if (!path) return typed;
  if (path.queue !== undefined) return queueNamed(aliases, decode(path.queue));
  const exchange = decode(path.exchange ?? '');
  const target = lookUp(aliases, exchange) ?? (isQueue(exchange) ? exchange : undefined);
  return target ?? (path.key ? topicNamed(aliases, decode(path.key)) : undefined);
}

/** Any other address is a topic. */
export function isQueue(address: string): boolean {
  return parseMailbox(address) !== undefined || canonicalName(address) === DEAD_LETTERS;
}

/** A mistyped queue must not become a topic that nobody reads. */
function queueNamed(aliases: Aliases, name: string): string {
  const address = lookUp(aliases, name) ?? (isQueue(name) ? name : undefined);
  if (address === undefined) throw new Refusal(Condition.notFound, `there is no queue or alias ${quote(name)}`);
  return address;
}

function topicNamed(aliases: Aliases, name: string): string {
  if (name.trim() === '') throw new Refusal(Condition.invalidField, 'the address names no topic');
  return lookUp(aliases, name) ?? name;
}

function lookUp(aliases: Aliases, name: string): string | undefined {
  return aliases.size === 0 ? undefined : aliases.get(canonicalName(name));
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new Refusal(Condition.invalidField, `${quote(part)} is not percent-encoded; write % as %25`);
  }
}
