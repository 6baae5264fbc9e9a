import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findFreePort } from '@tickwright/local-redis';
import { expect, test } from 'vitest';
import { ADMIN_KEY, sharedRedisUrl, spawnApi, spawnCli, tempFolder, uniquePrefix } from '../support/index.ts';
import { blockOf, pathOf } from '../support/manual.ts';
import { SECRET, onEvent, withHook } from './rig.ts';

const run = promisify(execFile);

test("the manual's curl line wakes a hook, under either secret of a rotation", async () => {
  const world = await withHook();
  const [file, previous] = [join(await tempFolder(), 'secret'), 'the-secret-before-this-one'];
  writeFileSync(file, `\uFEFF${SECRET}\r\n`);
  const env = { TICKWRIGHT_WEBHOOK_SECRET_FILE: file, TICKWRIGHT_PREVIOUS_WEBHOOK_SECRET: previous };
  const { url } = await spawnApi({ ...world.process, env });
  await world.schedule(onEvent('deploy-42', 'deploy.reviewed'));

  async function curlWith(secret: string) {
    const env = { PATH: process.env.PATH, TICKWRIGHT_URL: url, TICKWRIGHT_WEBHOOK_SECRET: secret };
    return JSON.parse((await run('sh', ['-c', blockOf('docs/rewakes.md', 'sh')], { env })).stdout);
  }
  expect(await curlWith('some-other-secret-text')).toMatchObject({ status: 401 });
  expect(await curlWith(SECRET)).toEqual({ matched: 1, idempotentReplay: false });
  expect(await curlWith(previous)).toEqual({ matched: 1, idempotentReplay: true });
  expect((await world.called()).rewake!.payload).toEqual({ approved: true });
});

test('the deploy-approval example prints what its page says', async () => {
  const example = 'examples/deploy-approval';
  const shared = { TICKWRIGHT_WEBHOOK_SECRET: SECRET };
  const dev = spawnCli(['dev', '--config', pathOf(`${example}/tickwright.config.ts`)], {
    cwd: await tempFolder(),
    env: {
      ...shared,
      PORT: '0',
      REDIS_URL: sharedRedisUrl(),
      TICKWRIGHT_PREFIX: uniquePrefix(),
      TICKWRIGHT_ADMIN_KEY: ADMIN_KEY,
    },
  });
  const { msg } = await dev.waitForLog((line) => line.msg?.startsWith('  API '));

  const env = {
    ...shared,
    TICKWRIGHT_URL: msg!.split(' ').at(-1),
    TICKWRIGHT_KEY: ADMIN_KEY,
    APPROVAL_PORT: String(await findFreePort()),
  };
  const host = [pathOf('node_modules/.bin/jiti'), pathOf(`${example}/host.ts`)];
  const { stdout } = await run(process.execPath, host, { env, timeout: 50_000 });
  const lines = stdout.split('\n').filter((line) => /^(host|approval service):/.test(line));
  // On a slow machine the approval can come before the denial is printed.
  expect(lines.toSorted()).toEqual(blockOf(`${example}/README.md`, 'text').trim().split('\n').sort());
  expect(lines.at(-1)).toBe('host: deployed billing 1.4.2');
});
