import type { RunCounts, WorkerInfo } from '@tickwright/core';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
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
    () => Promise.all([call('GET /v1/overview/runs', { range }), call('GET /v1/workers')]),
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
        {([{ items: spans }, { items: workers }]) => (
          <>
            {workers.length === 0 && (
              <p class="callout bad">No worker is live, so nothing runs until one starts.</p>
            )}
            <Figures spans={spans} workers={workers} />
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

function Figures({ spans, workers }: { spans: RunCounts[]; workers: WorkerInfo[] }): VNode {
  const worst = worstLatenessOf(spans);
  const running = sum(workers.map((worker) => worker.running));
  return (
    <div class="figures">
      <Figure name="Succeeded" value={totalOf(spans, ['SUCCESS'])} href={paths.runs({ status: 'SUCCESS' })} />
      <Figure
        name="Failed"
        value={totalOf(spans, ['FAILURE'])}
        href={paths.runs({ status: 'FAILURE' })}
        tone="bad"
      />
      <Figure
        name="Partly failed"
        value={totalOf(spans, ['PARTIAL'])}
        href={paths.runs({ status: 'PARTIAL' })}
        tone="bad"
      />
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
