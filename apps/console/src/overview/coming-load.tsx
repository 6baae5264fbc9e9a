import type { Load } from '@tickwright/core';
import type { VNode } from 'preact';
import { clockTime, counted, sum } from '../format.ts';
import { Card } from '../parts/page.tsx';
import { Chart } from './chart.tsx';
import { countScale } from './scales.ts';

export function ComingLoad({ tasks, hours, largest }: Load): VNode {
  const counts = hours.map(({ ticks }) => ticks);
  const scale = countScale(Math.max(...counts));
  return (
    <div class="columns with-aside level">
      <Chart
        title="The coming 24 hours"
        legend={`${counted(sum(counts), 'tick')} from ${counted(tasks, 'task')}`}
        spans={hours}
        scale={scale}
        marks={({ ticks }) =>
          ticks > 0 && <span class="bar busy" style={{ height: scale.heightOf(ticks) }} />
        }
        describe={({ ticks }) => counted(ticks, 'tick')}
        blank={sum(counts) === 0 && 'No task is due'}
      />
      <Card title="Largest timetables">
        {largest.length === 0 && <p class="muted">None fires in the coming 24 hours.</p>}
        <ul class="ranking">
          {largest.map((timetable) => (
            <li>
              <div>
                <p class="clamped">{timetable.description}</p>
                <p class="muted">
                  {timetable.timezone} · next at {clockTime(timetable.nextTick)}
                </p>
              </div>
              <span>{counted(timetable.tasks, 'task')}</span>
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
