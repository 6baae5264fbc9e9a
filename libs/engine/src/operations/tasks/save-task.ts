import {
  type Caller,
  type Problem,
  SECOND,
  type SavedTask,
  type TaskContent,
  TickwrightError,
  actingFor,
  applyTaskPatch,
  boundedJson,
  fieldError,
  instantSchema,
  maySee,
  ownerOf,
  parseInput,
  quote,
  requireOwnOwner,
  refuseLongNumbers,
  requireRuntime,
  taskInputSchema,
  ticksOf,
  withFields,
} from '@tickwright/core';
import { type State, toState, withState } from '@tickwright/runtime';
import {
  type Draft,
  type Identity,
  type StoredTask,
  type TaskRefusal,
  changeNothing,
  createTask,
  createdAtOf,
  earlierResult,
  nameOf,
  updateTask,
} from '@tickwright/state';
import { answerEach } from '../batch.ts';
import type { InputOf, Request } from '../request.ts';
import { untilSettled } from '../until-settled.ts';
import { changesNothing, checkRoutineWillRun, draftTask, firesAlike } from './draft.ts';
import { findHolder, readTask, requireTask, showTask } from './read-tasks.ts';
import { answersForDigest, digestOfContent, homeOf } from './task-identity.ts';

const WALKING_PER_BATCH = 3 * SECOND;

type Registration = InputOf<'tasks', 'register'>;

export function registerTask(request: Request, input: Registration): Promise<SavedTask> {
  requireOwnOwner(request.caller, input.owner);
  return upsert(request, input);
}

async function upsert(request: Request, input: Registration): Promise<SavedTask> {
  const { owner, key, dryRun, deduplicate, keepRuntime, ...content } = input;
  const caller = actingFor(request.caller, owner);
  const digest = deduplicate && key === undefined ? digestOfContent(content) : undefined;
  const identity = { owner: ownerOf(caller), key, digest };
  const created = deduplicate ? await createUnlessRefused(request, identity, content, dryRun) : undefined;
  if (created) return created;
  return untilSettled('task', async () => {
    const holder = await findHolder(request.store, identity);
    if (holder && key !== undefined) {
      checkTakeover(caller, holder, input);
      const draft = await draftTask(request, content, holder);
      checkRoutineWillRun(draft, holder, request.store.now());
      return replace(request, holder, draft, dryRun);
    }
    if (holder && answersForDigest(holder.record) && maySee(caller, holder.record))
      return leaveUnchanged(request, holder, dryRun);
    return draftTask(request, content).then(
      (draft) => create(request, identity, draft, { supersedes: holder?.id, dryRun }),
      async (refusal: unknown) => {
        const task = await createdByEarlierTry(request, identity);
        if (!task) throw refusal;
        return saved(task, 'created', dryRun);
      },
    );
  });
}

/** Where a repeat is the exception, this spares the search for one. After a refusal, the search decides. */
async function createUnlessRefused(
  request: Request,
  identity: Identity,
  content: TaskContent,
  dryRun: boolean | undefined,
): Promise<SavedTask | undefined> {
  try {
    return await create(request, identity, await draftTask(request, content), { dryRun });
  } catch (error) {
    if (error instanceof TickwrightError && error.status < 500) return undefined;
    throw error;
  }
}

function checkTakeover(
  caller: Caller,
  { record }: StoredTask,
  { key, runtime, keepRuntime }: Registration,
): void {
  const refuse = (where: string): TickwrightError =>
    fieldError('conflict', 'key', `${quote(key)} is in use on ${where}; choose another`);
  if (!maySee(caller, record)) throw refuse('a runtime that this key does not list');
  if (keepRuntime && record.runtime !== runtime) throw refuse('another runtime');
}

function homeOfNew({ store, once }: Request, identity: Identity): number {
  const name = nameOf(identity) ?? (once ? `${once.key}.${once.part ?? 0}` : store.newToken());
  return homeOf(store, identity.owner, name);
}

/** What was valid at a request's first try may not be at its repeat: a one-off's instant can pass between them. */
async function createdByEarlierTry(request: Request, identity: Identity): Promise<StoredTask | undefined> {
  const { store, once } = request;
  if (!once) return undefined;
  const result = await store
    .view(homeOfNew(request, identity), (reader) => earlierResult(reader, once))
    .catch(() => undefined);
  const id = typeof result === 'string' ? result : '';
  return store.holds('task', id) ? readTask(store, id) : undefined;
}

export function registerBatch(
  request: Request,
  { tasks, dryRun }: InputOf<'tasks', 'registerBatch'>,
): Promise<{ items: (SavedTask | Problem)[] }> {
  const batch = { ...request, walking: { left: WALKING_PER_BATCH } };
  // Tasks that share a key are saved in the order given, so that the last one stands.
  const lastByKey = new Map<string, Promise<unknown>>();
  return answerEach(batch, 'tasks', tasks, (own, task) => {
    const input = Object.assign(parseInput(taskInputSchema, task), { dryRun });
    const save = (): Promise<SavedTask> => upsert(own, input);
    if (input.key === undefined) return save();
    const identity = `${ownerOf(actingFor(request.caller, input.owner))}\n${input.key}`;
    const saving = lastByKey.get(identity)?.then(save, save) ?? save();
    lastByKey.set(identity, saving);
    return saving;
  });
}

