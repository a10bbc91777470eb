import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { hashPassword } from '../../dist/libs/security/index.js';
import { range } from '../node/traffic.js';
import { startRedis } from '../store/redis-servers.js';
import { Region, until, useRegion } from '../support/region.js';

const PASSWORD = 'tōkyō: 東京';
const GUFI = '7f3c2a9e-41d6-4b8a-9c55-0e2d6b1f8a34';
const HOSTILE = `"'><img src=x onerror=alert(1)></td><script>alert(2)</script>&amp;#?%`;

const operators = { RJ_OPS: { passwordHash: await hashPassword(PASSWORD) } };
const region = new Region({ schemes: ['amqps', 'https'] });
const { rj, rjGems, ws, cable } = region.figure1();
let browser;
let airline;

beforeAll(async () => {
  const backend = createServer((_request, response) => response.end()).listen(region.port(), '127.0.0.1');
  region.onClose(() => backend.close());
  await until(() => backend.listening, 'the backend listens');
  const service = (...ports) => ({
    backends: ports.map((port) => `http://127.0.0.1:${port}/`),
    healthCheck: { path: '/health' },
  });
  rj.config.services = {
    '/apac/jp/jcab/filing/v1': service(backend.address().port),
    '/apac/jp/jcab/trial/v1': service(backend.address().port, region.port()),
  };
  rj.config.operators = rjGems.config.operators = operators;
  await region.start();
  await region.linked();
  airline = await rj.connect('RJ_JAL');
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}, 120_000);
afterAll(() => Promise.all([browser?.close(), region.close()]));

