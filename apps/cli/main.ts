#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { tuneForLoading } from '../../libs/runtime/index.js';
import type { DemoOptions } from '../demo/index.js';
import { addInitCommand } from './init/index.js';
import { addMessagingCommands } from './messaging/index.js';
import type { MoveOptions } from './move-store.js';
import { addOperatorCommands } from './operate/index.js';

// The compiled file is dist/apps/cli/main.js.
const { version, description } = createRequire(import.meta.url)('../../../package.json') as Record<string, string>;

// Each command imports its own code, so that a node loads nothing that it does not run.
const program = new Command('swim-ems').description(description!).version(version!);

addInitCommand(program);

program
  .command('edge')
  .description('run an Edge EMS; SIGTERM stops it and SIGHUP reloads its config')
  .requiredOption('-c, --config <file>', 'the config file')
  .hook('preAction', tuneForLoading)
  .action(async ({ config }: { config: string }) => (await import('../edge-ems/index.js')).runEdge(config));

program
  .command('gateway')
  .description('run a Gateway EMS; SIGTERM stops it and SIGHUP reloads its config')
  .requiredOption('-c, --config <file>', 'the config file')
  .hook('preAction', tuneForLoading)
  .action(async ({ config }: { config: string }) => (await import('../gateway-ems/index.js')).runGateway(config));

program
  .command('check')
  .description('check config and registry files, each alone and against each other')
  .argument('<file...>')
  .action(async (files: string[]) => (await import('./check.js')).check(files));

program
  .command('flows')
  .description('print what can flow from where to where under a set of config files')
  .argument('<file...>')
  .option('--json', 'print JSON')
  .action(async (files: string[], options: { json?: boolean }) =>
    (await import('./flows/index.js')).flows(files, options),
  );

program
  .command('passwd')
  .description('read a password from standard input and print its passwordHash')
  .action(async () => (await import('./passwd.js')).passwd());

program
  .command('move-store')
  .description("move a stopped node's data between the embedded store and Redis")
  .requiredOption('-c, --config <file>', 'the config file, with its store key')
  .addOption(new Option('--to <store>', 'where the data goes').choices(['redis', 'embedded']).makeOptionMandatory())
  .option('--dir <folder>', 'the folder of the embedded store (default: dataDir)')
  .option('--keep', 'leave the source as it is, for a backup or a restore')
  .action(async (options: MoveOptions) => (await import('./move-store.js')).moveStore(options));

program
  .command('demo')
  .description('run an example region and its scenarios')
  .argument('[region]', 'apac (the ICAO paper), cabin (an aircraft and the ground) or testbed (MQTT modules)', 'apac')
  .option('--modules <count>', 'how many modules the testbed has (default: 2)')
  .option('--once', 'exit after the scenarios, with 0 if all held')
  .option('--payload <file>', 'send this file as the flight plan')
  .option('--dir <folder>', 'keep configs, certificates, data and logs here (default: a temporary folder)')
  .option('--free-ports', 'use any free ports in place of those in the example configs')
  .option('--redis <url>', 'run each Gateway as an active-standby pair on this Redis')
  .action(async (region: string, options: DemoOptions) => (await import('../demo/index.js')).runDemo(options, region));

addMessagingCommands(program);
addOperatorCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  // These classes mean a fault in the program, where the stack helps. Any other error is worded for the user.
  const isFault =
    !(error instanceof Error) || [TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind);
  console.error(isFault ? error : error.message);
  process.exit(1);
}
