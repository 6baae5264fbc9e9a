import { roughDuration } from '../format.ts';
import type { Scale } from './chart.tsx';

const INTERVALS = 4;
const DURATIONS = [0, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];

/** From 0 to a round number that is at least `most`. */
export function countScale(most: number): Scale {
  const least = Math.max(1, most / INTERVALS);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 3, 5].find((factor) => factor * power >= least) ?? 10);
  return {
    labels: Array.from({ length: INTERVALS + 1 }, (_, index) =>
      (index * step).toLocaleString(undefined, { notation: 'compact' }),
    ),
    heightOf: (value) => `${(100 * value) / (step * INTERVALS)}%`,
  };
}

/** Each line stands for about ten times the one below, so that one catch-up run does not flatten the rest. */
export function durationScale(most: number): Scale {
  const lines = DURATIONS.filter((_, index) => index < INTERVALS || (DURATIONS[index - 1] ?? 0) < most);
  const linesPassed = (value: number): number =>
    lines.slice(1).reduce((passed, top, index) => {
      const bottom = lines[index] ?? 0;
      return passed + Math.max(0, Math.min(1, (value - bottom) / (top - bottom)));
    }, 0);
  return {
    labels: lines.map((line) => (line === 0 ? '0' : roughDuration(line))),
    heightOf: (value) => `${(100 * linesPassed(value)) / (lines.length - 1)}%`,
  };
}
