import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:tls';
import { promisify } from 'node:util';
import rhea from 'rhea';
import { expect, onTestFinished, test } from 'vitest';
import { createTestAuthority, hashPassword } from '../../dist/libs/security/index.js';
import { connect } from '../../libs/client/index.js';
import { oneEdge } from '../node/one-edge.js';
import { range } from '../node/traffic.js';
import { until } from '../support/until.js';
import { clientOf, texts } from './rig.js';

/** Another vendor's broker, on rhea, for what our Edge never does. */
async function startBroker(options = {}) {
  const container = rhea.create_container();
  container.sasl_server_mechanisms.enable_plain(() => true);
  container.on('sender_open', ({ sender }) => sender.set_source({ address: sender.source.address }));
  container.on('disconnected', () => {});
  const server = container.listen({ host: '127.0.0.1', port: 0, ...options });
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  return { container, server, port, login: { url: `amqp://127.0.0.1:${port}`, name: 'RJ_JAL', password: 'any' } };
}

test('a password logs in; a wrong one, a stranger and an unknown authority are refused', async () => {
  const edge = oneEdge();
  edge.config.participants.RJ_JCAB.passwordHash = await hashPassword('pässword');
  await edge.start();
  const tls = { ca: edge.region.authority.ca };
  const login = { url: ` ${edge.url().toUpperCase()} `, tls, name: 'rj_jcab ', password: 'pässword' };
  expect((await clientOf(edge, 'RJ_JCAB', login)).name).toBe('RJ_JCAB');
  const refused = (text) => ({ code: 'refused', message: expect.stringContaining(text) });
  await expect(connect({ ...login, password: 'wrong' })).rejects.toMatchObject(refused('the login of RJ_JCAB'));
  await expect(clientOf(edge, 'RJ_ANA')).rejects.toMatchObject(refused('the login of RJ_ANA'));
  const { ca } = await createTestAuthority();
  await expect(connect({ ...login, tls: { ca } })).rejects.toMatchObject(refused('TLS with 127.0.0.1'));
});

test('a failure of TLS is put in words that say what to change', async () => {
  const authority = await createTestAuthority();
  const { ca } = authority;
  const problemAt = async (host, serverOptions, tls = { ca }) => {
    const server = createServer(serverOptions).listen(0, host);
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const url = `amqps://${host}:${server.address().port}`;
    const { code, message } = await connect({ url, tls, name: 'RJ_JAL', password: 'any' }).catch((error) => error);
    expect(code).toBe('refused');
    return message.replace(/^TLS with [\d.:]+ failed: /, '');
  };
  const edge = await authority.issue('RJ_EEMS', undefined, [], ['eems.example']);
  expect(await problemAt('127.0.0.2', edge)).toBe(
    'its certificate is for localhost, 127.0.0.1, eems.example; put one of those in the url',
  );
  expect(await problemAt('127.0.0.1', edge, {})).toBe(
    'its certificate is not from an authority that you trust; give that authority as the ca',
  );
  expect(await problemAt('127.0.0.1', { ...edge, requestCert: true })).toBe('tlsv13 alert certificate required');
});

test('sending goes on after a broker has ended the link with a message unsettled', async () => {
  const { container, login } = await startBroker({ autoaccept: false, tcp_no_delay: true });
  container.on('message', ({ message, delivery, receiver }) => {
    if (message.message_id === 'fatal') receiver.close({ condition: 'amqp:resource-limit-exceeded' });
    else delivery.accept();
  });
  const client = await connect(login);
  onTestFinished(() => client.close());
  const send = (id) => client.send({ to: 'RJ_JCAB', body: 'x', id });
  await expect(send('fatal')).rejects.toMatchObject({ code: 'refused', messageId: 'fatal' });
  // More than rhea's ring of 2,048 deliveries.
  const ids = range(2500).map(String);
  expect(await Promise.all(ids.map(send))).toEqual(ids);
});

