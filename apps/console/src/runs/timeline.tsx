import type { FailedAttempt, Run, RunStep, StepOutline } from '@tickwright/core';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted, elapsed, inWords, localTime, roughDuration } from '../format.ts';
import { Badge, TONES } from '../parts/badge.tsx';
import { When } from '../parts/page.tsx';
import { Value } from '../parts/value.tsx';
import { paths } from '../paths.ts';
import { type Place, hasDoubt, isLoop, isUnknownCall, partsOf, stepsOf } from './places.ts';
import { IdempotencyKey } from './resume-run.tsx';
import { SettleCall } from './run-actions.tsx';
import { StepName } from './step-name.tsx';

/** How many of a step's parts are shown at first, and how many more a click adds. */
const SHOWN = { items: 5, calls: 20, troubled: 20, more: 100 };

/** The order of a loop's items. The first four are its troubled ones. */
const BY_URGENCY = ['unknown', 'failed', 'running', 'waiting', 'cancelled', 'done', 'skipped'] as const;
type Standing = (typeof BY_URGENCY)[number];

const FOLLOW_UPS: Record<FailedAttempt['followedBy'], string> = {
  retry: 'retried',
  resume: 'resumed',
  skip: 'skipped',
  done: 'settled as done',
};

function standingOf({ cancelled, status }: RunStep): Standing {
  return cancelled ? 'cancelled' : status;
}

function urgencyOf({ record }: Place): number {
  return hasDoubt(record) ? 0 : BY_URGENCY.indexOf(standingOf(record));
}

function isTroubled(place: Place): boolean {
  return urgencyOf(place) < BY_URGENCY.indexOf('cancelled');
}

/** Such as "1 unknown, 2 failed", of the parts that a step went past. */
function describeTroubles(place: Place): string {
  const urgencies = partsOf(place).filter(isTroubled).map(urgencyOf);
  return BY_URGENCY.flatMap((standing, urgency) => {
    const count = urgencies.filter((each) => each === urgency).length;
    return count > 0 ? `${count.toLocaleString()} ${standing}` : [];
  }).join(', ');
}

export function Timeline({ run, outline }: { run: Run; outline: StepOutline[] }): VNode {
  if (run.totalSteps === 0) return <p class="muted">No step ran.</p>;
  const steps = stepsOf(run, outline);
  const afterFailure = steps.filter(({ record }) => record.index >= run.totalSteps);
  return (
    <>
      <ol class="timeline">
        {Array.from({ length: run.totalSteps }, (_, index) => {
          const place = steps.find(({ record }) => record.index === index);
          if (place) return <Entry run={run} place={place} />;
          return (
            <li class="ahead">
              <div class="step-head">
                <StepName index={index} step={outline[index]} />
                <span class="muted">{run.completedAt === null ? 'Not started' : 'Not run'}</span>
              </div>
            </li>
          );
        })}
      </ol>
      {afterFailure.length > 0 && (
        <>
          <h3>After the failure</h3>
          <ol class="timeline">
            {afterFailure.map((place) => (
              <Entry run={run} place={place} />
            ))}
          </ol>
        </>
      )}
      {outline.length === 0 && <p class="muted footnote">The names of this run’s steps were not kept.</p>}
    </>
  );
}

interface Props {
  run: Run;
  place: Place;
}

function Entry({ run, place }: Props): VNode {
  const { record } = place;
  const { attempts, error, parts, progress, childId } = record;
  // A step with parts stays open around them while its run is parked.
  const standing =
    run.status === 'WAITING' && parts && record.status === 'running' ? 'waiting' : standingOf(record);
  const troubles = standing === 'done' ? describeTroubles(place) : '';
  return (
    <li class={troubles ? 'warn' : TONES[standing]}>
      <div class="step-head">
        <Name place={place} />
        {troubles ? <span class="badge warn">Done, {troubles}</span> : <Badge status={standing} />}
        {attempts > 1 && <span class="muted">{counted(attempts, 'attempt')}</span>}
        {attempts > 0 && <Timing run={run} record={record} />}
      </div>
      {record.item !== undefined && (
        <Labelled label="Value">
          <Value value={record.item} isCut={record.itemCut} />
        </Labelled>
      )}
      <Awaited record={record} />
      {childId && <a href={paths.run(childId)}>Open the child</a>}
      {record.earlierAttempts && <EarlierAttempts attempts={record.earlierAttempts} />}
      {error && (
        <div class="step-error">
          <Value value={error} />
        </div>
      )}
      <IdempotencyKey record={record} />
      {isUnknownCall(place) && <SettleCall run={run} place={place} />}
      {progress !== undefined && (
        <Labelled label="Progress">
          <Value value={progress} />
        </Labelled>
      )}
      {parts && <Parts run={run} place={place} />}
      <Output place={place} />
    </li>
  );
}

