import { Code, Reader } from '../../dist/libs/encoding/index.js';

const CODES = Object.values(Code);
const EDGES = [0, 1, 2, 0x7f, 0x80, 0xfe, 0xff];
const TEXTS = [
  ...['', ' ', '#', '*', '%', '&p:', '&', "'", '\0', '東京', '__proto__', 'constructor', 'x'.repeat(600)],
  ...[
    'RJ_JAL',
    'rj_jal, WS_CAAS',
    'RJ_JAL.OUT',
    'RJ_JAL.IN',
    'DLQ',
    'apac.#',
    'queue://',
    '/exchanges/%',
    'never',
    'copy',
  ],
  ...['APAC_SOURCE', 'APAC_TIMESTAMP', 'RJ_JAL_OUT:1', 'EMS_REPORT', 'all', 'subject', 'amqp:declare:list', 'a = = 1'],
];
const WIDTHS = { 4: 0, 5: 1, 6: 2, 7: 4, 8: 8, 9: 16 };

const word = (value) => Buffer.from([value >>> 24, value >>> 16, value >>> 8, value]);
const sized = (code, ...parts) => Buffer.concat([Buffer.from([code]), word(Buffer.concat(parts).length), ...parts]);

/** One to three changes to the bytes, blind to what they mean. */
export function mutate(random, original) {
  let bytes = Buffer.from(original);
  for (let left = random.between(1, 3); left > 0; left--) {
    const at = random.between(0, bytes.length);
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    const length = random.between(1, 12);
    const kind = random.between(0, 7);
    if (kind === 0) bytes[at] ^= 1 << random.between(0, 7);
    else if (kind <= 2) bytes[at] = random.pick(kind === 1 ? EDGES : CODES);
    else if (kind === 3) after.subarray(0, 4).fill(0xff);
    else if (kind === 4) bytes = before;
    else if (kind === 5) bytes = Buffer.concat([before, after.subarray(length)]);
    else bytes = Buffer.concat([before, kind === 6 ? random.bytes(length) : after.subarray(0, 8 * length), after]);
  }
  return bytes;
}

/** An AMQP value of any type. Some arrays declare far more than they hold. */
export function anyValue(random, depth = 0) {
  const code = random.chance(0.3) ? Code.string8 : random.pick(CODES);
  if (depth > 40 || code === Code.null) return Buffer.from([Code.null]);
  if (code === Code.described)
    return Buffer.concat([Buffer.from([0, 0x53, random.between(0x10, 0x78)]), anyValue(random, depth + 1)]);
  if (code < Code.binary8) {
    const width = WIDTHS[code >> 4];
    return Buffer.concat([
      Buffer.from([code]),
      random.chance(0.5) ? random.bytes(width) : Buffer.alloc(width, random.pick(EDGES)),
    ]);
  }
  if (code < Code.list8) return sized(code | 0x10, Buffer.from(random.pick(TEXTS)));
  if (code >= Code.array8)
    return sized(Code.array32, word(random.pick([1, 1, 16, 2 ** 32 - 1])), anyValue(random, depth + 1));
  const items = Array.from({ length: random.between(0, 4) }, () => anyValue(random, depth + 10));
  return sized(code | 0x10, word(items.length), ...items);
}

/** Replaces one value, at any depth, in a run of AMQP values. Every size and count stays right. */
export function reshape(random, run) {
  const values = [];
  for (const reader = new Reader(run); reader.at < reader.end;) {
    const { at } = reader;
    reader.skip();
    values.push(run.subarray(at, reader.at));
  }
  const index = random.between(0, Math.max(0, values.length - 1));
  values[index] = values.length > 0 && random.chance(0.9) ? reshapeInside(random, values[index]) : anyValue(random);
  return Buffer.concat(values);
}

function reshapeInside(random, value) {
  const reader = new Reader(value);
  if (value[0] === Code.described) {
    reader.descriptor();
    return Buffer.concat([value.subarray(0, reader.at), reshapeInside(random, value.subarray(reader.at))]);
  }
  if (value[0] < Code.list8 || value[0] >= Code.array8) return anyValue(random);
  const count = value[0] & 1 ? 2 * reader.map() : reader.list();
  return sized(value[0] | 0x10, word(Math.max(1, count)), reshape(random, value.subarray(reader.at)));
}
