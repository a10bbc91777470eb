import type { Command } from 'commander';
import { OPERATOR_EXIT_HELP } from '../exit-codes.js';
import { withVariable } from '../options.js';
import type * as Commands from './commands.js';

/** Only the options are declared here. Their code is loaded by the command that runs. */
export function addOperatorCommands(program: Command): void {
  const add = (parent: Command, name: keyof typeof Commands, description: string, isDefault = false) =>
    parent
      .command(name, { isDefault })
      .description(description)
      .option('--json', "print the API's answer")
      .optionsGroup('Connection:')
      .option('-c, --config <file>', "a node's config, to find its admin address and its CA")
      .option('--url <url>', 'the admin address')
      .addOption(withVariable('--ca <file>', "the CA of the node's certificate"))
      .addOption(withVariable('--cert <file>', "an operator's certificate"))
      .addOption(withVariable('--key <file>', 'its key'))
      .addOption(withVariable('--user <name>', 'an operator, for a login by password'))
      .addOption(withVariable('--password-file <file>', 'holds the password; or set SWIM_EMS_PASSWORD'))
      .optionsGroup('Options:')
      .addHelpText('after', OPERATOR_EXIT_HELP)
      .action(async function (this: Command) {
        const [{ operate }, commands] = await Promise.all([import('./operate.js'), import('./commands.js')]);
        await operate(commands[name], this.opts(), this.args);
      });
  const filtered = (command: Command) =>
    command
      .option('--reason <reason>', 'only those with this reason, such as expired')
      .option('--recipient <name>', 'only those for this recipient');

  add(program, 'status', "show a node's state, links, certificates and alerts");
  add(program, 'trace', "show a message's journey through the region").argument('<id>', 'a message-id or a GUFI');
  add(program, 'routes', 'show links, interest domains and known Edges, or where a message would go')
    .option('--to <recipients...>', 'a dry run for these recipients')
    .option('--topic <topic>', 'a dry run for this topic')
    .option('--source <name>', 'the sender in the dry run (default: the operator)');
  add(program, 'queues', 'list queues, the deepest first')
    .argument('[name]', 'any part of a name')
    .option('--limit <count>', 'how many to list (default: 100)');

  const deadLetters = program.command('dead-letters').description('list, replay or purge dead letters');
  filtered(add(deadLetters, 'list', 'list dead letters, oldest first', true))
    .option('--after <id>', 'start after this one')
    .option('--limit <count>', 'how many to list (default: 100)');
  const actions = { replay: 'send dead letters on their way again', purge: 'delete dead letters for good' };
  for (const action of ['replay', 'purge'] as const) {
    filtered(add(deadLetters, action, actions[action]))
      .argument('[id...]', 'ids from the list')
      .option('--all', 'every dead letter');
  }
}
