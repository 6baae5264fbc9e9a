import { SYSTEM_OWNER, splitRuntimeId } from '@tickwright/core';
import { hasUnknownCall } from '@tickwright/runtime';
import {
  Change,
  KEY_NAMES,
  type Keyspace,
  type Partition,
  type Reader,
  Snapshot,
  chunksOfRuntime,
  failuresOf,
  hookIndexOf,
  isBounded,
  isLive,
  isPending,
  keyFieldOf,
  kindOf,
  loadApproval,
  labelPrefix,
  loadBody,
  loadEnvelope,
  loadEvent,
  loadEventWait,
  loadFailedRun,
  loadRow,
  loadTask,
  loadWholeTask,
  loadWork,
  mayOverlap,
  membersKey,
  ownerRowsOf,
  ownerTasksKey,
  pairsOf,
  runIn,
  runtimePrefix,
  scheduleOf,
  splitMember,
  statusIndexOf,
  triggerEntriesOf,
} from '@tickwright/state';
import { countedBytes, recountBytes } from '@tickwright/state/recount';
import { groupBy } from '../chaos/checks/groups.ts';

// Works out from the records alone what each index and count must hold. Commits are atomic, so this is true at any instant.

type Name = keyof typeof KEY_NAMES;

export const SETS: Name[] = [
  'tasks',
  'ownerTasks',
  'ownerTasksByStatus',
  'runtimeTasks',
  'runtimeRuns',
  'tasksByStatus',
  'timetables',
  'members',
  'runs',
  'history',
  'ownerRuns',
  'runsByStatus',
  'envelopes',
  'envelopeExpiries',
  'ownerEndedEnvelopes',
  'pending',
  'ownerPending',
  'runtimePending',
  'hookPending',
  'approvals',
  'principalApprovals',
  'listeners',
  'triggers',
  'limits',
  'overlapping',
  'eventRuns',
  'keyQueue',
  'labels',
];

/** Sets that a busy store may well lack. */
const SETS_OF_FAILURES: Name[] = [
  'ownerRowsByStatus',
  'runtimeEntries',
  'failingTasks',
  'boundedTasks',
  'failedEditions',
  'unknownRuns',
  'ownerUnknownRuns',
  'unsettled',
];

/** What an empty store has, what admins set, and the counts of runs, which outlive them. */
const LASTING: Name[] = [
  'meta',
  'runtimes',
  'publishers',
  'routines',
  'routinesPublished',
  'routineBody',
  'routineHolders',
  'workers',
  'leaderLock',
  'reachable',
  'owners',
  'activity',
  'activityMeta',
  'activityOwners',
  'activityThinned',
  'runCounts',
];

/** One partition, read directly. */
export class Contents {
  readonly keys: Partition['keys'];
  readonly keyspace: Keyspace;
  readonly #partition: Partition;
  /** Its keys, by what they have before any id. */
  readonly #families: Map<unknown, string[]>;

