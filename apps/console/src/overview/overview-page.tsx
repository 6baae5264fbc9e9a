import type { Attention, CountsRange, RunCounts, RunStatus, WorkerInfo } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import { PoolWarnings } from '../attention/pool-warnings.tsx';
import { LOCAL_ZONE_NOTE, counted, roughDuration, sum } from '../format.ts';
import type { Tone } from '../parts/badge.tsx';
import { Loaded, Page } from '../parts/page.tsx';
import { BASE, paths } from '../paths.ts';
import { ComingLoad } from './coming-load.tsx';
import { LatenessChart, StatusChart, totalOf, worstLatenessOf } from './run-charts.tsx';

export function OverviewPage(): VNode {
  const range = useLocation().query.range === 'hour' ? 'hour' : 'day';
  const past = useLive(
    range,
    () =>
      Promise.all([
        call('GET /v1/overview/runs', { range }),
        call('GET /v1/workers'),
        call('GET /v1/overview/attention'),
      ]),
    {
      follow: {},
    },
  );
  const load = useLive('load', () => call('GET /v1/overview/load'));
  const ranges = (
    <nav class="segments" aria-label="Range">
      <a href={`${BASE}?range=hour`} aria-current={range === 'hour'}>
        Last hour
      </a>
      <a href={BASE} aria-current={range === 'day'}>
        Last 24 hours
      </a>
    </nav>
  );
  return (
    <Page title="Overview" lead={LOCAL_ZONE_NOTE} actions={ranges}>
      <Loaded live={past}>
        {([{ items: spans }, { items: workers }, attention]) => (
          <>
            {workers.every(({ stopping }) => stopping) ? (
              <p class="callout bad">
                {workers.length === 0
                  ? 'No worker is live, so nothing runs'
                  : 'Every worker is stopping, so nothing new runs'}{' '}
                until one starts.
              </p>
            ) : (
              <PoolWarnings pools={attention.pools.filter(({ hasWork }) => hasWork)} />
            )}
            <NeedsAttention {...attention} />
            <Figures range={range} spans={spans} workers={workers} />
            <div class="columns level">
              <StatusChart spans={spans} />
              <LatenessChart spans={spans} />
            </div>
          </>
        )}
      </Loaded>
      {past.data && <Loaded live={past.error ? { data: load.data } : load}>{ComingLoad}</Loaded>}
    </Page>
  );
}

function NeedsAttention({ unknownRuns, failingTasks }: Attention): VNode | null {
  const troubles = [
    unknownRuns > 0 && `${counted(unknownRuns, 'run')} with an unknown outcome`,
    failingTasks > 0 && counted(failingTasks, 'failing task'),
  ].filter(Boolean);
  if (troubles.length === 0) return null;
  return (
    <div class="callout warn">
      <p>{troubles.join(', and ')}</p>
      <a href={paths.attention}>See what needs attention</a>
    </div>
  );
}

function Figures(props: { range: CountsRange; spans: RunCounts[]; workers: WorkerInfo[] }): VNode {
  const { range, spans, workers } = props;
  const worst = worstLatenessOf(spans);
  const running = sum(workers.map((worker) => worker.running));
  const ended = (status: RunStatus): Omit<FigureProps, 'name'> => ({
    value: totalOf(spans, [status]),
    href: paths.runs({ status, range }),
  });
  return (
    <div class="figures">
      <Figure name="Succeeded" {...ended('SUCCESS')} />
      <Figure name="Failed" {...ended('FAILURE')} tone="bad" />
      <Figure name="Partly failed" {...ended('PARTIAL')} tone="bad" />
      <Figure name="Skipped or missed" value={totalOf(spans, ['SKIPPED', 'MISSED'])} tone="warn" />
      <Figure name="Worst lateness" value={worst === undefined ? '–' : roughDuration(worst)} />
      <Figure
        name="Running now"
        note={`on ${counted(workers.length, 'worker')}`}
        value={running}
        href={paths.workers}
      />
    </div>
  );
}

interface FigureProps {
  name: string;
  value: number | string;
  note?: string;
  href?: string;
  /** Applies only when the value is not zero. */
  tone?: Tone;
}

function Figure({ name, value, note, href, tone }: FigureProps): VNode {
  const Box = href ? 'a' : 'div';
  return (
    <Box class="card" href={href}>
      <span class="muted">{name}</span>
      <strong class={value ? tone : undefined}>
        {value.toLocaleString()}
        {note && <small class="muted"> {note}</small>}
      </strong>
    </Box>
  );
}
