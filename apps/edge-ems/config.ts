import { z } from 'zod';
import {
  byIdentifier,
  type ConfigFile,
  durationMs,
  flag,
  list,
  loginKeys,
  type NodeSettings,
  nodeKeys,
  participantLimitKeys,
  patterns,
  prefix,
  readSettings,
  section,
  sections,
  selector,
  serviceKeys,
  text,
  wholeNumber,
} from '../../libs/config/index.js';

export const edgeSchema = section({
  ...nodeKeys,
  serves: list(prefix).optional().describe('The ICAO prefixes of its participants. Default: the prefix of its id.'),
  participants: byIdentifier({
    ...loginKeys,
    publish: patterns.optional().describe('Topics that it may publish to. Default: `apac.<prefix>.<organisation>.#`.'),
    subscribe: patterns.optional().describe('Topics that it may subscribe to. Default: `apac.#`.'),
    roles: list(text)
      .optional()
      .describe('Its roles when it logs in with a password or a token, and shows no certificate.'),
    limits: section(participantLimitKeys).optional().describe('In place of `limits.perParticipant`, key by key.'),
  }).describe('Who may send and receive here, by name.'),
  aliases: z.record(z.string(), text).optional().describe('Other names for addresses, such as `FPL.IN: RJ_JAL.IN`.'),
  csmim: flag.optional().describe("Runs a cabin module's central services."),
  defaults: sections({
    when: selector.describe("The messages that the rule is for, such as `APAC_CATEGORY = 'FIXM'`."),
    priority: wholeNumber(0, 9).optional().describe('The priority of a message that has none.'),
    // AMQP's ttl is 32 bits of milliseconds.
    ttl: durationMs('1ms', '49d').optional().describe('The time to live of a message that has none.'),
  }).describe('Rules that fill in what a sender left unset (§2.4.2).'),
  ...serviceKeys,
});

export function readEdgeSettings(file: ConfigFile): NodeSettings {
  return readSettings(file, 'edge', edgeSchema);
}
