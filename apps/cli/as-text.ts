/** What a terminal would obey, or what would reorder or break a line. Tabs and line feeds apart. */
const CONTROLS = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\u2028\u2029]/gu;

/** With control characters spelled as JSON spells them, so that valid JSON stays valid. */
export function asText(text: string): string {
  return text.replace(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function asLine(text: string): string {
  return asText(text).replaceAll('\n', '\\n');
}

/** One line on standard error. */
export function note(text: string): void {
  process.stderr.write(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${asLine(text)}\n`);
}
