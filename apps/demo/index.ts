import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { hashPassword } from '../../libs/security/index.js';
import { quote } from '../../libs/swim/index.js';
import { claimFolder, withOperatorPassword } from './folder.js';
import { withPorts } from './ports.js';
import { type Example, Region } from './region.js';

export interface DemoOptions {
  once?: boolean;
  payload?: string;
  modules?: string;
  dir?: string;
  freePorts?: boolean;
  redis?: string;
}

export async function runDemo(options: DemoOptions, name = 'apac'): Promise<void> {
  const example = await exampleNamed(name.trim().toLowerCase(), options);
  const files = await withPorts(example.files, options.freePorts === true);
  const password = randomBytes(9).toString('hex');
  if (!options.once) {
    const hash = await hashPassword(password);
    for (const [file, text] of files) files.set(file, withOperatorPassword(text, hash));
  }
  const folder = await claimFolder(options.dir);
  const interrupted = new Promise<false>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(false));
  });
  const region = await Region.launch(folder, { ...example, files }, options.redis);
  const nodeEnded = new Promise<string>((resolve) => {
    for (const node of region.nodes) void node.ended.then((how) => node.wasKilled || resolve(how));
  });
  try {
    const allHeld = await Promise.race([
      runScenarios(region, example).then(() => true),
      nodeEnded.then((how) => Promise.reject(new Error(how))),
      interrupted,
    ]);
    if (!allHeld) process.exitCode = 130;
    else if (!options.once) await stayUp(region, example, password, interrupted);
  } catch (error) {
    console.error(`The configs and the nodes' logs are kept in ${folder}`);
    throw error;
  } finally {
    await region.stop();
  }
  if (options.dir === undefined) await rm(folder, { recursive: true });
}

async function exampleNamed(name: string, { payload, modules }: DemoOptions): Promise<Example> {
  if (payload !== undefined && name !== 'apac') throw new Error('--payload is for "demo apac".');
  if (modules !== undefined && name !== 'testbed') throw new Error('--modules is for "demo testbed".');
  if (name === 'apac') return (await import('./apac/example.js')).apac(payload);
  if (name === 'cabin') return (await import('./cabin/demonstrator.js')).demonstrator();
  if (name === 'testbed') return (await import('./cabin/testbed.js')).testbed(modules);
  throw new Error(`There is no example region ${quote(name)}. Choose apac, cabin or testbed.`);
}

async function runScenarios(region: Region, example: Example): Promise<void> {
  console.log(`Starting ${region.nodes.length} nodes with mutual TLS, in ${region.folder}\n${example.picture}\n`);
  for (const { settings, pid } of region.nodes) {
    console.log(`   ${settings.id}  ${settings.listen.join(' ')}  ${settings.admin}metrics  pid ${pid}`);
  }
  await region.untilLinked();
  console.log('\nAll links are up.');
  await example.run(region);
  console.log('\nAll scenarios held.');
}

/** From here on a node that ends is only reported, since the user may be trying just that. */
async function stayUp(region: Region, example: Example, password: string, interrupted: Promise<unknown>) {
  let isUp = true;
  const report = (news: string) => isUp && console.log(news);
  for (const { ended } of region.nodes) void ended.then(report);
  const consoles = region.nodes.flatMap(({ settings: { id, admin, operators } }) =>
    admin ? `   ${admin}  ${id}, as ${[...operators.keys()].join(' or ')}` : [],
  );
  console.log(`
The region stays up until Ctrl-C. Open a node's web console in a browser, with the password ${password}

${consoles.join('\n')}

${await example.serve(region, report)}`);
  await interrupted;
  isUp = false;
}