test('mistaken options are refused before anything is dialled, and no password is repeated', async () => {
  const edge = oneEdge();
  const tls = await edge.region.credentials('RJ_JAL');
  const url = edge.url();
  const mistakes = [
    [{ url: '', tls }, 'Give the url'],
    [{ url: url.replace('amqps', 'https'), tls }, 'amqps://host:port'],
    [{ url: url.replace('//', '//RJ_JAL:secret@'), tls }, 'may not hold a name or a password'],
    [{ url }, 'Log in with'],
    [{ url, password: 'secret' }, 'needs your name'],
    [{ url, tls: { ...tls, key: 'RJ_JAL.key' } }, 'not the contents of a PEM file'],
    [{ url, tls: { ...tls, key: (await edge.region.credentials('RJ_JCAB')).key } }, 'cannot be used'],
    [{ url, tls, name: 'RJ_JCAB' }, 'that of "RJ_JAL"'],
  ];
  for (const [options, text] of mistakes) {
    const { code, message } = await connect(options).catch((error) => error);
    expect([code, message]).toEqual(['invalid', expect.stringContaining(text)]);
    expect(message).not.toContain('secret');
  }
  const unreachable = { code: 'unreachable', message: expect.stringContaining('ECONNREFUSED') };
  await expect(connect({ url, tls, timeoutMs: 1000 })).rejects.toMatchObject(unreachable);
});

test('it follows failover-server-list to a server that it was never given', async () => {
  const second = await startBroker();
  const entry = rhea.types.wrap_symbolic_map({ 'network-host': '127.0.0.1', port: second.port, scheme: 'amqp' });
  const first = await startBroker({ properties: { 'failover-server-list': rhea.types.wrap_list([entry]) } });
  first.container.on('receiver_open', ({ connection }) => {
    first.server.close();
    connection.socket.destroy();
  });
  const ids = [];
  second.container.on('message', ({ message }) => ids.push(message.message_id));
  const client = await connect(first.login);
  onTestFinished(() => client.close());
  expect([await client.send({ to: 'RJ_JCAB', body: 'x' })]).toEqual(ids);
});

test('an aborted transfer is not delivered, and a message that waits for credit can be withdrawn', async () => {
  const { container, login } = await startBroker({ credit_window: 0 });
  container.once('sendable', ({ sender, session }) => {
    const output = session.output.bind(session);
    session.output = (frame, payload) => {
      if (payload?.includes('abort me')) frame.aborted = true;
      output(frame, payload);
    };
    for (const body of ['abort me', 'whole']) sender.send({ body, message_id: body });
  });
  const [ids, links] = [[], []];
  container.on('receiver_open', ({ receiver }) => {
    links.push(receiver);
    receiver.add_credit(1);
  });
  container.on('message', ({ message }) => ids.push(message.message_id));
  const client = await connect(login);
  onTestFinished(() => client.close());
  expect(await texts(await client.receive(), 1)).toEqual(['whole']);

  const send = (id, patience) => client.send({ to: 'RJ_JCAB', body: 'x', id }, patience).catch((error) => error);
  const sends = [send('first'), send('withdrawn', { timeoutMs: 500 }), send('third')];
  const { code, messageId } = await sends[1];
  expect([code, messageId]).toEqual(['timeout', undefined]);
  (await until(() => links[0], 'the link')).add_credit(5);
  await Promise.all(sends);
  expect(ids).toEqual(['first', 'third']);
});

test("the package's entry loads no library of the server's, and a closed client leaves nothing running", async () => {
  const edge = await oneEdge().start();
  const options = JSON.stringify({ url: edge.url(), tls: await edge.region.credentials('RJ_JAL') });
  const script = `
    (await import('node:module')).registerHooks({
      resolve(name, context, next) {
        const isImport = context.conditions.includes('import');
        if (isImport && !/^(node:|[.]|file:|rhea$|swim-ems$)/.test(name)) throw new Error('it loads ' + name);
        return next(name, context);
      },
    });
    const client = await (await import('swim-ems')).connect(${options});
    await client.request({ to: 'RJ_JCAB', body: 'x' });
    await client.receive();
    await client.close();
    setImmediate(() => console.log(process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind))));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(stdout).toBe('[]\n');
});
