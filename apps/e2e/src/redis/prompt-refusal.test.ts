import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, createWorld, eventually, startProxy } from '../support/index.ts';

async function taskBehindProxy() {
  const [{ settings }, proxy] = await Promise.all([createIdleWorld(), startProxy()]);
  const { engine, register } = createWorld({ ...settings, url: proxy.url });
  /** Resolves `delay` after the first matching command, from which on its connection is silent. */
  async function silenceAt(matches, delay) {
    let isSilent = false;
    await new Promise((silenced) => {
      void proxy.dropNextReply((command) => {
        if (isSilent || !matches(command)) return false;
        isSilent = true;
        silenced(proxy.silence());
        return false;
      });
    });
    return sleep(delay, 'still waiting');
  }
  return { engine, proxy, silenceAt, task: await register(NOOP) };
}

// One silent command is given up after 1.7 s. Each rival is a timer of this process, so load delays both alike.

test('the wait for a reconnect counts against a silent command after it', async () => {
  const { engine, proxy, silenceAt, task } = await taskBehindProxy();
  proxy.refuse();
  await sleep(20);
  const call = engine.tasks.get(task.id).catch(({ code }) => code);
  const rival = silenceAt((words) => words.some((word) => word.includes('HMGET')), 1400);
  await sleep(600);
  proxy.accept();
  expect(await Promise.race([call, rival])).toBe('unavailable');
});

test('a call that goes on after one silent command does not wait as long for the next', async () => {
  const { engine, silenceAt, task } = await taskBehindProxy();
  // Run-now reads its run back even if the job could not be added.
  const rival = silenceAt((command) => command.some((word) => word.includes('default.runs')), 3000);
  const call = engine.tasks.run(task.id).catch(({ code }) => code);
  expect(await Promise.race([call, rival])).toBe('unavailable');
  expect(await eventually(() => engine.tasks.get(task.id))).toMatchObject({ id: task.id });
});

test('a reply that came while the caller was busy is no timeout', async () => {
  const { engine } = createWorld();
  await engine.start();
  // From here, timers come before the next read.
  await setImmediate();
  const call = engine.ping();
  await new Promise((sent) => process.nextTick(sent));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1750);
  await expect(call).resolves.toBeUndefined();
});
