import { mkdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type HookContext, createHookRunner } from '@tickwright/runtime';
import { expect, test } from 'vitest';
import { RUNTIME, createWorld, eventually, tempFolder } from '../support/index.ts';
import { fileOf, startHooks, writeHooksFile } from './support.ts';

const asyncRewake = { trigger: { delay: '1h' }, reason: 'later' };
const denying = (...ids: string[]) =>
  fileOf('preTool', ...ids.map((id) => ({ id, type: 'deny', reason: id, asyncRewake })));
const call = { toolName: 'deploy' };

test('a write, a rename over the file and a swapped link are all seen; a bad or missing file keeps the old hooks', async () => {
  const folder = await tempFolder();
  const at = (name: string) => join(folder, name);
  const link = async (version: string) => {
    await mkdir(at(version));
    await writeFile(at(`${version}/hooks.json`), denying(version));
    await symlink(version, at('next'));
    await rename(at('next'), at('data'));
  };
  await link('v1');
  const hooksFile = at('hooks.json');
  await symlink('data/hooks.json', hooksFile);
  const { runner, logs } = await startHooks({ hooksFile });
  const feedback = async () => (await runner.run('preTool', call)).feedback;
  const becomes = (expected: string) => eventually(async () => (await feedback()) === expected);

  await link('v2');
  await becomes('v2');
  await writeFile(at('swap'), `\uFEFF${denying('v3')}\r\n`);
  await rename(at('swap'), hooksFile);
  await becomes('v3');
  for (const [spoil, error] of [
    [() => writeFile(hooksFile, '{"hooks": '), 'is not JSON'],
    [() => rm(hooksFile), 'ENOENT'],
  ] as const) {
    await spoil();
    await eventually(() => logs.filter((log) => String(log.error).includes(error)).length >= 2);
    expect(await feedback()).toBe('v3');
  }
  await writeFile(hooksFile, denying('v4'));
  await becomes('v4');
});

test.each(['runner', 'worker'] as const)(
  "the %s alone cancels a vanished hook's envelopes and fires onConfigReload",
  async (kept) => {
    const { hooksFile } = await writeHooksFile(denying('stays', 'goes'));
    const reloads: HookContext[] = [];
    const world = await startHooks({
      hooksFile,
      hooks: [{ id: 'hears', event: 'onConfigReload', run: (context) => void reloads.push(context) }],
    });
    const { runner, worker, engine } = world;
    const version = async () => (await engine.runtimes.list()).items[0]!.version;
    const before = await version();
    expect((await runner.run('preTool', { ...call, owner: 'user:alice' })).scheduled).toHaveLength(2);
    await (kept === 'runner' ? worker : runner).close();

    await writeFile(hooksFile, denying('new', 'stays'));
    await eventually(async () =>
      expect((await engine.rewakes.list()).items).toMatchObject([{ hookId: 'stays' }]),
    );
    expect(reloads).toMatchObject([{ added: ['new'], removed: ['goes'], file: hooksFile }]);
    if (kept === 'worker') await eventually(async () => (await version()) !== before);
  },
);

test('neither a worker nor a runner starts without its file', async () => {
  const world = createWorld();
  const { hooksFile } = await writeHooksFile(fileOf('preTool', { type: 'comand' }));
  const config = { runtimes: [{ id: RUNTIME, hooksFile }] };
  await expect(world.startWorker(config)).rejects.toThrow(`${hooksFile}: hooks.preTool[0].hooks[0].type`);
  await rm(hooksFile);
  expect(() => createHookRunner({ config, runtime: RUNTIME, client: world.engine })).toThrow('ENOENT');
});