  constructor(keyspace: Keyspace, partition: Partition) {
    this.keyspace = keyspace;
    this.#partition = partition;
    this.keys = partition.keys;
    const { base } = this.keys;
    const own = keyspace.keys().filter((key) => key.startsWith(base));
    this.#families = groupBy(own, (key) =>
      key.slice(base.length, key.indexOf(':', base.length) + 1 || undefined),
    );
  }

  keysOf(...names: Name[]) {
    return names.flatMap((name) => this.#families.get(KEY_NAMES[name]) ?? []);
  }

  keysBut(names: Name[]) {
    const spared = new Set(this.keysOf(...names));
    return [...this.#families.values()].flat().filter((key) => !spared.has(key));
  }

  idsOf(name: Name) {
    return this.keysOf(name).map((key) => key.slice(this.keys[name].length));
  }

  fields(key: string) {
    return new Map(pairsOf(this.#ask('HGETALL', key)));
  }

  members(key: string, upTo = '+inf') {
    return pairsOf(this.#ask('ZRANGEBYSCORE', key, '-inf', upTo, 'Infinity')).map(([member]) => member);
  }

  /** The records that exist, by id. */
  load<Item>(ids: Iterable<string>, load: (reader: Reader, id: string) => Item | undefined) {
    const [snapshot, all] = [new Snapshot(0), [...ids]];
    const loadAll = () => {
      const reader = new Change(snapshot, this.#partition);
      return reader.peek(() => all.map((id) => [id, load(reader, id)] as const));
    };
    loadAll();
    const { read, accept } = snapshot.nextRead(0);
    accept(this.keyspace.read(read));
    return new Map(loadAll().filter(([, item]) => item) as [string, Item][]);
  }

  #ask(...command: string[]) {
    return this.keyspace.read({ commands: [command], ids: 0 }).replies[0] as string[];
  }
}

/** Notes that a set must have this member. */
type Owe = (key: string, member: string) => void;

function* differences(what: string, found: Iterable<string>, owed: Iterable<string>) {
  const [has, wants] = [new Set(found), new Set(owed)];
  for (const each of wants) if (!has.has(each)) yield `${what} lacks ${each}`;
  for (const each of has) if (!wants.has(each)) yield `${what} has a stray ${each}`;
}

function compareCounts(what: string, found: Map<string, string>, amounts: [string, number][]) {
  const sums = new Map<string, number>();
  for (const [name, amount] of amounts) sums.set(name, (sums.get(name) ?? 0) + amount);
  return differences(what, [...found].map(String), [...sums].map(String));
}

const tasksIn = (store: Contents) => store.load(store.fields(store.keys.taskRecords).keys(), loadTask);
const workIn = (store: Contents) => [...store.load(store.fields(store.keys.work).keys(), loadWork).values()];
const bodiesIn = (store: Contents) => store.load(store.fields(store.keys.runBodies).keys(), loadBody);

function* auditTasks(store: Contents, owe: Owe) {
  const { keys } = store;
  const tasks = tasksIn(store);
  const awaited = new Set([
    ...store.keysOf('timers').flatMap((key) => store.members(key)),
    ...[...store.fields(keys.outboxJobs).values()].flatMap((json) => JSON.parse(json).subjects),
  ]);
  const wholes = store.load(tasks.keys(), loadWholeTask);
  const hasSchedule = ({ id }) => wholes.has(id) && scheduleOf(wholes.get(id)!) !== undefined;
  const toTidy = new Set(store.members(keys.expiries));
  const failures = store.load(tasks.keys(), (reader, id) => failuresOf(reader, tasks.get(id)!));
  for (const task of tasks.values()) {
    const { id, owner, status, pool, timetable } = task;
    for (const key of [keys.tasks, ownerTasksKey(keys, owner, status)]) owe(key, id);
    if (status !== 'active') owe(keys.tasksByStatus + status, id);
    if (isLive(task) && failures.get(id)) owe(keys.failingTasks, id);
    if (
      status === 'active' &&
      timetable &&
      hasSchedule(task) &&
      isBounded(wholes.get(id)!.definition.schedule!)
    )
      owe(keys.boundedTasks, id);
    if (!isLive(task) && !toTidy.has(id)) yield `${id} has ended, but would never be deleted`;
    const needsTimer =
      status === 'active' ? !timetable && hasSchedule(task) : task.paused?.until !== undefined;
    if (needsTimer && !awaited.has(id)) yield `${id} has neither a timer nor a job`;
    if (isLive(task)) for (const entry of triggerEntriesOf(task)) owe(keys.triggers, entry);
    if (status !== 'active' || !timetable) continue;
    owe(keys.timetables + pool, timetable);
    owe(membersKey(keys, pool, timetable), id);
  }
  yield* differences('the definitions', store.fields(keys.taskDefinitions).keys(), tasks.keys());
  const live = [...tasks.values()].filter(isLive);
  yield* compareCounts(
    'the quotas',
    store.fields(keys.ownerCounts),
    live.map(({ owner }) => [owner, 1]),
  );
  for (const [field, id] of store.fields(keys.taskKeys))
    if (!tasks.has(id) || keyFieldOf(tasks.get(id)!) !== field)
      yield `a key leads to ${id}, which does not have it`;
}

function* auditRuns(store: Contents, owe: Owe) {
  const { keys } = store;
  const tasks = tasksIn(store);
  const open = workIn(store)
    .filter(({ id }) => kindOf(id) === 'run')
    .map(runIn);
  const failed = [...store.load(store.fields(keys.failedRuns).keys(), loadFailedRun).values()];
  const rows = store.load(store.idsOf('row'), loadRow);
  const setAside = new Set(store.keysOf('unsettled').flatMap((key) => store.members(key)));
  const bodies = bodiesIn(store);
  for (const { id, taskId, status } of [
    ...rows.values(),
    ...open.map((run) => ({ ...run, status: 'RUNNING' as const })),
  ]) {
    const home = taskId ? tasks.get(taskId) : bodies.get(id);
    if (!home) yield `${id} has outlived its ${taskId ? 'task' : 'body'}`;
    const indexes = [
      keys.runs,
      taskId && (setAside.has(id) ? keys.unsettled : keys.history) + taskId,
      keys.ownerRuns + home?.owner,
      statusIndexOf(store, status),
    ];
    for (const key of indexes) if (key) owe(key, id);
  }

  const all = [...tasks.values()];
  const inLine = new Set(all.flatMap(({ exclusive = [], queued = [] }) => [exclusive, queued].flat()));
  for (const { id, taskId, trigger } of open) {
    if (rows.has(id)) yield `${id} is both open and ended`;
    if (taskId && !inLine.delete(id))
      owe(keys[trigger === 'event' ? 'eventRuns' : 'overlapping'] + taskId, id);
  }
  for (const id of inLine) yield `a task waits for ${id}, which is not open`;
  for (const { id, taskId, edition } of [...open, ...failed])
    if (
      edition !== (tasks.get(taskId)?.edition ?? 0) &&
      !store.fields(keys.pastDefinitions + taskId).has(String(edition))
    )
      yield `the definition of ${id} is gone`;
  const versions = [
    ...store
      .keysOf('routines')
      .flatMap((key) => [...store.fields(key).values()].map((entry) => entry.split(' ')[0]!)),
    ...[...open, ...failed].flatMap(({ rare }) => rare.routine?.version ?? []),
  ];
  yield* differences("the routines' versions", store.idsOf('routineBody'), versions);
  yield* compareCounts(
    "the routines' holders",
    store.fields(keys.routineHolders),
    versions.map((version) => [version, 1]),
  );
  for (const { id, taskId } of failed) {
    if (!rows.has(id)) yield `${id} is kept whole, but has no row`;
    if (taskId !== undefined) owe(keys.failedEditions + taskId, id);
  }
  const unknown = [
    ...open.filter(({ rare }) => rare.hasUnknown),
    ...[...rows.values()].filter(({ steps }) => hasUnknownCall(steps)),
  ];
  for (const { id, taskId } of unknown)
    for (const key of [
      keys.unknownRuns,
      keys.ownerUnknownRuns + (tasks.get(taskId) ?? bodies.get(id))?.owner,
    ])
      owe(key, id);
  yield* compareCounts(
    "the tasks' counts of rows",
    new Map(all.filter((task) => task.rows).map((task) => [task.id, String(task.rows)])),
    [...rows.values()]
      .filter(({ id, taskId }) => tasks.get(taskId)?.rows !== undefined && !setAside.has(id))
      .map(({ taskId }) => [taskId, 1]),
  );
}

/** What runs have of their own: bodies, labels, concurrency keys and children. */
function* auditOnDemand(store: Contents, owe: Owe) {
  const { keys } = store;
  const open = new Map(
    workIn(store).flatMap((work) => (kindOf(work.id) === 'run' ? [[work.id, runIn(work)]] : [])),
  );
  const rows = store.load(store.idsOf('row'), loadRow);
  const expiring = new Set(store.members(keys.runExpiries));
  const labelled = [...store.load(tasksIn(store).keys(), loadWholeTask).values()].map(
    ({ id, record, definition }) => [id, { ...record, ...definition }] as const,
  );
  for (const id of bodiesIn(store).keys())
    if (!open.has(id) && !rows.has(id)) yield `the body of ${id} has outlived it`;
  for (const [id, { owner, metadata = {} }] of [...bodiesIn(store), ...labelled])
    for (const pair of Object.entries(metadata))
      for (const scope of [undefined, owner]) owe(keys.labels, labelPrefix(scope, ...pair) + id);
  for (const { id, taskId } of rows.values())
    if (!taskId && !expiring.has(id)) yield `${id} would never be deleted`;
  yield* compareCounts(
    'the open runs with no task',
    store.fields(keys.startedCounts),
    [...open.values()].flatMap(({ taskId, owner }) => (taskId ? [] : [[owner, 1]])),
  );

  const keyed = [...open.values()].filter(({ rare }) => rare.keyPlace);
  for (const [queue, runs] of groupBy(keyed, ({ owner, runtime, rare }) =>
    [owner, runtime, rare.concurrencyKey].join('\n'),
  )) {
    for (const { id } of runs) owe(keys.keyQueue + queue, id);
    const holders = runs.filter(({ rare }) => rare.keyPlace === 'first').length;
    if (holders !== 1) yield `${holders} runs hold the key ${queue}`;
  }
  for (const { id, rare } of open.values())
    for (const child of (rare.waits ?? []).flatMap(({ children }) => children?.open ?? []))
      if (open.get(child)?.rare.parent?.id !== id) yield `${id} waits for ${child}, which will never tell it`;
}

/** The indexes of lists by runtime, and by owner with status. */
function* auditLists(store: Contents, owe: Owe) {
  const { keys } = store;
  const [tasks, bodies] = [tasksIn(store), bodiesIn(store)];
  const rows = [...store.load(store.idsOf('row'), loadRow).values()];
  const open = workIn(store).flatMap((work) => (kindOf(work.id) === 'run' ? runIn(work) : []));
  const withoutTask = [...rows, ...open].flatMap(({ id, taskId }) =>
    taskId ? [] : { id, runtime: bodies.get(id)?.runtime ?? '' },
  );
  const shared = new Set(store.members(keys.runtimeEntries));
  for (const { id, runtime } of [...tasks.values(), ...withoutTask]) {
    const { base } = splitRuntimeId(runtime);
    if (tasks.has(id) && shared.has(runtimePrefix(base) + id))
      owe(keys.runtimeEntries, runtimePrefix(base) + id);
    else owe(chunksOfRuntime(keys, kindOf(id), runtime), id);
    if (runtime !== base) owe(keys.runtimeEntries, runtimePrefix(runtime) + id);
  }
  const others = rows.filter(({ status }) => status !== 'SUCCESS');
  for (const { id, taskId, status } of others) {
    const { key, prefix } = ownerRowsOf(keys, (tasks.get(taskId) ?? bodies.get(id))?.owner ?? '', status);
    owe(key, prefix + id);
  }
  // A task whose runs may overlap only notes that it has had such a row.
  const all = [...tasks.values()].filter(({ otherRows }) => otherRows);
  const uncounted = new Set(all.filter(mayOverlap).map(({ id }) => id));
  yield* compareCounts(
    "the tasks' counts of rows that are no success",
    new Map(all.flatMap(({ id, otherRows }) => (uncounted.has(id) ? [] : [[id, String(otherRows)]]))),
    others.flatMap(({ taskId }) => (taskId && !uncounted.has(taskId) ? [[taskId, 1]] : [])),
  );
}

function* auditWork(store: Contents, owe: Owe) {
  const { keys } = store;
  const work = workIn(store);
  const deadlines = new Set(store.members(keys.deadlines));
  const jobs = store.fields(keys.outboxJobs);
  for (const { id, holder, takeoverAt } of work)
    if (holder && !deadlines.delete(id) && takeoverAt === undefined) yield `${id} is held with no deadline`;
  for (const id of deadlines) yield `${id} has a deadline, but no holder`;
  yield* differences(
    'the outbox',
    store.keysOf('outbox').flatMap((key) => store.members(key)),
    jobs.keys(),
  );
  for (const limit of store.fields(keys.limitRules).keys()) owe(keys.limits, limit);
}

function* auditRewakes(store: Contents, owe: Owe) {
  const { keys } = store;
  const envelopes = store.load(store.idsOf('envelope'), loadEnvelope);
  for (const envelope of envelopes.values()) {
    const { id, owner, runtime, hookId, endedAt } = envelope;
    owe(keys.envelopes, id);
    if (endedAt !== undefined) owe(keys.envelopeExpiries, id);
    if (endedAt !== undefined && owner !== SYSTEM_OWNER) owe(keys.ownerEndedEnvelopes + owner, id);
    const indexes = [
      keys.pending,
      keys.ownerPending + owner,
      keys.runtimePending + runtime,
      hookIndexOf(store, runtime, hookId),
    ];
    if (isPending(envelope)) for (const key of indexes) owe(key, id);
  }
  yield* differences("the envelopes' bodies", store.idsOf('envelopeBody'), envelopes.keys());
}

function* auditWaits(store: Contents, owe: Owe) {
  const { keys } = store;
  for (const { id, status, owner, approvers } of store.load(store.idsOf('approval'), loadApproval).values()) {
    const indexes = [keys.approvals, ...[owner, ...approvers].map((each) => keys.principalApprovals + each)];
    if (status === 'pending') for (const key of indexes) owe(key, id);
  }
  const stored = store.members(keys.eventExpiries);
  const holders = [...stored, ...store.members(keys.eventsFanningOut)];
  for (const wait of store.load(store.fields(keys.waits).keys(), loadEventWait).values()) {
    if ('event' in wait) holders.push(wait.event);
    else for (const entry of wait.entries) owe(keys.listeners, entry);
  }
  const counted = store
    .idsOf('event')
    .map((id) => [id, store.fields(keys.event + id).get('holders')!] as const);
  yield* compareCounts(
    "the events' holders",
    new Map(counted),
    holders.map((id) => [id, 1]),
  );
  const events = [...store.load(stored, loadEvent).values()];
  yield* compareCounts(
    "the events' bytes",
    store.fields(keys.eventBytes),
    events.map(({ owner, bytes }) => [owner, bytes]),
  );
}

function auditBytes(store: Contents) {
  const [counted, owed] = [countedBytes, recountBytes].map((count) =>
    Object.entries(count(store.keyspace, store.keys)).map(String),
  );
  return differences('the stored bytes', counted!, owed!);
}

/** Where an index or a count disagrees with the records. */
export function* audit(store: Contents) {
  const owed: string[] = [];
  for (const part of [
    auditTasks,
    auditRuns,
    auditOnDemand,
    auditLists,
    auditWork,
    auditRewakes,
    auditWaits,
    auditBytes,
  ])
    yield* part(store, (key, member) => owed.push(`${member} in ${key}`));
  const found = store.keysOf(...SETS, ...SETS_OF_FAILURES).flatMap((key) => {
    const isTimetable = key.startsWith(store.keys.members);
    return store.members(key).map((member) => `${isTimetable ? splitMember(member).id : member} in ${key}`);
  });
  yield* differences('an index', found, owed);
}

/** The keys of work that has yet to end. */
export function unfinishedWork(store: Contents, now: number) {
  const due = store.keysOf('timetables').filter((key) => store.members(key, String(now)).length > 0);
  return [
    ...due,
    ...store.keysOf(
      'work',
      'lease',
      'outboxJobs',
      'timers',
      'sweepCursors',
      'pending',
      'waits',
      'approvals',
      'eventsFanningOut',
      'eventsToCopy',
      'limits',
      'permits',
      'reservations',
      'waitQueue',
      'cancelledWaiters',
      'deferredRuns',
    ),
  ];
}

/** What must be gone once every task is cancelled and all has expired. */
export const remains = (store: Contents) => store.keysBut(LASTING);
