import { isDeepStrictEqual } from 'node:util';
import {
  type Schedule,
  type ScheduleInput,
  type TaskContent,
  type TaskDefaults,
  TickwrightError,
  checkRoutine,
  checkRoutineInput,
  checkTrigger,
  checkedInput,
  checkMetadata,
  descend,
  fieldError,
  formatDuration,
  nextTick,
  ownerOf,
  requireRoutine,
  requireRuntime,
  resolveSchedule,
  takesDefaultStart,
  ticksOf,
  toMillis,
} from '@tickwright/core';
import {
  type Definition,
  type Draft,
  type Policies,
  type StoredTask,
  triggerChannelOf,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { type Request, checkInTurn } from '../request.ts';

export async function draftTask(
  request: Request,
  content: TaskContent,
  existing?: StoredTask,
  onlyDefaults?: TaskDefaults,
): Promise<Draft> {
  const { store, catalogue, caller } = request;
  requireRuntime(caller, content.runtime);
  checkHistoryIsAllowed(request, content, existing?.definition);
  checkMetadata(content.metadata, store.settings);
  const runtime = await catalogue.require(content.runtime, caller);
  const defaults = onlyDefaults ?? runtime.taskDefaults;
  const { schedule: given, on } = content;
  const { schedule, since } = given
    ? await walkInTurn(request, given, () => settleSchedule(store, given, defaults, existing?.definition))
    : {
        schedule: undefined,
        since: existing && !existing.definition.schedule ? existing.definition.since : store.now(),
      };
  await checkInTurn(request, (budget) => {
    checkedInput(content.input, store.settings);
    if (on) checkTrigger(on, budget);
    const named = typeof content.routine === 'string' && requireRoutine(runtime, content.routine);
    // With no schedule, each event or caller may bring the input.
    if (named && (schedule ?? content.input)) checkRoutineInput(named, content.input);
    const steps = typeof content.routine === 'string' ? [] : content.routine;
    checkRoutine(steps, runtime, store.settings, ['routine'], budget, content.onFailure);
  });
  const definition: Definition = {
    name: content.name,
    description: content.description,
    set: content.set,
    metadata: content.metadata,
    schedule,
    on,
    routine: content.routine,
    input: content.input,
    onFailure: content.onFailure,
    runTimeout: content.runTimeout,
    overlap: content.overlap ?? defaults?.overlap,
    catchUp: content.catchUp ?? defaults?.catchUp,
    catchUpWindow: content.catchUpWindow ?? defaults?.catchUpWindow,
    pauseAfterFailures: content.pauseAfterFailures ?? defaults?.pauseAfterFailures,
    retention: content.retention ?? defaults?.retention,
    keepOutputs: content.keepOutputs ?? defaults?.keepOutputs,
    since,
    hasDefaultStart: (given && takesDefaultStart(given)) === true || undefined,
    earlierTimezone: ticksOf(schedule).repeats ? undefined : lastTimezoneOf(existing?.definition),
    version: runtime.version,
  };
  const { overlap, pauseAfterFailures, retention, keepOutputs } = definition;
  const policies: Policies = {
    runtime: content.runtime,
    pool: runtime.pool,
    timetable: ticksOf(schedule).timetable,
    channel: on && triggerChannelOf(on.eventType, on.eventKey),
    maxRuns: ticksOf(schedule).maxRuns,
    overlap,
    pauseAfter: pauseAfterFailures,
    keepRuns: retention?.runs,
    keepFor: retention?.age === undefined ? undefined : toMillis(retention.age),
    fullOutputs: keepOutputs === 'full' || undefined,
    lineage: ticksOf(schedule).repeats
      ? undefined
      : descend(caller.cause, nextTick(schedule, 0) ?? Infinity, store.settings),
  };
  return { definition, policies };
}

function lastTimezoneOf(definition: Definition | undefined): string | undefined {
  const schedule = definition?.schedule;
  return schedule && 'timezone' in schedule ? schedule.timezone : definition?.earlierTimezone;
}

/** A rule or a list can take tens of milliseconds to check, which a batch would multiply. */
async function walkInTurn<Result>(
  { store, caller, walking }: Request,
  { rrule, cron, except }: ScheduleInput,
  walk: () => Result,
): Promise<Result> {
  if (rrule === undefined && except === undefined && !Array.isArray(cron)) return walk();
  return store.timeShare.run(ownerOf(caller), () => {
    if (walking && walking.left <= 0) {
      const message =
        'the schedules before it took all the time that one batch may spend on checks; send it in another';
      throw fieldError('too_large', 'schedule', message);
    }
    const start = store.timers.elapsed();
    try {
      return walk();
    } finally {
      if (walking) walking.left -= store.timers.elapsed() - start;
    }
  });
}

/** Asking again for the same schedule keeps it, even when it says "in 5m" or has since run out. */
function settleSchedule(
  store: Store,
  input: ScheduleInput,
  defaults: TaskDefaults | undefined,
  existing: Definition | undefined,
): Pick<Definition, 'schedule' | 'since'> {
  const earlier = existing?.hasDefaultStart && existing.schedule;
  try {
    const schedule =
      existing && resolveSchedule(input, defaults, existing.since, { earlier, minInterval: 0 });
    if (schedule && firesAlike(schedule, existing.schedule)) return { schedule, since: existing.since };
  } catch (error) {
    if (!(error instanceof TickwrightError)) throw error;
  }
  const [now, { minInterval }] = [store.now(), store.settings];
  return { schedule: resolveSchedule(input, defaults, now, { earlier, minInterval }), since: now };
}

/** Another spelling, or another jitter, has the same ticks. */
export function firesAlike(a: Schedule | undefined, b: Schedule | undefined): boolean {
  return ticksOf(a).key === ticksOf(b).key;
}

export function changesNothing({ definition, policies }: Draft, existing: StoredTask): boolean {
  const [drafted, stored] = [
    { ...definition, version: existing.definition.version },
    existing.definition,
  ].map((each): unknown => JSON.parse(JSON.stringify(each)));
  const { runtime, pool } = existing.record;
  return policies.runtime === runtime && policies.pool === pool && isDeepStrictEqual(drafted, stored);
}

/** An upsert that keeps a schedule which has run out would be acknowledged, and its new routine never run. */
export function checkRoutineWillRun(
  { definition, policies }: Draft,
  { id, record, definition: stored }: StoredTask,
  now: number,
): void {
  const hasRunOut =
    record.status === 'finished' ||
    (record.status === 'paused' && nextTick(stored.schedule, now) === undefined);
  if (!hasRunOut || !stored.schedule || definition.on || !firesAlike(definition.schedule, stored.schedule))
    return;
  const work = ({ routine, input }: Definition): unknown => JSON.parse(JSON.stringify({ routine, input }));
  if (policies.runtime === record.runtime && isDeepStrictEqual(work(definition), work(stored))) return;
  throw fieldError(
    'conflict',
    'key',
    `belongs to ${id}, whose schedule has run out, so this routine would never run; ` +
      'give another schedule or key, or update that task and run it now',
  );
}

/** History is what fills Redis, so keeping more of it takes a key that allows it. */
function checkHistoryIsAllowed(
  { store, caller }: Request,
  content: TaskContent,
  existing: Definition | undefined,
): void {
  if (caller.role === 'admin' || caller.extendedHistory) return;
  const { historyRuns, historyAge } = store.settings;
  const { runs = 0, age = '0s' } = content.retention ?? {};
  const fix = 'only a key with extendedHistory may';
  if (content.keepOutputs === 'full' && existing?.keepOutputs !== 'full') {
    throw fieldError('forbidden', 'keepOutputs', `${fix} keep full outputs`);
  }
  if (
    (runs > historyRuns || toMillis(age) > historyAge) &&
    !isDeepStrictEqual(content.retention, existing?.retention)
  ) {
    throw fieldError(
      'forbidden',
      'retention',
      `${fix} keep more than ${historyRuns} runs or ${formatDuration(historyAge)}`,
    );
  }
}
