import { type Command, InvalidArgumentError } from 'commander';
import { MESSAGING_EXIT_HELP } from '../exit-codes.js';
import { collect, withVariable } from '../options.js';
import type { ReceiveFlags } from './receive.js';
import type { SendFlags } from './send.js';

export function addMessagingCommands(program: Command): void {
  const send = program
    .command('send')
    .description('send files, or standard input, to participants')
    .argument('[file...]', 'one message each; none or - is standard input')
    .requiredOption('--to <names>', 'the recipients, such as RJ_JCAB,WS_CAAS', collect)
    .option('--wait <seconds>', "wait this long for each recipient's reply or failure report", seconds)
    .option('--out <folder>', 'with --wait, write each reply to a file here');
  withConnection(withMessage(send)).action(async (files: string[], flags: SendFlags) =>
    (await import('./send.js')).send(undefined, files, flags),
  );

  const receive = program
    .command('receive')
    .description('write out the messages in your queue')
    .option('--reports', 'read your delivery reports instead');
  withConnection(withReading(receive)).action(async (flags: ReceiveFlags) =>
    (await import('./receive.js')).receive(undefined, flags),
  );

  const publish = program
    .command('publish')
    .description('publish files, or standard input, to a topic')
    .argument('<topic>')
    .argument('[file...]', 'one message each; none or - is standard input')
    .option('--to <names>', 'only to these subscribers', collect)
    .option('--retain', "keep it as the topic's current value");
  withConnection(withMessage(publish)).action(async (topic: string, files: string[], flags: SendFlags) =>
    (await import('./send.js')).send(topic, files, flags),
  );

  const subscribe = program
    .command('subscribe')
    .description('write out the publications on a topic pattern')
    .argument('<pattern>', '* matches one level and # any number')
    .option('--name <name>', 'names a subscription that is durable or shared')
    .option('--durable', 'the Edge keeps its messages while you are away')
    .option('--shared', 'each message goes to one of the readers that use this name')
    .option('--unsubscribe', 'delete the durable subscription, and read nothing');
  withConnection(withReading(subscribe)).action(async (pattern: string, flags: ReceiveFlags) =>
    (await import('./receive.js')).receive(pattern, flags),
  );
}

function withMessage(command: Command): Command {
  return command
    .option('--ff-ice <type>', 'an FF-ICE type, such as FILED_FLIGHT_PLAN: APAC headers, priority 8, one hour')
    .option('-H, --header <name=value>', 'an application property; may be repeated', collect)
    .option('--lines', 'each line is a message')
    .option('--id <id>', 'the message-id; the second message gets <id>-2, and so on (default: a random UUID)')
    .option('--correlation-id <id>', 'the id of the message that this one answers')
    .option('--subject <text>')
    .option('--content-type <type>')
    .option('--priority <0-9>', '9 is the most urgent', count)
    .option('--ttl <seconds>', 'how long it is worth delivering', seconds);
}

function withReading(command: Command): Command {
  return command
    .option('--selector <expression>', `only what matches, such as "DEP_AIRPORT = 'RJAA'"`)
    .option('--count <number>', 'stop after this many', count)
    .option('--wait <seconds>', 'stop when nothing has come for this long', seconds)
    .option('--out <folder>', 'write each body to a file here');
}

function withConnection(command: Command): Command {
  return command
    .option('--json', 'print one JSON object on each line')
    .optionsGroup('Connection:')
    .addOption(withVariable('--url <url>', 'your Edge, as amqps://host:port; for a pair, both, with a comma'))
    .addOption(withVariable('--ca <file>', "the authority that signed the Edge's certificate"))
    .addOption(withVariable('--cert <file>', 'your certificate'))
    .addOption(withVariable('--key <file>', 'its key'))
    .addOption(withVariable('--user <name>', 'your name, for a login by password'))
    .addOption(withVariable('--password-file <file>', 'holds your password; or set SWIM_EMS_PASSWORD'))
    .addOption(withVariable('--timeout <seconds>', 'how long to wait for an Edge').argParser(seconds).default(10))
    .addHelpText('after', MESSAGING_EXIT_HELP);
}

function count(text: string): number {
  if (!/^\s*\d{1,15}\s*$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

function seconds(text: string): number {
  const [, amount, unit = 's'] = /^\s*(\d{1,9}(?:\.\d+)?)\s*(ms|s|m|h)?\s*$/.exec(text.toLowerCase()) ?? [];
  if (!amount) throw new InvalidArgumentError('Give seconds, such as 10 or 0.5, or a time such as 5m or 1h.');
  return Number(amount) * { ms: 0.001, s: 1, m: 60, h: 3600 }[unit as 's'];
}
