import { Option } from 'commander';

/** An option that a variable can give too: SWIM_EMS_PASSWORD_FILE for --password-file. */
export function withVariable(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`SWIM_EMS_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** The parser of an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
