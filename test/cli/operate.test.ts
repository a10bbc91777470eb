import { once } from 'node:events';
import { createServer } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { createTestAuthority } from '../../dist/libs/security/index.js';
import { configFolder } from '../config/files.js';
import { oneEdge } from '../node/one-edge.js';
import { Operator, PASSWORD, runCommand } from '../operations/operator.js';

const { write } = configFolder();

test("an operator's login is read as a participant's is", async () => {
  const edge = oneEdge();
  new Operator(edge);
  await edge.start();
  const queues = (env) => runCommand(['queues', '--config', edge.configFile], env);
  const done = { code: 0, stderr: '' };
  expect(await queues({ SWIM_EMS_PASSWORD_FILE: write('secret', `\uFEFF${PASSWORD}\r\n`) })).toMatchObject(done);
  expect(await queues({ SWIM_EMS_PASSWORD_FILE: '', SWIM_EMS_USER: '', SWIM_EMS_PASSWORD: PASSWORD })).toMatchObject(
    done,
  );
  expect(await queues({ SWIM_EMS_PASSWORD_FILE: 'none.txt' })).toMatchObject({
    code: 1,
    stderr: 'Cannot read none.txt: there is no such file.\n',
  });
});

test('an admin address that the certificate does not name is refused, with the way out', async () => {
  const tls = await (await createTestAuthority()).issue('RJ_EEMS');
  const server = createServer(tls).listen(0, '127.0.0.2');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const url = `https://127.0.0.2:${server.address().port}`;
  const words = ['status', '--url', url, '--ca', write('own-ca.crt', tls.ca), '--user', 'RJ_OPS'];
  expect(await runCommand(words, { SWIM_EMS_PASSWORD: PASSWORD })).toMatchObject({
    code: 2,
    stderr: `cannot use ${url}: its certificate is for another host; use a name that it has, or --config\n`,
  });
});
