import type { RunCounts, RunStatus } from '@tickwright/core';
import type { VNode } from 'preact';
import { counted, inWords, roughDuration, sum } from '../format.ts';
import { TONES } from '../parts/badge.tsx';
import { Chart, Key } from './chart.tsx';
import { countScale, durationScale } from './scales.ts';

/** From the bottom of a column, where small numbers are easiest to compare. */
const STACK: RunStatus[] = ['FAILURE', 'PARTIAL', 'MISSED', 'SKIPPED', 'CANCELLED', 'SUCCESS'];

export function totalOf(spans: RunCounts[], statuses = STACK): number {
  return sum(spans.flatMap(({ ended }) => statuses.map((status) => ended[status] ?? 0)));
}

export function worstLatenessOf(spans: RunCounts[]): number | undefined {
  const worst = spans.flatMap(({ lateness }) => lateness?.worstMs ?? []);
  return worst.length > 0 ? Math.max(...worst) : undefined;
}

export function StatusChart({ spans }: { spans: RunCounts[] }): VNode {
  const most = Math.max(...spans.map((span) => totalOf([span])));
  const scale = countScale(most);
  const partsOf = ({ ended }: RunCounts): { status: RunStatus; count: number }[] =>
    STACK.map((status) => ({ status, count: ended[status] ?? 0 })).filter(({ count }) => count > 0);
  return (
    <Chart
      title="Runs by status"
      legend={
        <>
          <Key mark="good">Success</Key>
          <Key mark="bad">Failure, partial</Key>
          <Key mark="warn">Skipped, missed</Key>
          <Key mark="idle">Cancelled</Key>
        </>
      }
      spans={spans}
      scale={scale}
      marks={(span) =>
        partsOf(span).map(({ status, count }) => (
          <span class={`bar ${TONES[status]}`} style={{ height: scale.heightOf(count) }} />
        ))
      }
      describe={(span) =>
        partsOf(span)
          .map(({ status, count }) => `${count.toLocaleString()} ${inWords(status).toLowerCase()}`)
          .reverse()
          .join(', ') || 'no runs'
      }
      blank={most === 0 && 'No run ended in this time'}
    />
  );
}

export function LatenessChart({ spans }: { spans: RunCounts[] }): VNode {
  const worst = worstLatenessOf(spans);
  const scale = durationScale(worst ?? 0);
  return (
    <Chart
      title="Lateness, from tick to start"
      legend={
        <>
          <Key mark="busy">Mean</Key>
          <Key mark="busy pale">Worst</Key>
        </>
      }
      spans={spans}
      scale={scale}
      marks={({ lateness }) =>
        lateness && (
          <>
            <span class="bar busy pale behind" style={{ height: scale.heightOf(lateness.worstMs) }} />
            <span class="bar busy" style={{ height: scale.heightOf(lateness.meanMs) }} />
          </>
        )
      }
      describe={({ lateness }) =>
        lateness
          ? `mean ${roughDuration(lateness.meanMs)}, worst ${roughDuration(lateness.worstMs)}, ${counted(lateness.runs, 'run')}`
          : 'no scheduled runs'
      }
      blank={worst === undefined && 'No scheduled run started in this time'}
    />
  );
}
