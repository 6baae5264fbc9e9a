import type { Run } from '@tickwright/core';
import { elapsed, inWords, roughDuration } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { When } from '../parts/page.tsx';
import type { Column } from '../parts/table.tsx';
import { paths } from '../paths.ts';
import { reasonInWords } from './reasons.ts';

export function durationOf({ startedAt, completedAt }: Run): string | undefined {
  return startedAt === null ? undefined : roughDuration(elapsed(startedAt, completedAt));
}

export const RUN_COLUMNS: Column<Run>[] = [
  {
    title: 'Status',
    cell: (run) => (
      <a href={paths.run(run.id)}>
        <Badge {...run} />
      </a>
    ),
  },
  { title: 'Tick', cell: (run) => <When at={run.scheduledFor} /> },
  { title: 'Trigger', cell: (run) => inWords(run.trigger) },
  { title: 'Steps', cell: (run) => run.totalSteps > 0 && `${run.completedSteps} of ${run.totalSteps}` },
  { title: 'Duration', cell: durationOf },
  {
    title: 'Note',
    kind: 'widest',
    cell: ({ error, reason }) =>
      (error ?? reason) && <p class="muted clamped">{error ?? reasonInWords(reason ?? '')}</p>,
  },
];
