import type { Run, RunStep, Step, Task } from '@tickwright/core';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted, elapsed, roughDuration } from '../format.ts';
import { Badge, TONES } from '../parts/badge.tsx';
import { When } from '../parts/page.tsx';
import { Value } from '../parts/value.tsx';
import { paths } from '../paths.ts';
import { SettleCall } from './run-actions.tsx';
import { PartName, StepName } from './step-name.tsx';

/** Of a step's parts, this many are shown at first, and this many more of those that are not done. */
const PARTS_SHOWN = 5;

export function Timeline({ run, task }: { run: Run; task?: Task }): VNode {
  if (run.totalSteps === 0) return <p class="muted">No step ran.</p>;
  // A run keeps its outcomes, but not the routine that it began with.
  const steps = run.routine === undefined && Array.isArray(task?.routine) ? task.routine : [];
  const routine = steps.length === run.totalSteps ? steps : [];
  const mayDiffer = task && routine.length > 0 && run.startedAt !== null && task.updatedAt > run.startedAt;
  return (
    <>
      <ol class="timeline">
        {Array.from({ length: run.totalSteps }, (_, index) => {
          const record = run.steps.find((step) => step.index === index);
          return (
            <Entry run={run} record={record} name={<StepName index={index} step={routine[index]} />}>
              {record?.parts && <Parts run={run} index={index} parts={record.parts} step={routine[index]} />}
            </Entry>
          );
        })}
        {run.steps
          .filter(({ index }) => index >= run.totalSteps)
          .map((record) => (
            <Entry
              run={run}
              record={record}
              name={<span>After the failure, step {record.index - run.totalSteps}</span>}
            >
              {record.parts && <Parts run={run} index={record.index} parts={record.parts} />}
            </Entry>
          ))}
      </ol>
      {mayDiffer && (
        <p class="muted footnote">The task has changed since. Step names are from its current routine.</p>
      )}
    </>
  );
}

function Parts({
  run,
  index,
  parts,
  step,
}: {
  run: Run;
  index: number;
  parts: RunStep[];
  step?: Step;
}): VNode {
  const [isWhole, setWhole] = useState(false);
  const notable = parts.filter(({ status }) => status !== 'done').slice(0, PARTS_SHOWN);
  const shown = parts.filter((part, position) => isWhole || position < PARTS_SHOWN || notable.includes(part));
  return (
    <>
      <ol class="timeline">
        {shown.map((part) => (
          <Entry
            key={part.index}
            run={run}
            record={part}
            partOf={index}
            name={<PartName index={part.index} parent={step} />}
          />
        ))}
      </ol>
      {shown.length < parts.length && (
        <button class="link" onClick={() => setWhole(true)}>
          Show all {parts.length.toLocaleString()}
        </button>
      )}
    </>
  );
}

interface EntryProps {
  run: Run;
  record?: RunStep;
  /** The index of the step, for an item or a branch. */
  partOf?: number;
  name: VNode;
  children?: ComponentChildren;
}

function Entry({ run, record, partOf, name, children }: EntryProps): VNode {
  if (!record) {
    return (
      <li class="ahead">
        <div class="step-head">
          {name}
          <span class="muted">{run.completedAt === null ? 'Not started' : 'Not run'}</span>
        </div>
      </li>
    );
  }
  const { status, attempts, startedAt, completedAt, output, outputCut, error, waitingUntil, parts } = record;
  const took = elapsed(startedAt, completedAt ?? run.completedAt);
  const shareOfRun = (millis: number): string =>
    `${(100 * millis) / Math.max(1, elapsed(run.startedAt ?? startedAt, run.completedAt))}%`;
  return (
    <li class={TONES[status]}>
      <div class="step-head">
        {name}
        <Badge status={status} />
        {attempts > 1 && <span class="muted">{counted(attempts, 'attempt')}</span>}
        <span class="timing muted" title={`Started ${startedAt}`}>
          {roughDuration(took)}
          <span class="track">
            <span
              style={{
                left: shareOfRun(elapsed(run.startedAt ?? startedAt, startedAt)),
                width: shareOfRun(took),
              }}
            />
          </span>
        </span>
      </div>
      {waitingUntil && (
        <p>
          Waits until <When at={waitingUntil} />
        </p>
      )}
      {record.childId && <a href={paths.run(record.childId)}>Open the child</a>}
      {error && (
        <div class="step-error">
          <Value value={error} />
        </div>
      )}
      {status === 'unknown' && !parts && (
        <SettleCall
          run={run}
          step={partOf ?? record.index}
          part={partOf === undefined ? undefined : record.index}
        />
      )}
      {children}
      {output != null && !parts && <Value value={output} />}
      {outputCut && !parts && <p class="muted footnote">The history kept only the start of this output.</p>}
    </li>
  );
}
