import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { configFolder } from '../config/files.js';
import { copySource, INSTALLING, ROOT, run } from './package-source.js';

const { folder, write } = configFolder();

const CONSUMER = `
import { type Client, connect, EmsError } from 'swim-ems';

export async function file(ems: Client): Promise<string | undefined> {
  // @ts-expect-error Were the types missing, this would be no error.
  await ems.fileFlightPlan({ to: 7 });
  for await (const answer of await ems.fileFlightPlan({ to: ['WS_CAAS'], body: '<plan/>' })) return answer.recipient;
}
console.log(typeof connect, EmsError.name);
`;

async function tarball() {
  // The build is that of the other tests.
  const name = await run(ROOT, 'npm', 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder);
  return join(folder, name.trim());
}

async function gitUrl() {
  const source = await copySource(join(folder, 'source'));
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  await run(source, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.org', 'commit', '-qm', 'Source');
  return `git+file://${source}`;
}

test.each([
  ['npm pack', tarball],
  ['a git URL', gitUrl],
])('installed from %s, the demo passes and the client has its types', INSTALLING, async (_, origin) => {
  const project = dirname(write(`${origin.name}/package.json`, '{ "type": "module" }'));
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', await origin(), '@types/node@26');
  const demo = await run(project, 'node_modules/.bin/swim-ems', 'demo', '--once', '--free-ports');
  expect(demo).toContain('All scenarios held.');
  for (const path of ['config/schema/edge.json', 'deploy/monitoring/alerts.yaml', 'dist/apps/console/index.html']) {
    expect(existsSync(join(project, 'node_modules/swim-ems', path)), path).toBe(true);
  }

  write(`${origin.name}/consumer.ts`, CONSUMER);
  const options = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--types', 'node'];
  await run(project, join(ROOT, 'node_modules/.bin/tsc'), ...options, 'consumer.ts');
  expect(await run(project, process.execPath, 'consumer.js')).toBe('function EmsError\n');
});
