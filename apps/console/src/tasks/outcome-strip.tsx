import type { TaskDigest } from '@tickwright/core';
import type { VNode } from 'preact';
import { inWords, localTime } from '../format.ts';
import { toneOf } from '../parts/badge.tsx';
import { paths } from '../paths.ts';

const PLACES = 12;

/** Oldest on the left. The marks differ in height as well as colour. The task's page has the same runs for the keyboard. */
export function OutcomeStrip({ recent }: Pick<TaskDigest, 'recent'>): VNode {
  if (recent.length === 0) return <span class="muted">No runs yet</span>;
  return (
    <span class="strip">
      {Array.from({ length: PLACES - recent.length }, () => (
        <span />
      ))}
      {recent.toReversed().map(({ id, status, scheduledFor, count = 1, outcomeUnknown }) => {
        const label = `${inWords(status)}${count > 1 ? ` ×${count}` : ''}${outcomeUnknown ? ', outcome unknown' : ''}, ${localTime(scheduledFor)}`;
        return (
          <a
            key={id}
            class={toneOf({ status, outcomeUnknown })}
            href={paths.run(id)}
            title={label}
            aria-label={label}
            tabIndex={-1}
          />
        );
      })}
    </span>
  );
}
