import {
  type CheckedNode,
  ConfigError,
  ConfigFile,
  checkRegion,
  isRecord,
  type NodeSettings,
  readRegistry,
} from '../../libs/config/index.js';
import { readNodeSettings } from './node-settings.js';

/** Prints what each sound file holds, and throws the problems of the others. */
export function check(names: string[]): void {
  readRegion(names, console.log);
}

export function readRegion(names: string[], onSound: (line: string) => void): CheckedNode[] {
  const nodes: CheckedNode[] = [];
  const errors: ConfigError[] = [];
  for (const name of new Set(names)) {
    try {
      const file = new ConfigFile(name);
      if (isRegistry(file)) {
        readRegistry(file);
        onSound(`${name}: ok, a registry`);
      } else nodes.push({ file, settings: readNodeSettings(file) });
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      errors.push(error);
    }
  }
  checkRegion(nodes);
  for (const { file, settings } of nodes) {
    if (file.problems.length > 0) errors.push(new ConfigError(file.problems));
    else onSound(`${file.name}: ok, ${summary(settings)}`);
  }
  // Nodes that share a faulty registry each report it.
  const lines = new Set(errors.flatMap(({ message }) => message.split('\n')));
  if (lines.size > 0) throw new Error([...lines].join('\n'));
  return nodes;
}

function isRegistry({ content }: ConfigFile): boolean {
  return isRecord(content) && 'prefixes' in content && !('role' in content);
}

function summary({ role, id, serves, participants, neighbours }: NodeSettings): string {
  const lists = {
    serves,
    participants: [...participants.keys()],
    neighbours: neighbours.map((neighbour) => neighbour.id),
  };
  const parts = Object.entries(lists)
    .filter(([, names]) => names.length > 0)
    .map(([label, names]) => `${label} ${names.length > 8 ? `(${names.length})` : names.join(' ')}`);
  return [`${role} ${id}`, ...parts].join('; ');
}