function Name({ place: { record, outline, parent } }: { place: Place }): VNode {
  const { index, name } = record;
  if (name !== undefined) return <StepName index={index} step={{ kind: 'tool', name }} />;
  if (!parent || outline) return <StepName index={index} step={outline} />;
  return <span>{`${isLoop(parent) ? 'Item' : 'Part'} ${index}`}</span>;
}

function Labelled({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <div class="labelled">
      <span class="muted">{label}</span>
      {children}
    </div>
  );
}

function Timing({ run, record: { startedAt, completedAt } }: { run: Run; record: RunStep }): VNode {
  const took = elapsed(startedAt, completedAt ?? run.completedAt);
  const start = run.startedAt ?? startedAt;
  const shareOfRun = (millis: number): string =>
    `${Math.min(100, (100 * millis) / Math.max(1, elapsed(start, run.completedAt)))}%`;
  return (
    <span class="timing muted" title={`Started ${startedAt}`}>
      {roughDuration(took)}
      <span class="track">
        <span style={{ left: shareOfRun(elapsed(start, startedAt)), width: shareOfRun(took) }} />
      </span>
    </span>
  );
}

function Awaited({ record: { event, prompt, waitingUntil } }: { record: RunStep }): VNode {
  return (
    <>
      {event && (
        <p>
          The event <code>{event.type}</code> with the key <code>{event.key}</code>
        </p>
      )}
      {prompt && <blockquote class="prompt">{prompt}</blockquote>}
      {waitingUntil && (
        <p>
          Waits until <When at={waitingUntil} />
        </p>
      )}
    </>
  );
}

function EarlierAttempts({ attempts }: { attempts: FailedAttempt[] }): VNode {
  return (
    <ol class="attempts">
      {attempts.map(({ attempt, error, followedBy, at }) => (
        <li>
          <span class="muted">Attempt {attempt}:</span> <code>{error}</code>{' '}
          <span class="muted" title={at}>
            · {FOLLOW_UPS[followedBy]} {localTime(at)}
          </span>
        </li>
      ))}
    </ol>
  );
}

function Output({ place }: { place: Place }): VNode | null {
  const { prompt, output, outputCut, parts, item, progress } = place.record;
  // The output of a loop or a group is only that of its parts again.
  if (output == null || parts?.some(({ name }) => name === undefined)) return null;
  if (prompt !== undefined && !outputCut) {
    const { decision = '', by, at, comment } = output as Partial<Record<string, string>>;
    return (
      <p>
        <strong>{inWords(decision)}</strong>
        {by && ` by ${by}`}
        {at && `, ${localTime(at)}`}
        {comment && `: “${comment}”`}
      </p>
    );
  }
  const value = <Value value={output} isCut={outputCut} />;
  return (parts ?? item ?? progress) === undefined ? value : <Labelled label="Output">{value}</Labelled>;
}

/** A loop shows its troubled items first. Branches and a durable tool's calls keep their order, and the latest are shown. */
function Parts({ run, place }: Props): VNode {
  const [added, setAdded] = useState(0);
  const hasItems = isLoop(place);
  const parts = hasItems ? partsOf(place).sort((a, b) => urgencyOf(a) - urgencyOf(b)) : partsOf(place);
  const room = (hasItems ? SHOWN.items : SHOWN.calls) + added;
  const wanted = new Set([
    ...parts.filter(isTroubled).slice(0, SHOWN.troubled),
    ...(hasItems ? parts.slice(0, room) : parts.slice(-room)),
  ]);
  const more = wanted.size < parts.length && (
    <button class="link" onClick={() => setAdded(added + SHOWN.more)}>
      Show {parts.length <= room + SHOWN.more ? 'all' : 'more of'} {parts.length.toLocaleString()}
    </button>
  );
  return (
    <>
      {(hasItems || parts.length > SHOWN.items) && <PartCounts place={place} />}
      {!hasItems && more}
      <ol class="timeline">
        {parts
          .filter((part) => wanted.has(part))
          .map((part) => (
            <Entry key={part.record.index} run={run} place={part} />
          ))}
      </ol>
      {hasItems && more}
    </>
  );
}

function PartCounts({ place }: { place: Place }): VNode {
  const { parts = [], totalItems = parts.length } = place.record;
  return (
    <p class="counts">
      <span>{counted(totalItems, isLoop(place) ? 'item' : 'call')}</span>
      {BY_URGENCY.map((standing) => {
        const count = parts.filter((part) => standingOf(part) === standing).length;
        return (
          count > 0 && (
            <span class={`badge ${TONES[standing]}`}>
              {count.toLocaleString()} {standing}
            </span>
          )
        );
      })}
      {totalItems > parts.length && (
        <span class="muted">{(totalItems - parts.length).toLocaleString()} not started</span>
      )}
    </p>
  );
}
