/** Section descriptors (AMQP 1.0 part 3, §3.2), in the order in which they must come. */
export const Section = {
  header: 0x70,
  deliveryAnnotations: 0x71,
  messageAnnotations: 0x72,
  properties: 0x73,
  applicationProperties: 0x74,
  data: 0x75,
  sequence: 0x76,
  value: 0x77,
  footer: 0x78,
} as const;

export const SECTION_SYMBOLS: readonly string[] = [
  'amqp:header:list',
  'amqp:delivery-annotations:map',
  'amqp:message-annotations:map',
  'amqp:properties:list',
  'amqp:application-properties:map',
  'amqp:data:binary',
  'amqp:amqp-sequence:list',
  'amqp:amqp-value:*',
  'amqp:footer:map',
];

/** The fields of the properties section, in order (§3.2.4). */
export const PROPERTY_FIELDS = [
  'message-id',
  'user-id',
  'to',
  'subject',
  'reply-to',
  'correlation-id',
  'content-type',
  'content-encoding',
  'absolute-expiry-time',
  'creation-time',
  'group-id',
  'group-sequence',
  'reply-to-group-id',
] as const;
export type PropertyField = (typeof PROPERTY_FIELDS)[number];

/** The application properties that a node reads. */
export const Header = {
  source: 'APAC_SOURCE',
  recipients: 'APAC_RECIPIENT_LIST',
  stamps: 'APAC_TIMESTAMP',
  report: 'EMS_REPORT',
  gufi: 'GUFI',
} as const;

/** The application properties of a report. */
export const Report = { recipient: 'EMS_RECIPIENT', node: 'EMS_NODE', outcome: 'EMS_OUTCOME' } as const;

/** The delivery annotations that a node writes. It believes them from neighbours and from its own store only. */
export const Annotation = {
  destinations: 'x-opt-ems-destinations',
  topic: 'x-opt-ems-topic',
  turns: 'x-opt-ems-turns',
  packed: 'x-opt-ems-packed',
  damaged: 'x-opt-ems-damaged',
  version: 'x-opt-ems-version',
  replyTopic: 'x-opt-ems-reply-topic',
} as const;

/** The message annotations that a node reads. */
export const Note = {
  /** The publication is also its topic's retained value. With an empty body it deletes that. */
  retain: 'x-opt-retain',
  /** The quality of service with which it was published over MQTT. */
  mqttQos: 'x-opt-mqtt-qos',
} as const;
