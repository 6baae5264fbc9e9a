import type { Engine } from '@tickwright/engine';
import { CONSOLE_PATH } from './console.ts';

/** The part of a job in bull-board's replies that says what it is. */
export interface ShownJob {
  name: string;
  data?: { subjects?: unknown; timetable?: unknown } | null;
  failedReason?: string;
  externalUrl?: { href: string; displayText: string };
}

const NAMES_SHOWN = 3;
const RUN_ID = /^run_[0-9a-f]+_\d+/gm;

/** Names a job after its first few tasks and their owners, and links it to the console. */
export async function labelJob(engine: Engine, job: ShownJob): Promise<ShownJob> {
  const { subjects, timetable } = job.data ?? {};
  if (typeof timetable === 'string') return { ...job, name: `Every task on ${timetable}` };
  // A timer's job has the name of the first id that it is for.
  const ids: string[] =
    job.failedReason?.match(RUN_ID) ?? (Array.isArray(subjects) ? subjects.map(String) : [job.name]);
  const first = ids.slice(0, NAMES_SHOWN);
  const found = await Promise.all(first.map((id) => engine.describeWork(id)));
  const linked = found.findIndex(Boolean);
  if (linked < 0) return job;

  const names = first.map((id, index) =>
    found[index] ? `${found[index].name} (${found[index].owner})` : id,
  );
  const others = (Array.isArray(subjects) ? subjects.length : 1) - first.length;
  return {
    ...job,
    name: names.join(', ') + (others > 0 ? ` and ${others} more` : ''),
    externalUrl: {
      href: pageOf(first[linked] ?? '', found[linked]?.owner ?? ''),
      displayText: 'Open in the console',
    },
  };
}

function pageOf(id: string, owner: string): string {
  if (id.startsWith('rewake_')) return `${CONSOLE_PATH}/rewakes?owner=${encodeURIComponent(owner)}`;
  return `${CONSOLE_PATH}/${id.startsWith('task_') ? 'tasks' : 'runs'}/${id}`;
}
