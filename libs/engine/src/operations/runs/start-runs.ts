import {
  type Problem,
  type Run,
  type StartInput,
  TickwrightError,
  actingFor,
  checkMetadata,
  checkRoutine,
  checkRoutineInput,
  checkToolCall,
  checkedInput,
  descend,
  fieldError,
  ownerOf,
  parseInput,
  readAt,
  requireOwnOwner,
  requireRoutine,
  requireRuntime,
  startSchema,
  withFields,
} from '@tickwright/core';
import { type RunDraft, type Started, createdAtOf, earlierResult, startRun } from '@tickwright/state';
import { answerEach } from '../batch.ts';
import { type InputOf, type Request, checkInTurn } from '../request.ts';
import { homeOf } from '../tasks/task-identity.ts';
import { getRun } from './read-runs.ts';
import { showRun } from './show-run.ts';

async function draftRun(
  request: Request,
  start: StartInput,
  batchSize: number | undefined,
): Promise<RunDraft> {
  const { store, catalogue, caller } = request;
  const { tool, routine, metadata, concurrencyKey } = start;
  requireRuntime(caller, start.runtime);
  if (tool !== undefined && routine !== undefined)
    throw fieldError('invalid_request', 'routine', 'cannot stand beside tool; keep one of them');
  checkMetadata(metadata, store.settings);
  const input = checkedInput(start.input, store.settings);
  const runtime = await catalogue.require(start.runtime, caller);
  const steps = tool === undefined ? routine : [{ tool }];
  if (steps === undefined)
    throw fieldError('invalid_request', 'tool', 'is required, unless you give routine');
  await checkInTurn(request, (budget) => {
    if (typeof steps === 'string') checkRoutineInput(requireRoutine(runtime, steps), input);
    else if (tool === undefined) checkRoutine(steps, runtime, store.settings, ['routine'], budget);
    else checkToolCall(tool, input === undefined ? {} : input, runtime);
  });
  const at = start.at === undefined ? undefined : readAt(start.at, store.now(), ['at']);
  const lineage = descend(caller.cause, at ?? store.now(), store.settings);
  return {
    owner: ownerOf(caller),
    runtime: start.runtime,
    pool: runtime.pool,
    definition: { routine: steps, version: runtime.version },
    body: { tool, input, metadata, concurrencyKey, lineage },
    at,
    batchSize,
  };
}

/** What a read would show, which spares a batch a thousand reads. */
function showStarted(
  { owner, runtime, definition, body }: RunDraft,
  [id, tick, totalSteps, isBehind]: Started,
): Run {
  const isEarly = !isBehind && tick > createdAtOf(id);
  const run = {
    id,
    taskId: undefined,
    status: isEarly ? 'WAITING' : 'QUEUED',
    trigger: 'start',
    tick,
    totalSteps,
    extra: {
      routine: typeof definition.routine === 'string' ? definition.routine : undefined,
      reason: isBehind ? 'concurrency_key' : isEarly ? 'not_due' : undefined,
    },
    steps: new Map(),
    body: { owner, runtime, ...body },
    due: tick,
  } as const;
  return showRun(run, run.body);
}

async function start(given: Request, input: StartInput, batchSize?: number): Promise<Run> {
  const request = withFields(given, { caller: actingFor(given.caller, input.owner) });
  const { store, once, caller } = request;
  const owner = ownerOf(caller);
  const { concurrencyKey } = input;
  const partition = homeOf(store, owner, concurrencyKey ?? once?.key ?? store.newToken());
  const askedAt = store.now();
  let draft: RunDraft;
  try {
    draft = await draftRun(request, input, batchSize);
  } catch (refusal) {
    // What was valid at a request's first try may not be at its repeat: its `at` can pass between them.
    const earlier = once && (await store.view(partition, (reader) => earlierResult(reader, once)));
    if (!earlier) throw refusal;
    return getRun(request, (earlier as Started)[0]);
  }
  // An owner's starts go in turn, so they keep their order, and each is counted in the priority of the next.
  const started = await store.commit(startRun, partition, draft, {
    record: owner,
    once: once && withFields(once, { owner }),
    admitsWork: true,
  });
  if ('refused' in started)
    throw new TickwrightError('conflict', `${owner} is paused; an admin can resume it`);
  const isRepeat = createdAtOf(started[0]) < askedAt;
  return isRepeat ? getRun(request, started[0]) : showStarted(draft, started);
}

export function startOne(request: Request, input: StartInput): Promise<Run> {
  requireOwnOwner(request.caller, input.owner);
  return start(request, input);
}

export function startBatch(
  request: Request,
  { runs }: InputOf<'runs', 'startBatch'>,
): Promise<{ items: (Run | Problem)[] }> {
  return answerEach(request, 'runs', runs, (own, run) =>
    start(own, parseInput(startSchema, run), runs.length),
  );
}
