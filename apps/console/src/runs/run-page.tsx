import type { Run, RunStep, StepOutline, Task, Why } from '@tickwright/core';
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
import { WorkerCallout } from '../tasks/why.tsx';
import { reasonInWords } from './reasons.ts';
import { RunActions } from './run-actions.tsx';
import { durationOf } from './run-columns.tsx';
import { Timeline } from './timeline.tsx';

const CHILDREN_LISTED = 5;
const DUE_LABELS: Partial<Record<Run['trigger'], string>> = {
  schedule: 'Tick',
  backfill: 'Tick',
  event: 'Arrived',
};
const NEEDS_WORKER: Why['cause'][] = ['no_worker', 'queue_paused', 'queued'];

interface RunInFull {
  run: Run;
  task: Task | undefined;
  outline: StepOutline[];
  /** Only for a run that waits for a worker. */
  why: Pick<Why, 'cause' | 'explanation'> | undefined;
  /** Its calls are unknown only through children that need no answer. */
  isAnswered: boolean;
}

async function loadRun(id: string): Promise<RunInFull> {
  const run = await call('GET /v1/runs/:id', id);
  const [task, outline, why] = await Promise.all([
    run.taskId === null ? undefined : call('GET /v1/tasks/:id', run.taskId),
    call('GET /v1/runs/:id/outline', id),
    run.completedAt === null || run.outcomeUnknown ? call('GET /v1/runs/:id/why', id) : undefined,
  ]);
  return {
    run,
    task,
    outline: outline.steps,
    why: why && NEEDS_WORKER.includes(why.cause) ? why : undefined,
    isAnswered: why?.needsResume === true,
  };
}

export function RunPage(): VNode {
  const { id = '' } = useRoute().params;
  const live = useLive(id, () => loadRun(id), { follow: { runId: id } });
  if (live.error && !live.data) return <Unavailable title="Run" error={live.error} />;
  return <Loaded live={live}>{(data) => <RunView {...data} />}</Loaded>;
}

function RunView({ run, task, outline, why, isAnswered }: RunInFull): VNode {
  const lead = task ? (
    <>
      One run of <a href={paths.task(task.id)}>this task</a>
    </>
  ) : (
    run.parentId && (
      <>
        A child of <a href={paths.run(run.parentId)}>this run</a>
      </>
    )
  );
  const children = run.steps.flatMap(childrenOf);
  return (
    <Page
      title={task?.name ?? nameWithoutTask(run)}
      badge={<Badge {...run} />}
      lead={lead}
      actions={<RunActions run={run} task={task} outline={outline} isAnswered={isAnswered} />}
    >
      {why && <WorkerCallout {...why} />}
      <Standing run={run} isAnswered={isAnswered} />
      <div class="columns with-aside">
        <div class="stack">
          {run.input !== undefined && (
            <Card title="Input">
              <Value value={run.input} />
            </Card>
          )}
          {run.output != null && (
            <Card title="Output">
              <Value value={run.output} isCut={run.outputCut && typeof run.output === 'string'} />
            </Card>
          )}
          <Card title="Steps">
            <Timeline run={run} outline={outline} />
          </Card>
        </div>
        <Card title="Details">
          <Facts
            facts={{
              Owner: <Owner owner={run.owner} />,
              Runtime: run.runtime,
              Version: run.versions && `${run.versions.used}; registered on ${run.versions.registered}`,
              Parent: run.parentId && <a href={paths.run(run.parentId)}>{run.parentId}</a>,
              Children: children.length > 0 && <Children ids={children} />,
              Routine: run.routine && <code>{run.routine}</code>,
              Trigger: inWords(run.trigger),
              Event:
                run.event &&
                `${run.event.type} ${run.event.key}${run.event.count > 1 ? `, the last of ${run.event.count}` : ''}`,
              Events: run.trigger === 'event' && run.count,
              [run.trigger === 'event' ? 'First event' : 'First tick']: (run.count ?? 1) > 1 &&
                run.firstScheduledFor && <When at={run.firstScheduledFor} />,
              [DUE_LABELS[run.trigger] ?? 'Due']: <When at={run.scheduledFor} />,
              Started: run.startedAt && <When at={run.startedAt} />,
              Resumed: run.resumedAt && <When at={run.resumedAt} />,
              Duration: durationOf(run),
              Steps: run.totalSteps > 0 && `${run.completedSteps} of ${counted(run.totalSteps, 'step')} done`,
              'Concurrency key': run.concurrencyKey,
              Metadata: run.metadata && <Value value={run.metadata} />,
              Id: <code>{run.id}</code>,
            }}
          />
        </Card>
      </div>
    </Page>
  );
}

function childrenOf({ childId, parts = [] }: RunStep): string[] {
  return [childId ?? [], parts.flatMap(childrenOf)].flat();
}

function Children({ ids }: { ids: string[] }): VNode {
  return (
    <ul>
      {ids.slice(0, CHILDREN_LISTED).map((id) => (
        <li>
          <a href={paths.run(id)}>{id}</a>
        </li>
      ))}
      {ids.length > CHILDREN_LISTED && (
        <li>and {(ids.length - CHILDREN_LISTED).toLocaleString()} more, in the steps</li>
      )}
    </ul>
  );
}

/** Why the run waits, stopped or did not run. */
function Standing({ run, isAnswered }: Pick<RunInFull, 'run' | 'isAnswered'>): VNode | null {
  const { status, reason, error, blockedBy, waitingUntil, outcomeUnknown } = run;
  if ((reason ?? 'cancelled') === 'cancelled' && !error && !blockedBy && !outcomeUnknown) return null;
  return (
    <div class={`callout ${outcomeUnknown && status === 'SUCCESS' ? 'warn' : TONES[status]}`}>
      <div>
        <h2>{reasonInWords(reason ?? (outcomeUnknown ? 'outcome_unknown' : status))}</h2>
        {error && (
          <p class="clamped" title={error}>
            {error}
          </p>
        )}
        {outcomeUnknown && (
          <p>
            {isAnswered
              ? 'Nothing is unknown in its children, so a resume needs no answer.'
              : 'A call may or may not have taken effect. It is marked Unknown below.'}
          </p>
        )}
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
