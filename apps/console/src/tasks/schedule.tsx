import type { TaskDigest } from '@tickwright/core';
import type { VNode } from 'preact';
import { localTime } from '../format.ts';
import { When } from '../parts/page.tsx';

export function ScheduleInWords({ task: { schedule, on }, description }: TaskDigest): VNode {
  if (!schedule) return <>{on ? `On the event ${on.eventType}` : 'Only when asked'}</>;
  return (
    <>
      {description ?? `Once, on ${localTime(schedule.at ?? '')}`}
      <p class="muted">{schedule.timezone}</p>
      {on && <p>And on the event {on.eventType}</p>}
    </>
  );
}

export function NextFires({ nextFires }: Pick<TaskDigest, 'nextFires'>): VNode {
  if (nextFires.length === 0) return <span class="muted">None</span>;
  const shareMinute = new Set(nextFires.map((fire) => localTime(fire))).size < nextFires.length;
  return (
    <>
      {nextFires.map((fire) => (
        <p>
          <When at={fire} withSeconds={shareMinute} />
        </p>
      ))}
    </>
  );
}
