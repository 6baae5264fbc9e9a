import { expect } from 'vitest';
import { serve } from '../support/console.ts';
import { NOOP, RUNTIME, configWith, createWorld, eventually, noop } from '../support/index.ts';

export async function startWorld(tools = {}, refire = () => ({}), routines = {}) {
  const world = createWorld();
  const hooks = [{ id: 'ask-again', event: 'onSessionEnd', run: refire }];
  await world.startWorker({
    runtimes: [
      {
        ...configWith({ noop, ...tools }).runtimes[0],
        hooks,
        routines: { helper: { steps: NOOP }, ...routines },
      },
    ],
  });
  const addRewake = (owner, reason, trigger: object = { delay: '1h' }, more = {}) =>
    world.engine.as(owner).rewakes.schedule({
      id: 'same',
      runtime: RUNTIME,
      hookId: 'ask-again',
      hookEvent: 'onSessionEnd',
      trigger,
      reason,
      ...more,
    });
  return { ...world, tasks: world.engine.tasks, addRewake, address: await serve(world) };
}

export const link = (page, name) => page.getByRole('link', { name, exact: true });
export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const answer = (page, name) => button(page.getByRole('dialog'), name).click();
export const shows = (locator, text) =>
  eventually(async () => expect(await locator.innerText()).toMatch(text));
