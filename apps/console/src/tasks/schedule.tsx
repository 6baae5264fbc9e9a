import type { TaskDigest } from '@tickwright/core';
import type { VNode } from 'preact';
import { localTime } from '../format.ts';
import { When } from '../parts/page.tsx';

export function ScheduleInWords({ task: { schedule }, description }: TaskDigest): VNode {
  return (
    <>
      {description ?? `Once, on ${localTime(schedule.at ?? '')}`}
      <p class="muted">{schedule.timezone}</p>
    </>
  );
}

export function NextFires({ nextFires }: Pick<TaskDigest, 'nextFires'>): VNode {
  if (nextFires.length === 0) return <span class="muted">None</span>;
  return (
    <>
      {nextFires.map((fire) => (
        <p>
          <When at={fire} />
        </p>
      ))}
    </>
  );
}
