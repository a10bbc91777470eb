import { Argument, type Command, Option } from 'commander';
import type { Role } from '../../../libs/config/index.js';
import { collect } from '../options.js';
import type { InitFlags } from './node-file.js';

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('write the config of a new node, with a key and a signing request; it overwrites nothing')
    .addArgument(new Argument('<role>').choices(['edge', 'gateway']))
    .argument('<id>', "the node's name, such as RJ_EEMS")
    .option('--dir <folder>', 'where the files go (default: named after the id, such as rj-eems)')
    .option('--data-dir <folder>', 'where the store goes (default: data, beside the config)')
    .option('--host <names>', 'the names by which others reach it (default: it listens on loopback only)', collect)
    .option('--listen <urls>', 'its listeners (default: amqps:// on port 5671 and https:// on 8443)', collect)
    .option('--admin <url>', 'where the console and the metrics are served', 'https://127.0.0.1:9090')
    .option('--participant <names>', 'who may send and receive at this Edge', collect)
    .option('--operator <names>', 'who may operate it (default: its prefix and _OPS)', collect)
    .option('--uplink <id=urls>', 'such as RJ_GEMS=amqps://gems.example:5671,https://gems.example:8443', collect)
    .option('--edge <id[=urls]>', 'a node that may use this one as its uplink', collect)
    .option('--peer <id[=urls]>', 'a node of the same role; it is dialled if it has an amqps:// url', collect)
    .option('--test-ca', 'sign the certificates of the node, its participants and its operators with a throwaway CA')
    .addOption(new Option('--pki <folder>', 'copy ID.crt, ID.key and ca.crt from this folder').conflicts('testCa'))
    .action(async (role: Role, id: string, flags: InitFlags) => (await import('./init.js')).init(role, id, flags));
}
