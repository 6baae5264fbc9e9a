import type { Attention } from '@tickwright/core';
import type { VNode } from 'preact';
import { paths } from '../paths.ts';

export function PoolWarnings({ pools }: Pick<Attention, 'pools'>): VNode {
  return (
    <>
      {pools.map(({ pool, cause, runtimes, hasWork }) => (
        <div key={pool} class={`callout ${hasWork ? 'bad' : 'idle'}`}>
          <div>
            <strong>
              {cause === 'no_worker'
                ? `No worker serves the pool ${pool}`
                : `A queue of the pool ${pool} is paused`}
            </strong>
            <p>
              {hasWork ? 'This holds up the work of' : 'Nothing is scheduled or waiting on'}{' '}
              {runtimes.join(', ')}.
            </p>
          </div>
          <div class="actions">
            {cause === 'no_worker' ? (
              <a href={paths.workers}>See the workers</a>
            ) : (
              <a href={paths.queues}>Open the queues</a>
            )}
          </div>
        </div>
      ))}
    </>
  );
}
