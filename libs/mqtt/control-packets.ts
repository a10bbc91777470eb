/** The packets that carry no messages. mqtt-packet reads and writes them; here is what it leaves unchecked. */
import { generate, type IConnectPacket, type Packet, parser, writeToStream } from 'mqtt-packet';
import { allowedText, Fields, MAX_VARIABLE_INTEGER } from './fields.js';
import { malformed, Objection, Reason, violation } from './reasons.js';
import { type Publication, readProperties, type Version } from './traffic-packets.js';

// It would otherwise keep a buffer for each of the 65,536 packet identifiers.
writeToStream.cacheNumbers = false;

/** mqtt-packet calls this malformed, but it is a protocol error [MQTT-3.8.3-2] [MQTT-3.10.3-2]. */
const NO_FILTER = /no topic filters/;

export const NEVER_EXPIRES = 0xffff_ffff;

/** What a client has said of the packets that it takes. */
export interface Dialect {
  version: Version;
  maxPacketBytes: number;
  receiveMaximum: number;
  aliasMaximum: number;
  wantsProblems: boolean;
}

export const UNKNOWN_DIALECT: Dialect = {
  version: 4,
  maxPacketBytes: MAX_VARIABLE_INTEGER,
  receiveMaximum: 0xffff,
  aliasMaximum: 0,
  wantsProblems: true,
};

export interface Connect extends Pick<IConnectPacket, 'clientId' | 'username' | 'password'> {
  dialect: Dialect;
  isCleanStart: boolean;
  keepAliveSeconds: number;
  expirySeconds: number;
  will: Publication | undefined;
}

/** Read first, so that even a CONNECT which is refused is answered in its own version. */
export function readVersion(connect: Buffer): Version {
  const fields = new Fields(connect);
  const [name, version] = [fields.text(), fields.byte()];
  if (name === 'MQTT' && (version === 4 || version === 5)) return version;
  throw new Objection(Reason.unsupportedVersion, 'this node speaks MQTT 5 and 3.1.1'); // [MQTT-3.1.2-2]
}

/** §3.1 */
export function readConnect(bytes: Buffer, version: Version): Connect {
  const packet = readControl<'connect'>(bytes, version);
  const { clientId, username, password, clean = false, keepalive = 0, properties = {} } = packet;
  const { receiveMaximum = 0xffff, maximumPacketSize = MAX_VARIABLE_INTEGER, topicAliasMaximum = 0 } = properties;
  if (receiveMaximum === 0 || maximumPacketSize === 0) violation('a maximum of zero is not allowed'); // §3.1.2.11
  if (properties.authenticationMethod !== undefined) {
    throw new Objection(Reason.badAuthenticationMethod, 'log in with a certificate or a password'); // [MQTT-4.12.0-1]
  }
  return {
    clientId,
    username,
    password,
    dialect: {
      version,
      receiveMaximum,
      maxPacketBytes: Math.min(maximumPacketSize, MAX_VARIABLE_INTEGER),
      aliasMaximum: topicAliasMaximum,
      wantsProblems: properties.requestProblemInformation ?? true,
    },
    isCleanStart: clean,
    keepAliveSeconds: keepalive,
    expirySeconds: version === 4 && !clean ? NEVER_EXPIRES : (properties.sessionExpiryInterval ?? 0),
    will: readWill(bytes, packet),
  };
}

/** From the bytes, for the order of its user properties [MQTT-3.1.3-10]. The way there checks the client id's text. */
function readWill(bytes: Buffer, { will, protocolVersion }: IConnectPacket): Publication | undefined {
  const fields = new Fields(bytes);
  fields.text();
  fields.skip(4); // The version, the flags and the keep-alive.
  if (protocolVersion === 5) fields.skip(fields.variableInteger());
  fields.text();
  if (!will) return undefined;
  const { qos = 0, retain = false } = will;
  if (qos > 2) malformed('there is no QoS 3'); // [MQTT-3.1.2-12]
  const properties = protocolVersion === 5 ? readProperties(fields, 'a will') : {};
  return { properties, topic: fields.text(), payload: fields.binary(), qos, isRetained: retain };
}

/** `bytes` are one whole packet, whose first byte says that it is a `Name`. */
export function readControl<Name extends Packet['cmd']>(bytes: Buffer, version: Version): Packet & { cmd: Name } {
  let packet: Packet | undefined;
  parser({ protocolVersion: version })
    .on('packet', (parsed) => (packet = parsed))
    .on('error', ({ message }: Error) => (NO_FILTER.test(message) ? violation : malformed)(message))
    .parse(bytes);
  if (!packet) malformed('the packet is incomplete');
  if (packet.messageId !== undefined && packet.messageId < 1) violation('the packet identifier is zero'); // [MQTT-2.2.1-3]
  // It gives a list for a property that is repeated.
  for (const [name, value] of Object.entries(('properties' in packet && packet.properties) || {})) {
    if (Array.isArray(value)) violation(`the property ${name} is given twice`);
  }
  return packet as Packet & { cmd: Name };
}

type Answer = Packet & {
  cmd: 'connack' | 'disconnect' | 'suback' | 'unsuback' | `pub${'ack' | 'rec' | 'rel' | 'comp'}`;
};

/** With the problem as its reason string, if the client wants that and has room for it [MQTT-3.1.2-29] [MQTT-3.4.2-2]. */
export function writeControl(packet: Answer, dialect: Dialect, problem?: string): Buffer {
  const options = { protocolVersion: dialect.version };
  if (problem && (dialect.wantsProblems || packet.cmd === 'connack' || packet.cmd === 'disconnect')) {
    const explained = generate({ ...packet, properties: { reasonString: allowedText(problem) } }, options);
    if (explained.length <= dialect.maxPacketBytes) return explained;
  }
  return generate(packet, options);
}

/** 3.1.1 §3.2.2.3. For any other reason it closes with no CONNACK. */
const RETURN_CODES: Partial<Record<Reason, number>> = {
  [Reason.unsupportedVersion]: 1,
  [Reason.clientIdInvalid]: 2,
  [Reason.unavailable]: 3,
  [Reason.busy]: 3,
  [Reason.quotaExceeded]: 3,
  [Reason.badLogin]: 4,
  [Reason.notAuthorized]: 5,
};

/** Reasons that DISCONNECT has and CONNACK has not (§3.2.2.2). */
const ONLY_ONCE_CONNECTED: readonly Reason[] = [Reason.shuttingDown, Reason.takenOver, Reason.administrativeAction];

/** What tells a client why its connection ends, if its version has a way to. */
export function writeFarewell(
  { reason, message }: Objection,
  dialect: Dialect,
  isConnected: boolean,
): Buffer | undefined {
  if (isConnected) {
    return dialect.version === 5
      ? writeControl({ cmd: 'disconnect', reasonCode: reason }, dialect, message)
      : undefined;
  }
  const reasonCode = ONLY_ONCE_CONNECTED.includes(reason) ? Reason.unavailable : reason;
  const returnCode = RETURN_CODES[reasonCode];
  if (dialect.version === 4 && !returnCode) return undefined;
  return writeControl({ cmd: 'connack', sessionPresent: false, reasonCode, returnCode }, dialect, message);
}
