import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, type Run, SECOND, parseInput } from '@tickwright/core';
import { keysOf } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { createDice } from './dice.ts';
import { MISUSES, type Misuse } from './noisy/misuses.ts';
import { type Rig, connectNoisyOwner, connectQuietOwner, runtime, startRig } from './noisy/rig.ts';

const {
  CHAOS_SEED: seed,
  CHAOS_FORM: form,
  CHAOS_ONLY: only,
} = parseInput(
  z.object({
    CHAOS_SEED: z.coerce.number().int().min(1).default(1),
    CHAOS_FORM: z.enum(['long', 'short']).default('long'),
    CHAOS_ONLY: z.string().default(''),
  }),
  { ...process.env },
);

/** In milliseconds. The short form reports these, but a slow machine must not fail it. */
const LIMITS = { request: 1000, start: 2000, script: 100 };
const SHORT_SECONDS = 2;
const MIXED = 4;

function mixOf(seed: number): Misuse {
  const dice = createDice(`${seed} noisy`);
  const left = [...MISUSES];
  const parts = Array.from({ length: MIXED }, () => ({
    ...left.splice(dice.between(0, left.length - 1), 1)[0]!,
    delay: dice.between(0, SECOND),
  }));
  return {
    name: `a mix of ${parts.map(({ name }) => MISUSES.findIndex((each) => each.name === name) + 1).join(', ')}`,
    seconds: 20,
    play: (noisy) => Promise.all(parts.map(({ play, delay }) => noisy.pause(delay).then(() => play(noisy)))),
  };
}

async function misuse(rig: Rig, { play, check, seconds }: Misuse, owner: string) {
  const timeUp = new AbortController();
  const noisy = await connectNoisyOwner(rig, owner, timeUp.signal);
  const violations: string[] = [];
  async function timeIsUp() {
    await sleep((form === 'short' ? SHORT_SECONDS : seconds) * SECOND, undefined, { ref: false });
    // A scene in which nothing happened proves nothing.
    while (noisy.answers.size === 0 && !timeUp.signal.aborted) await sleep(100);
  }
  await Promise.race([
    timeIsUp(),
    play(noisy).catch((error) => timeUp.signal.aborted || violations.push(`the noisy owner: ${error.stack}`)),
  ]);
  timeUp.abort();
  for (const [status, count] of noisy.answers)
    if (status >= 500) violations.push(`the noisy owner got ${status}, ${count} times`);
  const violation = await check?.(rig, noisy);
  await rig.erase(owner);
  return {
    answers: [...noisy.answers].map(([status, count]) => `${count}×${status}`).join(' '),
    violations: violation ? [...violations, violation] : violations,
  };
}

/** The operator's own runs have no share and no quota, so only the worker's memory is at stake. */
async function holdLargeRuns({ admin, redis, deaths }: Rig) {
  const count = form === 'short' ? 200 : 1000;
  await redis.config('SET', 'maxmemory', '2gb');
  const routine = [
    { tool: 'text', params: { length: 1_000_000 } },
    { tool: 'hold', params: { millis: 2000, text: '$step.0.result' } },
  ];
  const { items } = await admin.runs.startBatch({ runs: Array(count).fill({ runtime, routine }) });
  // Reading an open run would read its megabyte.
  const ids = (items as Run[]).map(({ id }) => id);
  const countOpen = async () =>
    (await redis.zmscore(`${keysOf('tw', 0, 1).runsByStatus}open`, ...ids)).filter((score) => score !== null)
      .length;
  for (let open = count, movedAt = Date.now(); open > 0 && Date.now() - movedAt < MINUTE; await sleep(500)) {
    const left = await countOpen();
    if (left < open) [open, movedAt] = [left, Date.now()];
  }
  const violations: string[] = [];
  for (const id of deaths.length === 0 ? ids : []) {
    const { status, reason, error } = await admin.runs.get(id);
    if (status !== 'SUCCESS') violations.push(`${id} is ${status}: ${reason} ${error}`);
  }
  return { answers: `${count} runs`, violations: violations.slice(0, 10) };
}

test(`one owner cannot hurt another, with the mix of seed ${seed}`, { timeout: 10 * MINUTE }, async () => {
  const rig = await startRig();
  const scenes = [...MISUSES, mixOf(seed)].map((each, index) => ({
    name: each.name,
    isTimed: form === 'long',
    play: () => misuse(rig, each, `user:noisy-${index}`),
  }));
  scenes.push({ name: "the system's runs of 1 MB", isTimed: false, play: () => holdLargeRuns(rig) });
  const watchQuietOwner = await connectQuietOwner(rig);
  const failures: string[] = [];

  for (const [index, { name, isTimed, play }] of scenes.entries()) {
    if (!new RegExp(only).test(name) || rig.deaths.length > 0) continue;
    const began = performance.now();
    await rig.takeVitals();
    const stopQuiet = watchQuietOwner();
    const { answers, violations } = await play().catch((error) => ({
      answers: '',
      violations: [String(error)],
    }));
    const quiet = await stopQuiet();
    const { script, api, worker } = await rig.takeVitals();
    const times = { request: quiet.request, start: quiet.start, script };
    const tooLong = Object.entries(times).flatMap(([what, millis]) =>
      isTimed && millis > LIMITS[what as keyof typeof LIMITS]
        ? `a ${what} took ${Math.round(millis)} ms`
        : [],
    );
    failures.push(
      ...[...rig.deaths, ...violations, ...new Set(quiet.failures), ...tooLong].map(
        (each) => `${name}: ${each}`,
      ),
    );
    const show = (figures: object) =>
      Object.entries(figures)
        .map(([what, value]) => `${what} ${Math.round(value)}`)
        .join(', ');
    console.log(
      `${index + 1}. ${name} (${Math.round((performance.now() - began) / SECOND)} s; answers: ${answers})\n` +
        `   ${quiet.runs} quiet runs. Longest in ms: ${show({ ...times, 'API turn': api.turn, 'worker turn': worker.turn })}. ` +
        `Peak in MiB: ${show({ API: api.memory, worker: worker.memory })}.`,
    );
  }
  expect(failures).toEqual([]);
});
