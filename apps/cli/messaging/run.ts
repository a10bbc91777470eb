import { type Client, type ClientOptions, connect, EmsError } from '../../../libs/client/index.js';
import { note } from '../as-text.js';
import { Exit } from '../exit-codes.js';
import { type LoginFlags, readPassword, readPemFiles } from '../login.js';

export interface ConnectionFlags extends LoginFlags {
  timeout: number;
}

const EXIT_BY_CODE = {
  invalid: Exit.mistake,
  closed: Exit.mistake,
  unreachable: Exit.unreachable,
  timeout: Exit.unreachable,
  refused: Exit.refused,
};

/** Gives the work a way to connect and a signal for Ctrl-C, and turns its end into an exit code. */
export async function run(
  flags: ConnectionFlags,
  work: (open: () => Promise<Client>, signal: AbortSignal) => Promise<number>,
): Promise<void> {
  const interrupt = new AbortController();
  const { signal } = interrupt;
  // Once only, so that a second Ctrl-C ends the process even if its output is blocked.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort(new Error('Interrupted.')));
  let client: Client | undefined;
  const open = async () => {
    client = await connect({ ...(await optionsOf(flags)), signal });
    return client;
  };
  try {
    process.exitCode = await work(open, signal);
  } catch (error) {
    note((error as Error).message);
    if (error instanceof EmsError) process.exitCode = EXIT_BY_CODE[error.code];
    else process.exitCode = signal.aborted ? Exit.incomplete : Exit.mistake;
  } finally {
    await client?.close();
    process.stdin.destroy();
  }
}

async function optionsOf(flags: ConnectionFlags): Promise<ClientOptions> {
  const { url, user, timeout } = flags;
  if (!url) throw new Error('Name your Edge with --url or SWIM_EMS_URL, such as amqps://eems.example:5671');
  const tls = await readPemFiles(flags);
  const password = await readPassword(flags);
  let wasLost = false;
  const onConnection: ClientOptions['onConnection'] = ({ url, isUp, error }) => {
    if (!isUp) note(`Lost ${url}: ${error?.message}. Reconnecting.`);
    else if (wasLost) note(`Connected to ${url}`);
    wasLost = !isUp;
  };
  return { url, name: user || undefined, password, tls, timeoutMs: 1000 * timeout, onConnection };
}
