import rhea from 'rhea';
import { originalBody } from '../../dist/libs/body/index.js';
import { Writer } from '../../dist/libs/encoding/index.js';
import * as message from '../../dist/libs/message/index.js';
import { addStamp, parseRecipients, pathOf, Refusal, senderStamps } from '../../dist/libs/swim/index.js';
import { mutate, reshape } from './mutation.mjs';

export const TOPIC = 'apac.rj.jal.met.metar.v1.report';
const HEADERS = {
  APAC_SOURCE: 'RJ_JAL',
  APAC_RECIPIENT_LIST: 'RJ_JAL, ws_caas',
  APAC_TIMESTAMP: 'RJ_JAL_OUT: 17',
  GUFI: 'a',
};
const HOP = { 'x-opt-ems-destinations': 'RJ_JAL.OUT', 'x-opt-ems-turns': [1], 'x-opt-ems-packed': [4096, 1] };

export const MESSAGES = [
  { body: 'text' },
  { to: 'RJ_JAL.OUT', message_id: Buffer.alloc(16, 1), correlation_id: 7, ttl: 50, body: { a: [1, 2] } },
  { durable: true, priority: 8, delivery_count: 1, message_id: 'id', application_properties: HEADERS, body: 'plan' },
  { to: '/exchange/amq.topic', subject: TOPIC, absolute_expiry_time: new Date(2e12), footer: { sum: 1 }, body: 'x' },
  { to: TOPIC, message_annotations: { 'x-opt-retain': true, 'x-opt-mqtt-qos': 1 }, body: 'value' },
  { delivery_annotations: HOP, body: rhea.message.data_sections([Buffer.from('a'), Buffer.from('b')]) },
  {
    application_properties: { apac_recipient_list: ['RJ_JAL'], EMS_REPORT: 'all', level: 1.5, urgent: true },
    body: null,
  },
].map(rhea.message.encode);

/** What the reader takes, every later step must take, and what is written of it must read back with the same body. */
export function messages(random, count) {
  const writer = new Writer();
  return () => {
    const seed = random.pick(MESSAGES);
    const bytes = random.pick([reshape, reshape, mutate])(random, seed);
    let envelope;
    try {
      envelope = message.readEnvelope(bytes, random.pick(['participant', 'node']));
      if (envelope.recipientList !== undefined) parseRecipients(envelope.recipientList);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return count('refused');
    }
    if (envelope.idKey === undefined) envelope.addId('made');
    for (const name of ['subject', 'JMSTimestamp', 'level', 'x-opt-retain', 'amqp-bytes:message-id'])
      message.fieldOf(envelope, name);
    for (const read of [message.entriesOf, message.typedIdOf, originalBody]) read(envelope);
    message.idOf(envelope, 'correlation-id');
    message.contentOf(envelope.body);
    pathOf(envelope.stamps);
    const stamps = addStamp(senderStamps(envelope.stamps, 'RJ_JAL'), 'RJ_EEMS', 'IN', 1);
    const notes = random.pick([undefined, { 'x-opt-dead-letter-reason': 'expired' }]);
    const head = message.writeHead(writer, envelope, {
      firstAcquirer: true,
      deliveryCount: 0,
      turns: [],
      stamps,
      notes,
    });
    const again = message.readEnvelope(Buffer.concat([head, envelope.body]), 'node');
    if (!again.body.equals(envelope.body) || again.source !== envelope.source || again.idKey !== envelope.idKey) {
      throw new Error(`it does not read back as it was: ${bytes.toString('hex')}`);
    }
    count('taken');
  };
}
