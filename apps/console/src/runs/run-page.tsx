import type { Run, Task } from '@tickwright/core';
import type { VNode } from 'preact';
import { useRoute } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { nameWithoutTask } from '../api/use-listing.ts';
import { useLive } from '../api/use-live.ts';
import { counted, inWords } from '../format.ts';
import { Badge, TONES } from '../parts/badge.tsx';
import { Card, Facts, Loaded, Owner, Page, Unavailable, When } from '../parts/page.tsx';
import { Value } from '../parts/value.tsx';
import { paths, withQuery } from '../paths.ts';
import { reasonInWords } from './reasons.ts';
import { RunActions } from './run-actions.tsx';
import { durationOf } from './run-columns.tsx';
import { Timeline } from './timeline.tsx';

export interface RunOfTask {
  run: Run;
  task: Task | undefined;
}

export function RunPage(): VNode {
  const { id = '' } = useRoute().params;
  const load = async (): Promise<RunOfTask> => {
    const run = await call('GET /v1/runs/:id', id);
    return { run, task: run.taskId === null ? undefined : await call('GET /v1/tasks/:id', run.taskId) };
  };
  const live = useLive(id, load, { follow: { runId: id } });
  if (live.error && !live.data) return <Unavailable title="Run" error={live.error} />;
  return <Loaded live={live}>{(data) => <RunView {...data} />}</Loaded>;
}

function RunView({ run, task }: RunOfTask): VNode {
  const lead = task && (
    <>
      One run of <a href={paths.task(task.id)}>this task</a>
    </>
  );
  return (
    <Page
      title={task?.name ?? nameWithoutTask(run)}
      badge={<Badge {...run} />}
      lead={lead}
      actions={<RunActions run={run} task={task} />}
    >
      <Standing run={run} />
      <div class="columns with-aside">
        <Card title="Steps">
          <Timeline run={run} task={task} />
        </Card>
        <Card title="Details">
          <Facts
            facts={{
              Owner: <Owner owner={run.owner} />,
              Runtime: run.runtime,
              Version: run.versions && `${run.versions.used}; registered on ${run.versions.registered}`,
              Parent: run.parentId && <a href={paths.run(run.parentId)}>{run.parentId}</a>,
              Trigger: inWords(run.trigger),
              Event:
                run.event &&
                `${run.event.type} ${run.event.key}${run.event.count > 1 ? `, the last of ${run.event.count}` : ''}`,
              Events: run.trigger === 'event' && run.count,
              [run.trigger === 'event' ? 'First event' : 'First tick']: (run.count ?? 1) > 1 &&
                run.firstScheduledFor && <When at={run.firstScheduledFor} />,
              [run.trigger === 'event' ? 'Arrived' : 'Tick']: <When at={run.scheduledFor} />,
              Started: run.startedAt && <When at={run.startedAt} />,
              Duration: durationOf(run),
              Steps: run.totalSteps > 0 && `${run.completedSteps} of ${counted(run.totalSteps, 'step')} done`,
              'Concurrency key': run.concurrencyKey,
              Metadata: run.metadata && <Value value={run.metadata} />,
              Input: run.input !== undefined && <Value value={run.input} />,
              Id: <code>{run.id}</code>,
            }}
          />
        </Card>
      </div>
    </Page>
  );
}

/** Why the run waits, stopped or did not run. */
function Standing({ run }: { run: Run }): VNode | null {
  const { status, reason, error, blockedBy, waitingUntil, outcomeUnknown } = run;
  if (!reason && !error && !blockedBy) return null;
  return (
    <div class={`callout ${TONES[status]}`}>
      <div>
        <h2>{reasonInWords(reason ?? status)}</h2>
        {error && <p class="clamped">{error}</p>}
        {outcomeUnknown && <p>A step may or may not have taken effect. Check before you resume.</p>}
        {waitingUntil && (
          <p>
            At the latest until <When at={waitingUntil} />
          </p>
        )}
      </div>
      <div class="actions">
        {blockedBy && <a href={paths.run(blockedBy)}>Open the blocking run</a>}
        {reason === 'approval' && <a href={withQuery(paths.approvals, { run: run.id })}>Open the request</a>}
      </div>
    </div>
  );
}
