import type { Change, Reader, WorkJob } from '../change/change.ts';
import { createdAtOf } from '../ids.ts';

// How work reaches a worker. A job is only a hint to look at some ids, since their records decide what happens, so a
// late or doubled job is harmless. It is stored before it is added: a lost job can be added again, a lost record cannot.

const BATCH_SIZE = 100;
/** Below this many jobs' worth, work is spread thinner, so that a fleet shares it. */
const JOBS_BEFORE_PACKING = 10;
const OVERDUE_PAGE = 200;

type Entry = Omit<WorkJob, 'kind' | 'id'>;

/** An entry as it is stored, and as bull-board shows it. */
export interface JobData {
  subjects: string[];
  turn: number;
}

export function addJob(change: Change, entry: Entry): void {
  const { keys, now } = change;
  const id = change.newId('job');
  change.setField(
    keys.outboxJobs,
    id,
    JSON.stringify({ subjects: entry.workIds, turn: entry.priority } satisfies JobData),
  );
  change.addMember(keys.outbox + entry.pool, id, now + (entry.delay ?? 0));
  change.jobs.push({ kind: 'work', id, ...entry });
}

export function deliver(change: Change, pool: string, workId: string, priority = 0): void {
  const due = change.deliveries.get(pool);
  if (due) due.push({ workId, priority });
  else change.deliveries.set(pool, [{ workId, priority }]);
}

/** An id has one timer. One delayed job wakes a worker for all those of an instant, and the sweep packs them. */
export function deliverAt(
  change: Change,
  pool: string,
  workId: string,
  due: number,
  priority?: number,
  sharesJob?: boolean,
): void {
  if (due <= change.now) return deliver(change, pool, workId, priority);
  change.addMember(change.keys.timers + pool, workId, due);
  change.jobs.push({ kind: 'set-timer', pool, workId, due, sharesJob });
}

/** The first timer from `from` on, if it is near enough to need a delayed job. */
export function comingTimer(
  reader: Reader,
  pool: string,
  from: number,
): [workId: string, due: number] | undefined {
  const range = { min: from, max: Math.max(from, reader.now + reader.settings.lease), limit: 1 };
  return reader.peek(() => reader.scored(reader.keys.timers + pool, range))[0];
}

export function clearTimer(change: Change, pool: string, workId: string, due: number | undefined): void {
  if (due === undefined) return;
  change.removeMember(change.keys.timers + pool, workId);
  if (due > change.now) change.jobs.push({ kind: 'clear-timer', pool, workId, due });
}

export function packDeliveries(change: Change): void {
  for (const [pool, due] of change.deliveries) {
    // A priority counts an owner's work, so a high one shows that these are the end of a long line.
    const ahead = Math.max(0, due.reduce((least, { priority }) => Math.min(least, priority), Infinity) - 1);
    const size = Math.min(
      BATCH_SIZE,
      Math.ceil(Math.max(ahead + due.length, change.crowd) / JOBS_BEFORE_PACKING),
    );
    for (let first = 0; first < due.length; first += size) {
      const batch = due.slice(first, first + size);
      const priority = Math.min(...batch.map((each) => each.priority));
      addJob(change, { pool, workIds: batch.map(({ workId }) => workId), priority });
    }
  }
  change.deliveries.clear();
}

export function dropJob(change: Change, pool: string, id: string): void {
  change.removeMember(change.keys.outbox + pool, id);
  change.setField(change.keys.outboxJobs, id, undefined);
}

/** Gives a page of one pool's jobs to another. Returns how many there were. */
export function moveJobs(change: Change, from: string, pool: string): number {
  const jobs = change.scored(change.keys.outbox + from, { limit: OVERDUE_PAGE });
  for (const [id] of jobs) {
    const json = change.field(change.keys.outboxJobs, id);
    dropJob(change, from, id);
    if (json === undefined) continue;
    const { subjects, turn } = JSON.parse(json) as JobData;
    addJob(change, { pool, workIds: subjects, priority: turn });
  }
  return jobs.length;
}

/** Drops a job's entry once each of its ids is claimed or needs nothing. Those that got no slot go back as a new job. */
export function completeJob(change: Change, { id, ...rest }: Entry & { id: string }): void {
  dropJob(change, rest.pool, id);
  if (rest.workIds.length > 0) addJob(change, rest);
}

/** Hands one worker the entries that have waited too long, and hides them from the others for a while. */
export function takeOverdueJobs(
  change: Change,
  { pool, patience }: { pool: string; patience: number },
): { jobs: WorkJob[]; hasMore: boolean } {
  const { keys, settings, now } = change;
  const overdue = change.peek(() =>
    change.scored(keys.outbox + pool, { max: now - patience, limit: OVERDUE_PAGE }),
  );
  const jobs = overdue.flatMap(([id]): WorkJob[] => {
    const json = change.peek(() => change.field(keys.outboxJobs, id));
    if (json === undefined) return [];
    // An old entry is most likely in a backlog, so it is looked at less often, down to about once a lease.
    const nextLook = now + Math.min(settings.lease, Math.floor((now - createdAtOf(id)) / 2));
    // With XX, an entry that was dropped meanwhile stays dropped, and a backlog that is moving causes no conflict.
    change.send('ZADD', keys.outbox + pool, 'XX', String(nextLook), id);
    const { subjects, turn } = JSON.parse(json) as JobData;
    return [{ kind: 'work', pool, id, workIds: subjects, priority: turn }];
  });
  return { jobs, hasMore: overdue.length === OVERDUE_PAGE };
}
