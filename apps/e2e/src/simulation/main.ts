import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { figuresOf, report } from '../chaos/report.ts';
import { MOST_MINUTES, simulate } from './simulate.ts';

const upTo = (most: number) => (text: string) => {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > most)
    throw new InvalidArgumentError(`It takes a whole number from 1 to ${most}.`);
  return Number(text);
};

const {
  seed: first,
  seeds,
  tasks,
  minutes,
} = new Command('npm run simulate --')
  .option('--seed <number>', 'the first seed', upTo(1e9), 1)
  .option('--seeds <count>', 'how many to play, one after another', upTo(1e6), 1)
  .option('--tasks <count>', 'how many are due at each minute', upTo(20_000), 300)
  .option('--minutes <count>', 'how long the faults go on, in simulated time', upTo(MOST_MINUTES), 4)
  .parse()
  .opts();

const totals: Record<string, number> = {};
for (let seed = first; seed < first + seeds; seed += 1) {
  const { evidence, faults, verdicts, commits, trace } = await simulate({ seed, tasks, minutes });
  const violations = verdicts.flatMap((verdict) => verdict.violations).length;
  const figures = { ...figuresOf(evidence, faults), ...commits, violations };
  for (const [name, count] of Object.entries(figures)) totals[name] = (totals[name] ?? 0) + count;
  console.log(
    `Seed ${seed}: ${figures.runs} runs, ${faults.length} faults, ${violations} violations, trace ${trace}`,
  );
  if (seeds === 1 || violations > 0) console.log(report(evidence, faults, verdicts));
  if (violations === 0) continue;
  const file = join(mkdtempSync(join(tmpdir(), 'tickwright-simulation-')), 'evidence.json');
  writeFileSync(file, JSON.stringify({ verdicts, faults, ...evidence }));
  console.log(`The evidence is in ${file}`);
  console.log(`Replay it with: npm run simulate -- --seed ${seed} --tasks ${tasks} --minutes ${minutes}`);
  process.exitCode = 1;
}
console.log(
  `In all: ${Object.entries(totals)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ')}`,
);
