import { whySchema } from '@tickwright/core';
import { beforeAll, expect, test } from 'vitest';
import { openPage } from '../support/browser.ts';
import { serve, signIn } from '../support/console.ts';
import { createWorld } from '../support/index.ts';
import { stageCause } from '../support/why-causes.ts';

/** The explanations that hold a code, as the console words them. */
const IN_WORDS = {
  ran: 'It ran and ended as success.',
  waiting: 'Its run is waiting to retry a step until ',
  skipped: 'It was skipped: its task was paused.',
  missed: 'It was missed: it was too late for the catch-up policy.',
};

let page;

// A session holds on every API that has the same admin key.
beforeAll(async () => {
  page = await openPage();
  await signIn(page, `${await serve(createWorld())}/console`);
});

test.each(whySchema.shape.cause.options)('the list and the task both name the cause %s', async (cause) => {
  const { world, why } = await stageCause(cause);
  const name = new RegExp(`^${cause.replace('_', ' ')}$`, 'i');
  const status = cause === 'task_cancelled' ? 'cancelled' : '';
  await page.goto(`${await serve(world)}/console/tasks?owner=user:alice&status=${status}`);
  await page.locator('[data-title="Last tick"]').getByText(name).waitFor();

  await page.getByRole('link', { name: 'test', exact: true }).click();
  const lastTick = page.getByRole('region', { name: 'Last tick' });
  await lastTick.getByRole('heading', { name }).waitFor();
  // Instants are shown in local time, and a worker's free slots may still change.
  expect(await lastTick.innerText()).toContain(
    IN_WORDS[cause] ?? why.explanation.split(/\d{4}-|\d+ free/)[0],
  );
  const links = await lastTick.getByRole('link').evaluateAll((all) => all.map((link) => link.pathname));
  expect(links.filter((path) => path.includes('/runs/'))).toEqual(
    [why.blockedBy, why.runId].flatMap((id) => (id ? `/console/runs/${id}` : [])),
  );
  await page.goto('about:blank');
});
