import { writeFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MINUTE, parseInput } from '@tickwright/core';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { judge } from './checks/judge.ts';
import { connectClients } from './clients.ts';
import { startDeployment } from './deployment.ts';
import { emptyLedger } from './evidence.ts';
import { injectFaults } from './faults.ts';
import { gatherEvidence } from './gather.ts';
import { figuresOf, report } from './report.ts';
import { comingTicks, keepBusy, scheduleStorms } from './traffic.ts';

const count = (most: number, byDefault: number) =>
  z.coerce.number().int().min(1).max(most).default(byDefault);

const {
  CHAOS_SEED: seed,
  CHAOS_MINUTES: minutes,
  CHAOS_TASKS: tasks,
} = parseInput(
  z.object({ CHAOS_SEED: count(1e9, 1), CHAOS_MINUTES: count(10, 1), CHAOS_TASKS: count(20_000, 1000) }),
  { ...process.env },
);

/** The faults go on through the last tick's storm. */
const AFTER_LAST_TICK = 15_000;
const SHORTEST_RUN = 40_000;

test(`the promises hold under the faults of seed ${seed}`, { timeout: (minutes + 15) * MINUTE }, async () => {
  const ledger = emptyLedger();
  const deployment = await startDeployment(seed % 2 === 0 ? 2 : 1, ledger);
  const clients = await connectClients(deployment, ledger);
  const ticks = comingTicks(clients, minutes);
  const { rewakesTold } = await scheduleStorms(clients, seed, tasks, ticks);

  const end = Math.max(ticks.at(-1)! + AFTER_LAST_TICK, Date.now() + SHORTEST_RUN);
  const [faults] = await Promise.all([
    injectFaults(deployment, clients, seed, end),
    keepBusy(clients, seed, Math.max(30, tasks / 200), end),
    rewakesTold,
  ]);

  const evidence = await gatherEvidence(deployment, clients);
  const verdicts = judge(evidence);
  console.log(report(evidence, faults, verdicts));
  const failed = verdicts.filter(({ violations }) => violations.length > 0).map(({ name }) => name);
  if (failed.length > 0) {
    const file = join(await mkdtemp(join(tmpdir(), 'tickwright-chaos-')), 'evidence.json');
    writeFileSync(file, JSON.stringify({ verdicts, faults, errors: deployment.loggedErrors(), ...evidence }));
    console.log(`The evidence is in ${file}`);
  }
  expect(failed).toEqual([]);

  // A run in which nothing happened proves nothing.
  const { faults: hits, runs, approvals, rewakes, events } = figuresOf(evidence, faults);
  expect(Math.min(hits, approvals, rewakes, events)).toBeGreaterThan(0);
  for (const kind of ['worker', 'api', 'redis'])
    expect(
      faults.some((fault) => fault.startsWith(kind)),
      kind,
    ).toBe(true);
  const atTicks = evidence.runs.filter(
    (run) => run.startedAt && ticks.includes(Date.parse(run.scheduledFor)),
  );
  expect(Math.min(runs, atTicks.length)).toBeGreaterThan(tasks / 2);
});
