import { MINUTE } from '@tickwright/core';
import type { Clients } from './callers.ts';
import { createDice } from './dice.ts';
import { onDemand } from './on-demand-stories.ts';
import { anyRoutine } from './routines.ts';
import { OWNERS, type Story, oneOffs, registerTasks, rewakeOn, stories } from './stories.ts';

const BATCH = 250;
const CRON_REWAKES = 30;
const BEAT = 500;

/** The next `count` whole minutes, leaving time to register before the first. */
export function comingTicks({ now }: Clients, count: number) {
  const first = Math.ceil((now() + 10_000) / MINUTE) * MINUTE;
  return Array.from({ length: count }, (_, index) => first + index * MINUTE);
}

/** Registers `count` tasks, and some cron rewakes, that are due at each of `ticks` and then not for an hour. */
export async function scheduleStorms(clients: Clients, seed: number, count: number, ticks: number[]) {
  const dice = createDice(`${seed} storms`);
  const cron = `${ticks.map((tick) => new Date(tick).getUTCMinutes()).join()} * * * *`;
  await clients.client.owners.update(OWNERS[0]!, { concurrency: 30 });

  const cronRewake = rewakeOn(() => ({
    trigger: { cron },
    maxAttempts: ticks.length,
    timeout: `${ticks.at(-1)! + 5000 - clients.now()}ms`,
  }));
  const rewakes = Array.from({ length: CRON_REWAKES }, (_, index) =>
    cronRewake(clients, createDice(`${seed} cron ${index}`), `cron-rewake-${index}`),
  );
  for (let first = 0; first < count; first += BATCH) {
    const tasks = Array.from({ length: Math.min(BATCH, count - first) }, (_, index) => ({
      name: `cron-${first + index}`,
      owner: dice.pick(OWNERS),
      schedule: { cron, jitter: dice.oneIn(4) ? '15s' : undefined },
      routine: anyRoutine(dice),
      overlap: dice.pick(['skip', 'queue', 'allow'] as const),
      catchUp: dice.pick(['latest', 'all'] as const),
    }));
    await registerTasks(clients, tasks, ({ createdAt }) =>
      ticks.filter((tick) => tick > Date.parse(createdAt)),
    );
  }
  return { rewakesTold: Promise.all(rewakes) };
}

/** Starts a batch of one-offs and one of each story twice a second. */
export function keepBusy(clients: Clients, seed: number, oneOffsPerSecond: number, end: number) {
  const all = [oneOffs(Math.ceil((oneOffsPerSecond * BEAT) / 1000)), ...stories, onDemand];
  return tellStories(clients, all, { seed, title: 'story', beat: BEAT, end });
}

/** Starts one of each story at every beat until `end`, and waits for them. */
export async function tellStories(
  clients: Clients,
  all: Story[],
  { seed, title, beat, end }: { seed: number; title: string; beat: number; end: number },
) {
  const begun: Promise<unknown>[] = [];
  while (clients.now() < end) {
    for (const story of all) {
      const name = `${title}-${begun.length}`;
      begun.push(story(clients, createDice(`${seed} ${name}`), name));
    }
    await clients.sleep(beat);
  }
  await Promise.all(begun);
}
