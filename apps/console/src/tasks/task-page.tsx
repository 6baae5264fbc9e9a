import type { ScheduleFields, Step, Task, TaskDigest } from '@tickwright/core';
import type { VNode } from 'preact';
import { useRoute } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { digestsOf, useListing } from '../api/use-listing.ts';
import { useLive } from '../api/use-live.ts';
import { LOCAL_ZONE_NOTE, counted } from '../format.ts';
import { Badge } from '../parts/badge.tsx';
import { Card, Empty, Facts, Loaded, Owner, Page, Unavailable, When } from '../parts/page.tsx';
import { LiveTable } from '../parts/table.tsx';
import { Value } from '../parts/value.tsx';
import { RUN_COLUMNS } from '../runs/run-columns.tsx';
import { StepName, outlineOf, restOf } from '../runs/step-name.tsx';
import { OutcomeStrip } from './outcome-strip.tsx';
import { NextFires, ScheduleInWords } from './schedule.tsx';
import { OwnerAction, TaskActions } from './task-actions.tsx';
import { HeldRunCallout, WhyCallout } from './why.tsx';

export function TaskPage(): VNode {
  const { id = '' } = useRoute().params;
  const load = (): Promise<[Task, TaskDigest[]]> =>
    Promise.all([call('GET /v1/tasks/:id', id), digestsOf([id])]);
  const live = useLive(id, load, { follow: { taskId: id } });
  if (live.error && !live.data) return <Unavailable title="Task" error={live.error} />;
  return (
    <Loaded live={live}>{([task, [digest]]) => digest && <TaskView task={task} digest={digest} />}</Loaded>
  );
}

function TaskView({ task, digest }: { task: Task; digest: TaskDigest }): VNode {
  const { on, routine } = task;
  const schedule: ScheduleFields = task.schedule ?? {};
  return (
    <Page
      title={task.name}
      badge={<Badge status={task.status} />}
      lead={task.description}
      actions={<TaskActions task={task} />}
    >
      <HeldRunCallout {...digest} />
      <WhyCallout {...digest}>
        {digest.why.cause === 'owner_paused' && <OwnerAction owner={task.owner} isPaused />}
      </WhyCallout>
      <div class="columns">
        <Card title="Schedule">
          <Facts
            facts={{
              When: <ScheduleInWords {...digest} />,
              Cron: schedule.cron && <code>{[schedule.cron].flat().join('; ')}</code>,
              Rule: schedule.rrule && <code>{schedule.rrule}</code>,
              Except: schedule.except && (
                <p class="clamped" title={schedule.except.join(', ')}>
                  {schedule.except.join(', ')}
                </p>
              ),
              Resumes: task.paused?.until && <When at={task.paused.until} />,
              'Event key': on?.eventKey,
              'Only if': on?.if && <code>{on.if}</code>,
              'One at a time by': on?.concurrencyKey && <code>{on.concurrencyKey}</code>,
              Debounce: on?.debounce,
              'Next fires': (
                <>
                  <NextFires {...digest} />
                  {digest.nextFires.length > 0 && <p class="muted">{LOCAL_ZONE_NOTE}</p>}
                </>
              ),
              Starts: schedule.startAt && <When at={schedule.startAt} />,
              Ends: schedule.endAt && <When at={schedule.endAt} />,
              'At most': schedule.maxRuns && counted(schedule.maxRuns, 'run'),
              Jitter: schedule.jitter,
              'Recent runs': <OutcomeStrip {...digest} />,
            }}
          />
        </Card>
        <Card title="Details">
          <Facts
            facts={{
              Owner: <Owner owner={task.owner} />,
              Runtime: task.runtime,
              Routine: typeof routine === 'string' ? <code>{routine}</code> : undefined,
              Input: task.input && <Value value={task.input} />,
              Key: task.key,
              Overlap: task.overlap,
              'Catch-up': task.catchUp + (task.catchUpWindow ? `, within ${task.catchUpWindow}` : ''),
              'Run timeout': task.runTimeout,
              'Pauses after':
                task.pauseAfterFailures && `${counted(task.pauseAfterFailures, 'failure')} in a row`,
              Created: <When at={task.createdAt} />,
              Id: <code>{task.id}</code>,
            }}
          />
        </Card>
      </div>
      {Array.isArray(routine) && <Steps title="Routine" steps={routine} />}
      {task.onFailure && <Steps title="After a failure" steps={task.onFailure} />}
      <h2>History</h2>
      <History taskId={task.id} />
    </Page>
  );
}

function Steps({ title, steps }: { title: string; steps: Step[] }): VNode {
  return (
    <details class="card">
      <summary>
        <h2>{title}</h2> <span class="muted">{counted(steps.length, 'step')}</span>
      </summary>
      <ol class="routine">
        {steps.map((step, index) => (
          <li>
            <StepName index={index} step={outlineOf(step)} />
            {restOf(step) && <Value value={restOf(step)} />}
          </li>
        ))}
      </ol>
    </details>
  );
}

function History({ taskId }: { taskId: string }): VNode {
  const live = useListing((paging) => call('GET /v1/tasks/:id/runs', taskId, paging), { taskId });
  const empty = (
    <Empty title="No runs yet">Every tick and event will be answered here, also one that does not run.</Empty>
  );
  return <LiveTable live={live} columns={RUN_COLUMNS} empty={empty} />;
}
