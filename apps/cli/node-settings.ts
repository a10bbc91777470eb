import { type ConfigFile, isRecord, type NodeSettings, roleOf } from '../../libs/config/index.js';
import { readEdgeSettings } from '../edge-ems/config.js';
import { readGatewaySettings } from '../gateway-ems/config.js';

/** Reads the file of an Edge or of a Gateway, whichever it says that it is. */
export function readNodeSettings(file: ConfigFile): NodeSettings {
  // Without a sound role the file fails either way; the guess only avoids calling its other keys unknown.
  const role = roleOf(file) ?? (isRecord(file.content) && 'peers' in file.content ? 'gateway' : 'edge');
  return role === 'edge' ? readEdgeSettings(file) : readGatewaySettings(file);
}
