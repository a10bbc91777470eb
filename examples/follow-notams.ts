import { ems } from './login.ts';

process.once('SIGINT', () => ems.close());

const notams = await ems.subscribe('apac.*.*.aeronautical.#', { name: 'notams', durable: true });
console.log('Subscribed');
for await (const notam of notams) console.log(`${notam.topic}: ${notam.body}`);
