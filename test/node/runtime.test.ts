import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('V8 knows every flag that a node sets, and a small buffer keeps little memory', async () => {
  const script = `
    import { tuneForLoading, tuneForTraffic } from '${new URL('../../dist/libs/runtime/index.js', import.meta.url)}';
    tuneForLoading();
    tuneForTraffic();
    const joined = Array.from({ length: 100 }, () => Buffer.concat([Buffer.alloc(600), Buffer.alloc(600)]));
    console.log(joined.at(-1).buffer.byteLength);`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script]);
  expect(stderr).toBe('');
  expect(Number(stdout)).toBeLessThan(9000);
});
