import type { TaskDigest, Why } from '@tickwright/core';
import type { ComponentChildren, VNode } from 'preact';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import { localTime } from '../format.ts';
import { type Tone, toneOf } from '../parts/badge.tsx';
import { When } from '../parts/page.tsx';
import { paths } from '../paths.ts';
import { reasonInWords } from '../runs/reasons.ts';

const CAUSES: Record<Why['cause'], { name: string; tone: Tone }> = {
  not_due: { name: 'Not due', tone: 'idle' },
  ran: { name: 'Ran', tone: 'idle' },
  running: { name: 'Running', tone: 'busy' },
  waiting: { name: 'Waiting', tone: 'busy' },
  queued: { name: 'Queued', tone: 'busy' },
  blocked: { name: 'Blocked', tone: 'warn' },
  skipped: { name: 'Skipped', tone: 'warn' },
  missed: { name: 'Missed', tone: 'warn' },
  task_paused: { name: 'Task paused', tone: 'warn' },
  owner_paused: { name: 'Owner paused', tone: 'warn' },
  task_finished: { name: 'Task finished', tone: 'idle' },
  task_cancelled: { name: 'Task cancelled', tone: 'idle' },
  no_worker: { name: 'No worker', tone: 'bad' },
  queue_paused: { name: 'Queue paused', tone: 'bad' },
};

const HELD_RUN_LEADS = {
  RUNNING: 'A run has stopped.',
  WAITING: 'A run cannot go on.',
  QUEUED: 'A run is queued.',
};

const WAIT_CODE = /(?<=Its run is )waiting(?: for its turn)? \(([a-z_]+)\)/;
const REASON_CODE = /(?<=It was skipped|It was missed) \(([a-z_]+)\)/;
const INSTANT = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)/;

/** A tick that ran takes the tone of its outcome. */
function lookOf({ why, recent }: TaskDigest): { name: string; tone: Tone } {
  const run = why.cause === 'ran' && recent.find(({ id }) => id === why.runId);
  return { ...CAUSES[why.cause], ...(run && { tone: toneOf(run) }) };
}

export function WhyBrief(digest: TaskDigest): VNode {
  const { why } = digest;
  const { name, tone } = lookOf(digest);
  if (why.cause === 'not_due' && why.tick === null) return <span class="muted">{name}</span>;
  return (
    <>
      <span class={`badge ${tone}`}>{name}</span>
      <p class="muted clamped" title={forReaders(why.explanation)}>
        {forReaders(why.explanation)}
      </p>
    </>
  );
}

export function WhyCallout({ children, ...digest }: TaskDigest & { children?: ComponentChildren }): VNode {
  const { why } = digest;
  const { name, tone } = lookOf(digest);
  const title = digest.task.schedule ? 'Last tick' : 'Latest';
  return (
    <section class={`callout why ${tone}`} aria-label={title}>
      <div>
        <p class="muted">
          {title} {why.tick && <When at={why.tick} />}
        </p>
        <h2>{name}</h2>
        <p>{forReaders(why.explanation)}</p>
      </div>
      <div class="actions">
        {why.blockedBy && <a href={paths.run(why.blockedBy)}>Open the blocking run</a>}
        {why.runId && <a href={paths.run(why.runId)}>Open its run</a>}
        <WorkerLink cause={why.cause} />
        {children}
      </div>
    </section>
  );
}

/** The last tick says nothing of a run that was asked for, and cannot start or has lost its worker. */
export function HeldRunCallout({ why, recent }: TaskDigest): VNode | null {
  // The oldest of each status is the first to need a worker.
  const oldest = isHeldUp(why)
    ? []
    : Object.entries(HELD_RUN_LEADS).flatMap(([status, lead]) => {
        const [id] = recent.flatMap((run) => (run.status === status ? run.id : [])).sort();
        return id ? { id, lead } : [];
      });
  const { data } = useLive(oldest.map(({ id }) => id).join(), () =>
    Promise.all(oldest.map(async ({ id, lead }) => ({ lead, ...(await call('GET /v1/runs/:id/why', id)) }))),
  );
  const held = data?.find(isHeldUp);
  return held ? <WorkerCallout {...held} explanation={`${held.lead} ${held.explanation}`} /> : null;
}

function isHeldUp({ cause }: Pick<Why, 'cause'>): boolean {
  return cause === 'no_worker' || cause === 'queue_paused';
}

/** Why no worker has a run. */
export function WorkerCallout({ cause, explanation }: Pick<Why, 'cause' | 'explanation'>): VNode {
  return (
    <div class={`callout ${CAUSES[cause].tone}`}>
      <div>
        <h2>{CAUSES[cause].name}</h2>
        <p>{explanation}</p>
      </div>
      <div class="actions">
        <WorkerLink cause={cause} />
      </div>
    </div>
  );
}

function WorkerLink({ cause }: Pick<Why, 'cause'>): VNode | null {
  if (cause === 'queue_paused') return <a href={paths.queues}>Open the queues</a>;
  return cause === 'no_worker' || cause === 'queued' ? <a href={paths.workers}>See the workers</a> : null;
}

/** An explanation names reasons and statuses by their codes, for programs. */
function forReaders(explanation: string): string {
  return withLocalTimes(explanation)
    .replace(WAIT_CODE, (_, code: string) => uncapitalized(reasonInWords(code)))
    .replace(REASON_CODE, (_, code: string) => `: ${uncapitalized(reasonInWords(code))}`)
    .replace(/(?<=ended as )[A-Z]+/, (status) => status.toLowerCase());
}

function uncapitalized(text: string): string {
  return text.charAt(0).toLowerCase() + text.slice(1);
}

function withLocalTimes(text: string): string {
  const isInstant = (part: string, index: number): boolean =>
    index % 2 === 1 && !Number.isNaN(Date.parse(part));
  return text
    .split(INSTANT)
    .map((part, index) => (isInstant(part, index) ? localTime(part) : part))
    .join('');
}
