import { canonicalName } from './identifier.js';

/** §2.4.3: `RJ_EEMS_IN:1753337616725`. Real traffic has spaces after the commas and colons. */
const STAMP = /^\s*([A-Z0-9_-]+)_(IN|OUT)\s*:\s*(\d{1,16})\s*$/;
const MAX_SENDER_STAMPS = 8;

export interface Stamp {
  name: string;
  way: 'IN' | 'OUT';
  time: number;
}

export function addStamp(stamps: string, name: string, way: Stamp['way'], time: number): string {
  return stamps === '' ? `${name}_${way}:${time}` : `${stamps},${name}_${way}:${time}`;
}

/** `addStamp` for one name and way. Messages that travel together have the same stamps, and then share one string. */
export function stamper(name: string, way: Stamp['way']): (stamps: string, time: number) => string {
  let last = { stamps: '', time: -1, result: '' };
  return (stamps, time) => {
    if (time !== last.time || stamps !== last.stamps)
      last = { stamps, time, result: addStamp(stamps, name, way, time) };
    return last.result;
  };
}

/** The well-formed entries of an APAC_TIMESTAMP. */
export function parseStamps(stamps: string): Stamp[] {
  return canonicalName(stamps)
    .split(/[,;]/)
    .flatMap((entry) => {
      const [, name, way, time] = STAMP.exec(entry) ?? [];
      return name ? [{ name, way: way as Stamp['way'], time: Number(time) }] : [];
    });
}

/** A sender's word is taken for its own entries only, so the history that it makes up cannot steer a message. */
export function senderStamps(stamps: string, sender: string): string {
  return parseStamps(stamps)
    .filter(({ name }) => name === sender)
    .slice(-MAX_SENDER_STAMPS)
    .reduce((kept, { name, way, time }) => addStamp(kept, name, way, time), '');
}

/** The names that a message has passed, in order. */
export function pathOf(stamps: string): string[] {
  return parseStamps(stamps)
    .map(({ name }) => name)
    .filter((name, index, names) => name !== names[index - 1]);
}

/** The stamps with every time set to zero: the same for all messages that came the same way. */
export function withoutTimes(stamps: string): string {
  return stamps.replace(/:\d{1,16}(?!\d)/g, ':0');
}

/** What matches all the stamps from which `withoutTimes` gives this. */
export function anyTimes(timeless: string): RegExp {
  return new RegExp(`^${timeless.split(':0').map(RegExp.escape).join(':\\d{1,16}')}$`);
}

/** The stamps less the last, which is the one that differs when a neighbour sends a copy again. */
export function withoutLastStamp(stamps: string): string {
  return stamps.slice(0, stamps.lastIndexOf(',') + 1);
}