export function patchTask(
  request: Request,
  id: string,
  { dryRun, state: values, ...patch }: InputOf<'tasks', 'update'>,
): Promise<SavedTask> {
  const { maxStateBytes: bytes, maxDepth: depth } = request.store.settings;
  if (values) refuseLongNumbers(boundedJson(values, ['state'], { bytes, depth }), ['state']);
  const state = values && toState(values);
  return untilSettled('task', async () => {
    const existing = await requireTask(request.store, request.caller, id);
    if (existing.record.status === 'cancelled')
      throw new TickwrightError('conflict', 'the task is cancelled; register a new one');
    const stored = { ...existing.definition, runtime: existing.record.runtime };
    const runtime = patch.runtime ?? stored.runtime;
    requireRuntime(request.caller, runtime);
    const { taskDefaults } = await request.catalogue.require(runtime, request.caller);
    const { content, defaults } = applyTaskPatch(stored, patch, taskDefaults);
    // Unlike a repeated registration, an update to "in 5m" counts from now.
    const isRelative = !instantSchema.nullish().safeParse(patch.schedule?.at).success;
    const since = isRelative ? request.store.now() : existing.definition.since;
    const base = { ...existing, definition: { ...existing.definition, since } };
    const draft = await draftTask(request, content, base, defaults);
    const { maxRuns, scheduledRuns = 0 } = existing.record;
    // Another cron or end must not hand out the same `maxRuns` again, unless it revives a task that used them up.
    const keepsRunCount = draft.policies.maxRuns === maxRuns && scheduledRuns < (maxRuns ?? 0);
    return replace(request, existing, draft, dryRun, { keepsRunCount, state });
  });
}

async function create(
  request: Request,
  identity: Identity,
  { definition, policies }: Draft,
  { supersedes, dryRun }: { supersedes?: string; dryRun: boolean | undefined },
): Promise<SavedTask | undefined> {
  const { store, once } = request;
  const partition = homeOfNew(request, identity);
  const creation = { identity, definition, policies, supersedes, dryRun };
  const result = await store.commit(createTask, partition, creation, {
    record: identity.owner,
    once: dryRun ? undefined : once && withFields(once, { owner: identity.owner }),
    admitsWork: true,
  });
  if (typeof result !== 'string') return retryOrThrow(result, identity.owner);
  if (result === 'changed')
    throw fieldError(
      'conflict',
      'Idempotency-Key',
      'was used for a task that has since been cancelled, has finished or was changed; send a new one',
    );
  const watermark = !ticksOf(definition.schedule).repeats
    ? 0
    : result
      ? createdAtOf(result)
      : definition.since;
  // This may be a repeat, whose "in 5m" is later than the one that was stored.
  const countsFromNow = definition.hasDefaultStart ?? !ticksOf(definition.schedule).repeats;
  const stored = once && result && countsFromNow ? await readTask(store, result) : undefined;
  return saved(
    {
      id: result,
      definition: stored?.definition ?? definition,
      record: { id: result, ...identity, ...policies, status: 'active', revision: 1, priority: 0, watermark },
    },
    'created',
    dryRun,
  );
}

async function leaveUnchanged(
  { store, once }: Request,
  existing: StoredTask,
  dryRun: boolean | undefined,
): Promise<SavedTask> {
  const first = once && !dryRun && (await store.commitTo(existing.id, changeNothing, undefined, { once }));
  return saved(existing, first === existing.id ? 'created' : 'unchanged', dryRun);
}

async function replace(
  request: Request,
  existing: StoredTask,
  draft: Draft,
  dryRun: boolean | undefined,
  { keepsRunCount = false, state }: { keepsRunCount?: boolean; state?: State | null } = {},
): Promise<SavedTask | undefined> {
  if (state === undefined && changesNothing(draft, existing))
    return leaveUnchanged(request, existing, dryRun);
  const { store, once } = request;
  const { definition, policies } = draft;
  const isNewSchedule = !firesAlike(definition.schedule, existing.definition.schedule);
  const { id, revision } = existing.record;
  const update = { id, revision, definition, policies, isNewSchedule, keepsRunCount, state, dryRun };
  const result = await store.commitTo(id, updateTask, update, {
    once: dryRun ? undefined : once,
    admitsWork: true,
  });
  if (typeof result !== 'string') return retryOrThrow(result, existing.record.owner);
  const watermark = isNewSchedule ? definition.since - 1 : existing.record.watermark;
  const planned = { ...existing, definition, record: { ...existing.record, ...policies, watermark } };
  if (state !== undefined) planned.record.state = state ? withState(existing.record.state, state) : undefined;
  return saved((dryRun ? undefined : await readTask(store, existing.id)) ?? planned, 'updated', dryRun);
}

function saved(task: StoredTask, change: SavedTask['change'], dryRun: boolean | undefined): SavedTask {
  return Object.assign(showTask(task), { change, dryRun: dryRun ? (true as const) : undefined });
}

function retryOrThrow(refusal: TaskRefusal, owner: string): undefined {
  if (refusal.refused !== 'quota') return undefined;
  const message = `${owner} is at its limit of ${refusal.quota} tasks, paused ones included; cancel one, or have its taskQuota raised`;
  throw new TickwrightError('quota_exceeded', message);
}
