/** One line of the results table. */
export interface Row {
  workload: string;
  unit: string;
  own: number;
  /** What it is measured beside, if anything. */
  beside?: number;
  /** A bound on own / beside, or on `own` itself when there is nothing beside it. */
  target?: { atLeast: number } | { atMost: number };
}

export type Workload = (pairs: number) => Promise<Row[]>;

export function percentile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * fraction) - 1)] ?? NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

type Figures<Shape> = Record<keyof Shape, number>;

export function medians<Shape extends Figures<Shape>>(samples: readonly Shape[]): Shape {
  const names = Object.keys(samples[0] ?? {}) as (keyof Shape)[];
  return Object.fromEntries(
    names.map((name) => [name, median(samples.map((sample) => sample[name]))]),
  ) as unknown as Shape;
}

/** Takes turns between the two sides, so that a slow spell of the machine hits both. Each sample goes to stderr. */
export async function alternate<Own extends Figures<Own>, Beside extends Figures<Beside>>(
  pairs: number,
  own: () => Promise<Own>,
  beside: () => Promise<Beside>,
): Promise<[Own, Beside]> {
  const samples: [Own[], Beside[]] = [[], []];
  for (let pair = 0; pair < pairs; pair += 1) {
    samples[1].push(await logged('beside', beside));
    samples[0].push(await logged('own', own));
  }
  return [medians(samples[0]), medians(samples[1])];
}

export async function repeat<Shape extends Figures<Shape>>(
  times: number,
  measure: () => Promise<Shape>,
): Promise<Shape> {
  const samples: Shape[] = [];
  while (samples.length < times) samples.push(await logged('own', measure));
  return medians(samples);
}

/** The median time of one call and the 99th percentile, in milliseconds, after a tenth as many to warm up. */
export async function timeCalls(
  calls: number,
  call: (index: number) => Promise<unknown>,
): Promise<{ ms: number; p99: number }> {
  const warmUp = Math.ceil(calls / 10);
  const times: number[] = [];
  for (let index = 0; index < warmUp + calls; index += 1) {
    const startedAt = performance.now();
    await call(index);
    times.push(performance.now() - startedAt);
  }
  return { ms: median(times.slice(warmUp)), p99: percentile(times.slice(warmUp), 0.99) };
}

export function preciseNow(): number {
  return performance.timeOrigin + performance.now();
}

async function logged<Shape extends Figures<Shape>>(
  side: string,
  measure: () => Promise<Shape>,
): Promise<Shape> {
  const sample = await measure();
  const figures = Object.entries<number>(sample).map(([name, value]) => `${name} ${show(value)}`);
  console.error(`  ${side}: ${figures.join(', ')}`);
  return sample;
}

function show(value: number): string {
  return value.toLocaleString(
    'en-US',
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export const TABLE_HEAD =
  '| Workload | Tickwright | Beside | Ratio | Target |\n| --- | --- | --- | --- | --- |';

export function formatRow({ workload, unit, own, beside, target }: Row): string {
  const figure = beside === undefined ? own : own / beside;
  const suffix = beside === undefined ? '' : 'x';
  const isMet = target && ('atLeast' in target ? figure >= target.atLeast : figure <= target.atMost);
  const bound = target && ('atLeast' in target ? `≥ ${target.atLeast}` : `≤ ${target.atMost}`);
  const cells = [
    workload,
    `${show(own)} ${unit}`,
    beside === undefined ? '' : show(beside),
    beside === undefined ? '' : `${figure.toFixed(2)}x`,
    bound ? `${bound}${suffix}${isMet ? '' : ', missed'}` : '',
  ];
  return `| ${cells.join(' | ')} |`;
}
