// As much of ASN.1 as a revocation list needs, so that a running node does not load the certificate library.

export const Tag = { integer: 0x02, utcTime: 0x17, generalizedTime: 0x18, sequence: 0x30, firstContext: 0xa0 } as const;

/** One value of X.690's distinguished encoding. */
export interface Element {
  tag: number;
  content: Buffer;
  /** With its tag and length. */
  bytes: Buffer;
}

/** The values that stand one after another in these bytes. Throws if one is cut short. */
export function* elementsOf(bytes: Buffer): Generator<Element> {
  for (let at = 0; at < bytes.length;) {
    const first = bytes.readUInt8(at + 1);
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + lengthBytes;
    const end = start + (first < 0x80 ? first : bytes.readUIntBE(at + 2, lengthBytes));
    if (end > bytes.length) throw new RangeError('a value is cut short');
    yield { tag: bytes[at]!, content: bytes.subarray(start, end), bytes: bytes.subarray(at, end) };
    at = end;
  }
}

export function partsOf(element: Element | undefined): Element[] {
  if (!element) throw new RangeError('a value is missing');
  return [...elementsOf(element.content)];
}

/** RFC 5280 §4.1.2.5. Undefined for a value that is no time. */
export function timeOf({ tag, content }: Element): number | undefined {
  if (tag !== Tag.utcTime && tag !== Tag.generalizedTime) return undefined;
  const century = tag === Tag.generalizedTime ? '' : String(content) < '50' ? '20' : '19';
  return Date.parse(`${century}${content}`.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:'));
}
