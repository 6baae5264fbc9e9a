import type { TaskDigest, Why } from '@tickwright/core';
import type { ComponentChildren, VNode } from 'preact';
import { localTime } from '../format.ts';
import { type Tone, toneOf } from '../parts/badge.tsx';
import { When } from '../parts/page.tsx';
import { paths } from '../paths.ts';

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
      <p class="muted clamped" title={why.explanation}>
        {withLocalTimes(why.explanation)}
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
        <p>{withLocalTimes(why.explanation)}</p>
      </div>
      <div class="actions">
        {why.blockedBy && <a href={paths.run(why.blockedBy)}>Open the blocking run</a>}
        {why.runId && <a href={paths.run(why.runId)}>Open its run</a>}
        {(why.cause === 'no_worker' || why.cause === 'queued') && <a href={paths.workers}>See the workers</a>}
        {why.cause === 'queue_paused' && <a href={paths.queues}>Open the queues</a>}
        {children}
      </div>
    </section>
  );
}

function withLocalTimes(text: string): string {
  const isInstant = (part: string, index: number): boolean =>
    index % 2 === 1 && !Number.isNaN(Date.parse(part));
  return text
    .split(INSTANT)
    .map((part, index) => (isInstant(part, index) ? localTime(part) : part))
    .join('');
}
