import type { VNode } from 'preact';
import { useLocation } from 'preact-iso/router';
import { call } from '../api/call.ts';
import { useLive } from '../api/use-live.ts';
import { counted } from '../format.ts';
import { paths, withQuery } from '../paths.ts';
import { OwnerAction } from '../tasks/task-actions.tsx';
import { hasAnything, ownersNamed } from './namesakes.ts';

/** Above a list that is filtered by owner. */
export function OwnerSummary({ owner }: { owner: string }): VNode | null {
  const { path, query } = useLocation();
  const { data } = useLive(owner, () =>
    Promise.all([call('GET /v1/owners/:owner', owner), ownersNamed(owner.slice(owner.indexOf(':') + 1))]),
  );
  if (!data) return null;
  const [info, namesakes] = data;
  const { tasks, paused } = info;
  return (
    <div class={`callout ${paused ? 'warn' : 'idle'}`}>
      <p>
        <strong>{info.owner}</strong> has {hasAnything(info) ? counted(tasks, 'task') : 'nothing here'}
        {paused && ` and was paused by ${paused.by}${paused.reason ? `: ${paused.reason}` : ''}`}
      </p>
      <div class="actions">
        {namesakes
          .filter((other) => other !== info.owner)
          .map((other) => (
            <a href={withQuery(path, { ...query, owner: other, cursor: null })}>Search for {other}</a>
          ))}
        <a href={paths.owner(info.owner)}>See its budgets</a>
        {hasAnything(info) && <OwnerAction owner={info.owner} isPaused={paused !== undefined} />}
      </div>
    </div>
  );
}
