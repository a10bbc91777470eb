import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  addStamp,
  isIdentifier,
  organisationOf,
  outboxOf,
  ownerOf,
  parseMailbox,
  parseRecipients,
  parseStamps,
  pathOf,
  prefixOf,
  Refusal,
  reportsOf,
  senderStamps,
  temporaryOf,
  withoutLastStamp,
  withoutTimes,
} from '../../libs/swim/index.js';

const name = fc.stringMatching(/^[A-Z][A-Z0-9]{0,7}_[A-Z0-9][A-Z0-9_-]{0,54}$/);
const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 300 });

describe('identifiers', () => {
  test.each(['RJ', 'RJ_', '_JAL', '1J_JAL', 'rj_jal', 'RJ_JAL.OUT', 'RJ_J AL', 'RJ_JAL\n', `RJ_${'A'.repeat(56)}`])(
    '%j is not one',
    (text) => expect(isIdentifier(text)).toBe(false),
  );

  test('the prefix ends at the first underscore', () => {
    expect([prefixOf('RJ_JAL_OPS'), organisationOf('RJ_JAL_OPS')]).toEqual(['RJ', 'JAL_OPS']);
  });

  test.each([
    ' rj_jal , Ws_Caas ',
    'RJ_JAL;WS_CAAS;',
    'RJ_JAL\r\nWS_CAAS\r\n',
    'RJ_JAL\tWS_CAAS\u00a0RJ_JAL',
    "['RJ_JAL', 'WS_CAAS']",
    '["RJ_JAL","WS_CAAS"]',
    'ＲＪ＿ＪＡＬ、ＷＳ＿ＣＡＡＳ',
  ])('the list %j names two recipients', (list) => expect(parseRecipients(list)).toEqual(['RJ_JAL', 'WS_CAAS']));

  test('a bad list is refused with its cause', () => {
    const names = (count) => Array.from({ length: count }, (_, number) => `RJ_${number}`).join();
    expect(parseRecipients(names(256))).toHaveLength(256);
    expect(() => parseRecipients(names(257))).toThrow('more than 256');
    expect(() => parseRecipients(' , ')).toThrow('names nobody');
    expect(() => parseRecipients('RJ_JAL,JCAB')).toThrow('"JCAB" is not of the form');
  });

  test('any text gives identifiers or a Refusal', async () => {
    const text = fc.array(fc.oneof(name, fc.constantFrom(',', ' '), fc.string({ unit: 'binary', maxLength: 2 })));
    await check(text, (parts) => {
      let names;
      try {
        names = parseRecipients(parts.join(''));
      } catch (error) {
        return error instanceof Refusal;
      }
      return names.length > 0 && names.every(isIdentifier);
    });
  });
});

describe('addresses', () => {
  test("each of a participant's addresses is read back, however it is typed", async () => {
    await check(name, fc.uuid(), (owner, id) => {
      const addresses = {
        IN: `${owner}.IN`,
        OUT: outboxOf(owner),
        REPORTS: reportsOf(owner),
        TEMP: temporaryOf(owner, id),
      };
      for (const [kind, address] of Object.entries(addresses)) {
        expect(parseMailbox(` ${address.toLowerCase()}\n`)).toEqual({ name: address, owner, kind });
        expect(ownerOf(address)).toBe(owner);
      }
    });
  });

  test.each(['RJ_JAL', 'JAL.OUT', 'RJ_JAL.OUT.1', 'RJ_JAL.TEMP', 'RJ_JAL.TEMP.', 'apac.RJ_JAL.OUT', 'weather.in', ''])(
    '%j is no mailbox',
    (address) => expect(parseMailbox(address)).toBeUndefined(),
  );
});

describe('stamps', () => {
  const stamp = fc.record(
    { name, way: fc.constantFrom('IN', 'OUT'), time: fc.maxSafeNat() },
    { noNullPrototype: true },
  );
  const write = (stamps) => stamps.reduce((text, { name, way, time }) => addStamp(text, name, way, time), '');

  test('what is written is read back, even where a name ends in _IN', async () => {
    await check(fc.array(stamp), (stamps) => void expect(parseStamps(write(stamps))).toEqual(stamps));
    expect(pathOf('RJ_CHECK_IN_IN:1,RJ_CHECK_IN_OUT:2,RJ_CHECK_IN:3')).toEqual(['RJ_CHECK_IN', 'RJ_CHECK']);
  });

  test('spaces and case are tolerated, and malformed entries are passed over', () => {
    expect(parseStamps('VV_EEMS_OUT:17, ws_gems_in: 18 ;,junk,RJ_GEMS_IN:,RJ_GEMS_IN:-1,RJ_GEMS:4')).toEqual([
      { name: 'VV_EEMS', way: 'OUT', time: 17 },
      { name: 'WS_GEMS', way: 'IN', time: 18 },
    ]);
  });

  test('the path has each visit once', () => {
    expect(pathOf('A_A_IN:1,A_A_OUT:2,B_B_IN:3,B_B_OUT:4,A_A_IN:5')).toEqual(['A_A', 'B_B', 'A_A']);
  });

  test('a sender keeps only its own entries, and only the last eight', () => {
    expect(senderStamps('WS_GEMS_IN:1, rj_jal_out: 2,RJ_JAL2_OUT:3,XRJ_JAL_OUT:4', 'RJ_JAL')).toBe('RJ_JAL_OUT:2');
    const many = Array.from({ length: 20 }, (_, time) => ({ name: 'RJ_JAL', way: 'OUT', time }));
    expect(senderStamps(write(many), 'RJ_JAL')).toBe(write(many.slice(-8)));
  });

  test('a retransmission differs only in its last stamp, and a later message only in its times', async () => {
    await check(fc.array(stamp), stamp, stamp, (stamps, last, other) => {
      expect(parseStamps(withoutLastStamp(write([...stamps, last])))).toEqual(stamps);
      expect(withoutLastStamp(write([...stamps, last]))).toBe(withoutLastStamp(write([...stamps, other])));
      expect(withoutTimes(write(stamps))).toBe(write(stamps.map((each) => ({ ...each, time: 0 }))));
    });
  });
});
