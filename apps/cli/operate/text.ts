import { asLine } from '../as-text.js';

const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const DURATION_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function printable(text: string): string {
  return asLine(text).replaceAll('\t', '\\t');
}

/** Aligned columns, numbers to the right. The heading is the names with two spaces between them. */
export function table(heading: string, rows: (string | number | undefined)[][]): string[] {
  if (rows.length === 0) return [];
  const cells = [...(heading ? [heading.split('  ')] : []), ...rows].map((row) =>
    row.map((cell) => printable(String(cell ?? ''))),
  );
  const widths = cells[0]!.map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column]!.length), 0));
  const pad = (cell: string, column: number) =>
    typeof rows[0]![column] === 'number' ? cell.padStart(widths[column]!) : cell.padEnd(widths[column]!);
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

/** With an empty line between those that have any. */
export function paragraphs(...parts: (string[] | false)[]): string[] {
  return parts.flatMap((lines) => (lines && lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

export function utc(time: number | undefined): string {
  return time === undefined ? '' : new Date(time).toISOString();
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${SIZE_UNITS[power]}`;
}

export function duration(ms: number): string {
  const [unit, unitMs] = DURATION_UNITS.find(([, each]) => Math.abs(ms) >= 2 * each) ?? ['ms', 1];
  return `${Math.trunc(ms / unitMs)} ${unit}`;
}