/** Fails the test on a script error, a breach of the content policy, a dialog, or a request to anywhere else. */
async function open(node, address = '', options = {}) {
  const context = await browser.newContext({ timezoneId: 'Asia/Tokyo', ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(node.config.admin) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${node.config.admin}/${address}`);
  return page;
}

async function type(page, text) {
  await page.keyboard.insertText(text);
  await page.keyboard.press('Enter');
}

async function signIn(node, address = '', options = {}) {
  const page = await open(node, address, options);
  await page.getByLabel('Operator').fill(' rj_ops ');
  await page.keyboard.press('Tab');
  await type(page, PASSWORD);
  await page.getByRole('heading', { name: node.id }).waitFor();
  return page;
}

const shows = (locator, pattern) =>
  expect
    .poll(async () => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' '), { timeout: 30_000 })
    .toMatch(pattern);
const panel = (page, name) => page.getByRole('region', { name, exact: true });
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
const nextAnswer = (page, path) => page.waitForResponse((response) => response.url().includes(`/api/v1/${path}`));

async function tabTo(page, label) {
  for (const _ of range(40)) {
    if ((await focused(page)) === label) return;
    await page.keyboard.press('Tab');
  }
  throw new Error(`Tab does not reach ${label}`);
}

test('a wrong password is refused, and the right one is stored nowhere', async () => {
  const page = await open(rj);
  await page.getByLabel('Operator').fill('RJ_OPS');
  await page.keyboard.press('Tab');
  await type(page, 'guess');
  await shows(page.getByRole('alert'), /the name or the password is wrong/);
  await type(page, PASSWORD);
  await shows(page.locator('#identity'), /RJ_EEMS Edge EMS · RJ_OPS/);
  expect(await page.evaluate(() => [localStorage.length, sessionStorage.length, document.cookie])).toEqual([0, 0, '']);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Password').waitFor();
});

test('a client certificate needs no sign-in', async () => {
  const own = useRegion();
  const edge = own.edge('RJ_EEMS', [], { operators: { RJ_OPS: {} } });
  edge.config.admin = edge.config.admin.replace('http:', 'https:');
  await own.start();
  const { cert, key } = await own.credentials('RJ_OPS');
  const clientCertificates = [{ origin: edge.config.admin, cert: Buffer.from(cert), key: Buffer.from(key) }];
  const page = await open(edge, '', { clientCertificates, ignoreHTTPSErrors: true });
  await shows(page.locator('#identity'), /RJ_OPS/);
  await shows(panel(page, 'Alerts'), /No alerts/);
});

test('a standby says that it is one, until it takes over', async () => {
  const own = useRegion();
  const store = { redis: (await startRedis(own)).url, group: 'RJ' };
  const [first, second] = range(2).map(() => own.edge('RJ_EEMS', [], { operators, store }));
  await first.start();
  await second.launch();
  await second.waitForLog('standing by');
  const page = await signIn(second);
  await shows(page.getByRole('alert'), /This is the standby of RJ_EEMS/);
  await first.stop();
  await page.getByRole('link', { name: 'RJ_EEMS: Edge · this node' }).waitFor();
  expect(await page.locator('#banner').textContent()).toBe('');
});

test('a trace shows where each copy is, follows it, and can be linked to', async () => {
  (await (await ws.connect('WS_CAAS')).receiver()).onDelivery = (delivery) => delivery.accept();
  const sentAt = Date.now();
  await airline.submit('WS_CAAS,RJ_JCAB', { message_id: 'plan-1', body: 'plan', application_properties: { GUFI } });
  const page = await signIn(rj);
  await type(page, ` ${GUFI} `);
  const now = page.getByRole('list', { name: 'Where it is now' });
  await shows(now, /WS_CAAS.OUT ✓ Delivered at WS_EEMS/);
  await shows(now, /RJ_JCAB.OUT ▲ Waiting at RJ_EEMS no consumer/);
  await shows(page.locator('.timeline strong'), /^RJ_EEMS RJ_GEMS WS_GEMS WS_EEMS$/);
  const shownAt = Date.parse(/First seen\s+(.+ UTC)/.exec(await page.locator('.facts').innerText())[1]);
  expect([shownAt > sentAt - 1000, shownAt <= Date.now()]).toEqual([true, true]);

  const linked = await signIn(rjGems, new URL(page.url()).hash);
  await (await (await rj.connect('RJ_JCAB')).receiver()).take();
  for (const each of [page, linked]) await shows(each.locator('.recipients'), /RJ_JCAB.OUT ✓ Delivered at RJ_EEMS/);

  await tabTo(page, 'Queues');
  await page.keyboard.press('/');
  await type(page, 'never-sent');
  await shows(panel(page, 'Trace'), /No node that answered has a record of never-sent/);
});

test('queues, services and certificates are listed, and a refresh leaves typing alone', async () => {
  for (const body of range(3)) await airline.submit('RJ_JAL', { body });
  const page = await signIn(rj);
  await shows(panel(page, 'Certificates'), /CN=RJ_EEMS This node’s certificate \d{4}-\d\d-\d\d ✓ 29 days/);
  await page.getByRole('link', { name: 'All services' }).click();
  await shows(panel(page, 'Services'), /trial\/v1 ▲ degraded RJ_EEMS ✓ healthy \S+ ✕ failing .*filing\/v1 ✓ up/);
  await page.getByRole('link', { name: 'Queues' }).click();
  await page.getByLabel('Name').fill('jal');
  for (const _ of range(2)) await nextAnswer(page, 'queues');
  await type(page, '.out');
  await shows(page.locator('tbody'), /^RJ_JAL.OUT participant 3 \d+ m?s 0 0 \d+ B$/);
});

test('hostile headers stay text', async () => {
  const id = `${HOSTILE}\u202egpj.exe`;
  await airline.submit('RJ_HOSTILE', { message_id: id, body: '', application_properties: { GUFI: HOSTILE } });
  const page = await signIn(rjGems, '#/dead-letters?recipient=RJ_HOSTILE');
  const visible = `${HOSTILE}\\u202egpj.exe`;
  const injected = page.locator('main :is(img, script), dialog :is(img, script)');
  await shows(page.locator('tbody'), `${visible} GUFI ${HOSTILE}`);
  await page.getByRole('button', { name: /^Purge "/ }).click();
  await shows(page.getByRole('dialog'), visible);
  expect(await injected.count()).toBe(0);
  await page.keyboard.press('Escape');
  await page.getByRole('link', { name: visible }).click();
  await shows(page.locator('.recipients'), /RJ_HOSTILE.OUT ✕ Dead letter at RJ_GEMS unknown-recipient/);
  expect(await page.locator('h3').innerText()).toBe(visible);
  expect(await injected.count()).toBe(0);
  await page.goto(`${rjGems.config.admin}/#/dead-letters?reason=${encodeURIComponent(HOSTILE)}`);
  await shows(page.locator('.problem'), /"reason": /);
  expect([await page.getByLabel('Reason').inputValue(), await injected.count()]).toEqual([HOSTILE, 0]);
});

test('dead letters are replayed and purged by keyboard, and a purge takes only those that were shown', async () => {
  for (const index of range(3)) await airline.submit('RJ_NEW', { message_id: `new-${index}`, body: index });
  const page = await signIn(rjGems, '#/dead-letters?recipient=rj_new');
  const ids = page.locator('tbody a');
  await shows(ids, /^new-0 new-1 new-2$/);
  rj.config.participants.RJ_NEW = {};
  await rj.reload();
  const receiver = await (await rj.connect('RJ_NEW')).receiver();
  await until(async () => {
    const headers = {
      'x-requested-with': 'test',
      authorization: `Basic ${Buffer.from(`RJ_OPS:${PASSWORD}`).toString('base64')}`,
    };
    const answer = await fetch(`${rjGems.config.admin}/api/v1/routes/dry-run?to=RJ_NEW`, { headers });
    return (await answer.json()).destinations[0].step.action === 'forward';
  }, 'RJ_GEMS learns of RJ_NEW');

  await tabTo(page, 'Replay new-1 for RJ_NEW');
  for (const _ of range(2)) await nextAnswer(page, 'dead-letters');
  await page.keyboard.press('Enter');
  expect(await receiver.bodies(1)).toEqual([1]);
  await shows(page.getByRole('status'), /Replayed 1 dead letter\./);
  await shows(ids, /^new-0 new-2$/);
  expect(await focused(page)).toBe('Dead letters');

  await page.getByLabel('Recipient').fill('');
  await page.keyboard.press('Enter');
  await shows(ids, /new-0 new-2$/);
  await tabTo(page, 'Purge those listed…');
  await page.keyboard.press('Enter');
  expect(await focused(page)).toBe('Cancel');
  await page.keyboard.press('Enter');
  await expect.poll(() => focused(page)).toBe('Purge those listed…');
  await page.keyboard.press('Enter');
  await airline.submit('RJ_LATE', { message_id: 'late', body: '' });
  await shows(ids, /new-0 new-2 late$/);
  await tabTo(page, 'Purge');
  await page.keyboard.press('Enter');
  await shows(ids, /^late$/);
});

test('many dead letters are paged, and all that match are replayed', async () => {
  await Promise.all(range(51).map((index) => airline.submit('RJ_MANY', { message_id: `many-${index}`, body: '' })));
  const page = await signIn(rjGems, '#/dead-letters?recipient=RJ_MANY&reason=Unknown+recipient');
  await page.getByRole('link', { name: 'Next page' }).click();
  await shows(page.locator('tbody a'), /^many-50$/);
  await page.getByRole('button', { name: 'Replay all that match…' }).click();
  // Cancelled and asked again before the browser has announced the close.
  await page.evaluate(() => {
    const buttons = () => [...document.querySelectorAll('button')];
    for (const text of ['Cancel', 'Replay all that match…'])
      buttons()
        .find((each) => each.textContent === text)
        .click();
  });
  await page.getByRole('dialog').getByRole('button', { name: 'Replay' }).click();
  await shows(page.getByRole('status'), /Replayed 51 dead letters/);
});

test('the theme follows the system until it is switched', async () => {
  const page = await signIn(rj, '', { colorScheme: 'dark' });
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await ground()).toBe('rgb(10, 16, 25)');
  await page.getByRole('button', { name: 'Light / dark' }).click();
  await page.reload();
  expect(await ground()).toBe('rgb(238, 241, 245)');
});

