export {
  DEAD_LETTERS,
  type Mailbox,
  outboxOf,
  ownerOf,
  parseMailbox,
  reportsOf,
  subscriptionOf,
  temporaryOf,
} from './address.js';
export { isQueue, resolveAddress } from './client-address.js';
export { FAILURES, type Failure, failureOf, stateOf } from './failure.js';
export { canonicalName, isIdentifier, isPrefix, organisationOf, parseRecipients, prefixOf } from './identifier.js';
export { Condition, quote, Refusal } from './refusal.js';
export { Registry } from './registry.js';
export {
  addStamp,
  anyTimes,
  parseStamps,
  pathOf,
  senderStamps,
  stamper,
  withoutLastStamp,
  withoutTimes,
} from './stamps.js';
export {
  formatTopic,
  isWildcard,
  type Levels,
  MAX_LEVELS,
  MAX_TOPIC_CHARACTERS,
  ownTopics,
  parsePattern,
  parseTopic,
  patternOf,
  readTopic,
} from './topic-name.js';
