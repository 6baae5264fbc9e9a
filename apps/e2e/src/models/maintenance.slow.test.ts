import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createMaintenanceJobs } from '@tickwright/client';
import { expect, it } from 'vitest';
import { API_ADMIN_KEY, startPlatform } from '../support/api.ts';
import { RUNTIME, configWith, createWorld, spawnWorker } from '../support/index.ts';

it('keeps one system-owned task per workspace and tool, past any quota', async () => {
  const { engine, startWorker, makeDue, settled, cron } = createWorld({ taskQuota: 1 });
  await startWorker(configWith({ dream: { run: (input) => input }, sweep: { run: () => null } }));
  const jobs = createMaintenanceJobs(engine, { runtime: RUNTIME, tool: 'dream', params: { depth: 2 } });
  const sweeps = createMaintenanceJobs(engine, { runtime: RUNTIME, tool: 'sweep' });

  const ids = ['a:b', 'a-b', '__proto__', '작업'];
  await Promise.all([...ids, ...ids].map((id) => jobs.register(id, '0 0 29 2 *')));
  expect((await engine.tasks.list()).items.map(({ owner }) => owner)).toEqual(ids.map(() => 'system:system'));
  expect(await sweeps.isRegistered('작업')).toBe(false);

  const moved = await jobs.register('작업', cron);
  expect(moved.change).toBe('updated');
  await makeDue(moved);
  expect((await settled(moved))[0].steps[0].output).toEqual({ depth: 2, workspaceId: '작업' });

  expect([await jobs.unregister('a:b'), await jobs.unregister('a:b')]).toEqual([true, false]);
  expect([await jobs.isRegistered('a:b'), await jobs.isRegistered('a-b')]).toEqual([false, true]);

  await expect(jobs.register('ws', '@daily')).rejects.toThrow(/^cron: /);
  for (const id of ['', 'w'.repeat(200), '${{ task.owner }}', undefined]) {
    await expect(jobs.register(id, cron)).rejects.toThrow(/^workspaceId: /);
  }
  expect((await engine.tasks.list()).items).toHaveLength(3);
});

it('runs the example', async () => {
  const folder = new URL('../../../../examples/maintenance/', import.meta.url);
  const { url, settings } = await startPlatform();
  await spawnWorker({ config: new URL('tickwright.config.js', folder), prefix: settings.prefix });
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [fileURLToPath(new URL('workspaces.js', folder))],
    {
      env: { TICKWRIGHT_URL: url, TICKWRIGHT_KEY: API_ADMIN_KEY },
    },
  );
  expect(stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/^acme: created, next run at .*T18:00/),
    'acme: SUCCESS {"kept":2,"merged":1}',
    expect.stringMatching(/^globex: created/),
    'globex: SUCCESS {"kept":1,"merged":0}',
    'globex was deleted; registered: false',
  ]);
});