test('the map shows traffic and a cut link, and nothing on it moves', async () => {
  const page = await signIn(rj, '#/region');
  const links = panel(page, 'Links');
  const places = () => page.locator('.box rect').evaluateAll((boxes) => boxes.map((box) => box.outerHTML));
  const traffic = setInterval(() => airline.submit('WS_CAAS', { body: 'plan' }), 100);
  onTestFinished(() => clearInterval(traffic));
  await shows(links, /RJ_GEMS WS_GEMS peers ✓ up [1-9][\d.]* 0 /);
  const before = await places();
  expect(before).toHaveLength(4);
  await tabTo(page, 'WS_EEMS: Edge');

  cable.cut();
  onTestFinished(() => cable.mend());
  await shows(links, /RJ_GEMS WS_GEMS peers ✕ down .* WS_EEMS WS_GEMS uplink ▲ unknown/);
  expect(await page.locator('.label.down').textContent()).toMatch(/^✕/);
  expect([await places(), await focused(page)]).toEqual([before, 'WS_EEMS: no answer']);
  await page.getByRole('link', { name: /\d alerts/ }).click();
  await shows(panel(page, 'Alerts'), /Links down in the region: RJ_GEMS–WS_GEMS.*No answer from WS_EEMS, WS_GEMS/);
});

test('a node that hangs is shown as unreachable until it is back, and a withdrawn login ends the session', async () => {
  const page = await signIn(rj);
  await shows(panel(page, 'Deepest queues'), /DLQ|RJ_JAL/);
  rj.signal('SIGSTOP');
  await shows(page.getByRole('alert'), /RJ_EEMS is unreachable\. What you see is from .* UTC/);
  await shows(panel(page, 'Deepest queues'), /Stale since/);
  rj.signal('SIGCONT');
  await shows(page.locator('#condition'), /✓ Live/);

  rj.config.operators = {};
  await rj.reload();
  await page.getByLabel('Password').waitFor();
  expect(await page.locator('main').textContent()).toBe('');
});
