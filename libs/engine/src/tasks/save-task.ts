import {
  type Problem,
  SYSTEM_OWNER,
  type SavedTask,
  type TaskContent,
  type TaskInput,
  TickwrightError,
  actingFor,
  checkStepCount,
  fieldError,
  instantSchema,
  maySee,
  nextTick,
  ownerOf,
  parseInput,
  quote,
  taskInputSchema,
} from '@tickwright/core';
import type { InputOf, Request } from '../handler.ts';
import { createdAtOf } from '../store/ids.ts';
import { defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';
import { untilSettled } from '../store/until-settled.ts';
import { type Change, type Refusal, changeTo, rememberScript } from './change-task.ts';
import { encodeDefinition } from './definition-codec.ts';
import { type Draft, changesNothing, draftTask, firesAlike } from './draft.ts';
import { type Derived, type StoredTask, readTask, requireTask, showTask } from './task-record.ts';

interface Identity {
  owner: string;
  key: string | undefined;
}

interface Save {
  definition: string;
  nextTick: number | undefined;
  dryRun: boolean | undefined;
}

const createScript = defineScript<
  Save & { record: Derived & { owner: string; key?: string } },
  string | Refusal
>('create-task', { admitsWork: true });

const updateScript = defineScript<
  Save & Change & { record: Derived; steps: number; isNewSchedule: boolean },
  'changed' | Refusal
>('update-task', { admitsWork: true });

/** An owner's tasks share a partition, so that its quota is checked in one script. The system's have no quota. */
export function homeOf(store: Store, owner: string, key: string): number {
  return store.partitionFor(owner === SYSTEM_OWNER ? key : owner);
}

export async function findByKey(store: Store, owner: string, key: string): Promise<StoredTask | undefined> {
  const id = await store.redis.hget(store.keys(homeOf(store, owner, key)).taskKeys, `${owner}\n${key}`);
  return id === null ? undefined : readTask(store, id);
}

type Registration = TaskInput & { dryRun?: boolean };

export function registerTask(request: Request, input: Registration): Promise<SavedTask> {
  const { owner } = request.caller;
  // A service that acts for one user may be passing on a body that this user wrote.
  if (owner !== undefined && (input.owner ?? owner) !== owner)
    throw fieldError(
      'forbidden',
      'owner',
      `this call acts for ${owner}; leave the field out, or act for ${quote(input.owner)}`,
    );
  return upsert(request, input);
}

function upsert(request: Request, input: Registration): Promise<SavedTask> {
  const caller = actingFor(request.caller, input.owner);
  const owner = ownerOf(caller);
  const { key, dryRun } = input;
  return untilSettled('task', async () => {
    const existing = key === undefined ? undefined : await findByKey(request.store, owner, key);
    if (existing && !maySee(caller, existing.record)) {
      throw fieldError(
        'conflict',
        'key',
        `${quote(key)} is in use on a runtime that this key does not list; choose another`,
      );
    }
    if (existing) return replace(request, existing, await draftTask(request, input, existing), dryRun);
    return draftTask(request, input).then(
      (draft) => create(request, { owner, key }, draft, dryRun),
      async (refusal: unknown) => {
        const task = await createdByEarlierTry(request, { owner, key });
        if (!task) throw refusal;
        return saved(task, 'created', dryRun);
      },
    );
  });
}

function homeOfNew({ store, once }: Request, { owner, key }: Identity): number {
  return homeOf(store, owner, key ?? (once ? `${once.key}.${once.part ?? 0}` : store.newToken()));
}

/** What was valid at a request's first try may not be at its repeat: a one-off's instant can pass between them. */
async function createdByEarlierTry(request: Request, identity: Identity): Promise<StoredTask | undefined> {
  const { store, once } = request;
  if (!once) return undefined;
  const key = store.keys(homeOfNew(request, identity)).idempotency + once.key;
  const [fingerprint, result] = await store.redis.hmget(key, 'fingerprint', String(once.part ?? 0));
  const id = result && fingerprint === once.fingerprint ? (JSON.parse(result) as string) : '';
  return store.holds('task', id) ? readTask(store, id) : undefined;
}

export async function registerBatch(
  request: Request,
  { tasks, dryRun }: InputOf<'tasks', 'registerBatch'>,
): Promise<{ items: (SavedTask | Problem)[] }> {
  const { maxBatch } = request.store.settings;
  if (tasks.length > maxBatch) {
    throw fieldError(
      'too_large',
      'tasks',
      `has ${tasks.length} tasks, over the limit of ${maxBatch}; send several batches`,
    );
  }
  // Tasks that share a key are saved in the order given, so that the last one stands.
  const lastByKey = new Map<string, Promise<unknown>>();
  const registerOne = async (task: unknown, index: number): Promise<SavedTask | Problem> => {
    // A hundred results to a key keep Redis's compact encoding.
    const once = request.once && {
      ...request.once,
      key: `${request.once.key}.${Math.floor(index / 100)}`,
      part: index,
    };
    try {
      checkStepCount(task, request.store.settings);
      const input = { ...parseInput(taskInputSchema, task), dryRun };
      const save = (): Promise<SavedTask> => upsert({ ...request, once }, input);
      if (input.key === undefined) return await save();
      const identity = `${ownerOf(actingFor(request.caller, input.owner))}\n${input.key}`;
      const saving = lastByKey.get(identity)?.then(save, save) ?? save();
      lastByKey.set(identity, saving);
      return await saving;
    } catch (error) {
      if (error instanceof TickwrightError) return error.toProblem();
      throw error;
    }
  };
  return { items: await Promise.all(tasks.map(registerOne)) };
}

export function updateTask(
  request: Request,
  id: string,
  { dryRun, ...patch }: InputOf<'tasks', 'update'>,
): Promise<SavedTask> {
  return untilSettled('task', async () => {
    const existing = await requireTask(request.store, request.caller, id);
    if (existing.record.status === 'cancelled')
      throw new TickwrightError('conflict', 'the task is cancelled; register a new one');
    const content: Record<string, unknown> = { ...existing.definition, runtime: existing.record.runtime };
    for (const [field, value] of Object.entries<unknown>(patch)) {
      if (value !== undefined) content[field] = value ?? undefined;
    }
    // Unlike a repeated registration, an update to "in 5m" counts from now.
    const isRelative = !instantSchema.optional().safeParse(patch.schedule?.at).success;
    const since = isRelative ? request.store.now() : existing.definition.since;
    const base = { ...existing, definition: { ...existing.definition, since } };
    return replace(request, existing, await draftTask(request, content as TaskContent, base), dryRun);
  });
}

async function create(
  request: Request,
  identity: Identity,
  { definition, derived }: Draft,
  dryRun: boolean | undefined,
): Promise<SavedTask | undefined> {
  const { store, once } = request;
  const partition = homeOfNew(request, identity);
  const record = { ...identity, ...derived };
  const result = await store.run(createScript, partition, {
    record,
    definition: encodeDefinition(definition),
    nextTick: firstTick(definition.schedule, definition.since),
    dryRun,
    once,
  });
  if (typeof result !== 'string') return retryOrThrow(result, identity.owner);
  if (result === 'changed')
    throw fieldError(
      'conflict',
      'Idempotency-Key',
      'was used for a task that has since been cancelled; send a new one',
    );
  const watermark = 'at' in definition.schedule ? 0 : result ? createdAtOf(result) : definition.since;
  // This may be a repeat, whose "in 5m" is later than the one that was stored.
  const stored = once && result && 'at' in definition.schedule ? await readTask(store, result) : undefined;
  return saved(
    {
      id: result,
      partition,
      definition: stored?.definition ?? definition,
      record: { ...record, status: 'active', revision: 1, watermark },
    },
    'created',
    dryRun,
  );
}

async function replace(
  { store, once }: Request,
  existing: StoredTask,
  draft: Draft,
  dryRun: boolean | undefined,
): Promise<SavedTask | undefined> {
  if (changesNothing(draft, existing)) {
    const first = once && !dryRun && (await store.run(rememberScript, existing.partition, { once }));
    return saved(existing, first === existing.id ? 'created' : 'unchanged', dryRun);
  }
  const { definition, derived } = draft;
  const isNewSchedule = !firesAlike(definition.schedule, existing.definition.schedule);
  const now = store.now();
  const result = await store.run(updateScript, existing.partition, {
    ...changeTo(existing, now, once),
    record: derived,
    definition: encodeDefinition(definition),
    steps: definition.routine.length,
    nextTick: firstTick(definition.schedule, now),
    isNewSchedule,
    dryRun,
  });
  if (typeof result !== 'string') return retryOrThrow(result, existing.record.owner);
  const watermark = isNewSchedule ? definition.since - 1 : existing.record.watermark;
  const planned = { ...existing, definition, record: { ...existing.record, ...derived, watermark } };
  return saved((dryRun ? undefined : await readTask(store, existing.id)) ?? planned, 'updated', dryRun);
}

/** A one-off's tick counts even when it is already a moment old. */
function firstTick(schedule: Draft['definition']['schedule'], now: number): number | undefined {
  return nextTick(schedule, 'at' in schedule ? 0 : now);
}

function saved(task: StoredTask, change: SavedTask['change'], dryRun: boolean | undefined): SavedTask {
  return Object.assign(showTask(task), { change, dryRun: dryRun ? (true as const) : undefined });
}

function retryOrThrow(refusal: Refusal, owner: string): undefined {
  if (refusal.refused !== 'quota') return undefined;
  const message = `${owner} is at its limit of ${refusal.quota} tasks, paused ones included; cancel one, or have its taskQuota raised`;
  throw new TickwrightError('quota_exceeded', message);
}
