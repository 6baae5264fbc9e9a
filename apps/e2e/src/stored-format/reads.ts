import type { Engine } from '@tickwright/engine';
import { until } from '../support/until.ts';

/** A method's name and its arguments. */
export type Question = [method: string, ...args: unknown[]];
export type Read = [question: Question, answer: any];

const RUN_STATUSES = 'QUEUED RUNNING WAITING SUCCESS PARTIAL FAILURE CANCELLED SKIPPED MISSED'.split(' ');
const ENVELOPE_STATUSES = 'pending firing fired failed dropped cancelled'.split(' ');
const PAGED = /^(tasks|runs|rewakes|approvals)\.list$|^tasks\.history$|^owners\.export$/;

/** Reads that are more than one call, or whose answers name the present. */
const COMPOSITES = {
  'approvals.of': (engine: Engine, owner: string) => ask(engine.as(owner) as Engine, ['approvals.list', {}]),

  async 'overview.runs'(engine: Engine, input) {
    const { items } = await engine.overview.runs(input);
    return items
      .filter(({ ended, lateness }) => lateness || Object.keys(ended).length > 0)
      .map(({ ended, lateness }) => ({ ended, lateness }));
  },

  async metrics(engine: Engine) {
    const stored = /^(tickwright_(?:runs_total|takeovers_total|tick_lateness|pending_waits)\S*) (\S+)$/gm;
    return Object.fromEntries(
      [...(await engine.metrics()).matchAll(stored)].map(([, name, value]) => [name, value]),
    );
  },

  /** By owner, since partitions are read side by side. An id holds a place in each, so ids are left out too. */
  async 'activity.follow'(engine: Engine, input) {
    const byOwner: Record<string, object[]> = {};
    let heardAt = Date.now();
    const subscription = await engine.activity.follow(({ id: _id, ...activity }) => {
      heardAt = Date.now();
      if (activity.type === 'activity.gap') byOwner.gap = [];
      else (byOwner[`${activity.owner} ${activity.taskId ?? activity.runtime}`] ??= []).push(activity);
    }, input);
    // A follower is never told that it has caught up.
    await until(() => Object.keys(byOwner).length > 1 && Date.now() - heardAt > 500);
    await subscription.close();
    return byOwner;
  },
};

/** A list's answer is the items of all its pages, and a refusal's is its code. */
export async function ask(engine: Engine, [method, ...args]: Question) {
  if (method in COMPOSITES) return COMPOSITES[method](engine, ...args);
  const [group, name] = method.split('.');
  const call = engine[group][name];
  if (!PAGED.test(method)) return call(...args).catch(({ code }) => ({ refused: code }));
  const items: unknown[] = [];
  for (let cursor; cursor !== null;) {
    const page = await call(...args.slice(0, -1), { ...(args.at(-1) as object), limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  return items;
}

/** Every read that depends only on what is stored. `ticking` names the tasks whose last tick changes with the time. */
export async function* questionsFor(engine: Engine, ticking: Set<string>): AsyncGenerator<Question> {
  const tasks = [
    ...(await ask(engine, ['tasks.list', {}])),
    ...(await ask(engine, ['tasks.list', { status: 'cancelled' }])),
  ];
  const runs = await ask(engine, ['runs.list', {}]);
  const envelopes = await ask(engine, ['rewakes.list', { status: 'all' }]);
  const distinct = (field: string, records = [...tasks, ...envelopes]) =>
    new Set(records.map((record) => record[field]).filter(Boolean));

  for (const { id } of runs) yield ['runs.get', id];
  for (const id of distinct('approvalId', runs)) yield ['approvals.get', id];
  for (const { id } of envelopes) yield ['rewakes.get', id, {}];
  for (const { id } of tasks) {
    yield ['tasks.get', id];
    yield ['tasks.history', id, {}];
    if (!ticking.has(id)) yield ['tasks.why', id];
  }
  yield [
    'overview.tasks',
    {
      ids: tasks
        .map(({ id }) => id)
        .filter((id) => !ticking.has(id))
        .slice(-12),
    },
  ];
  for (const { id } of (await engine.keys.list()).items) yield ['keys.get', id];

  for (const method of [
    'tasks.list',
    'runs.list',
    'rewakes.list',
    'approvals.list',
    'keys.list',
    'runtimes.list',
  ])
    yield [method, {}];
  for (const status of ['active', 'paused', 'finished', 'cancelled']) yield ['tasks.list', { status }];
  for (const field of ['key', 'set'])
    for (const value of distinct(field, tasks)) yield ['tasks.list', { [field]: value }];
  for (const status of RUN_STATUSES) yield ['runs.list', { status }];
  yield ['runs.list', { outcomeUnknown: true }];
  for (const status of ['all', ...ENVELOPE_STATUSES]) yield ['rewakes.list', { status }];
  for (const hookId of distinct('hookId')) yield ['rewakes.list', { runtime: 'agent:test', hookId }];
  yield ['approvals.of', 'user:kim'];
  for (const runtime of distinct('runtime')) {
    for (const method of ['tasks.list', 'runs.list', 'rewakes.list']) yield [method, { runtime }];
    yield ['rewakes.getQuota', runtime];
    yield ['standingApprovals.list', runtime];
  }
  for (const [index, owner] of [...distinct('owner')].sort().entries()) {
    yield ['owners.get', owner];
    for (const method of ['tasks.list', 'runs.list', 'rewakes.list']) yield [method, { owner }];
    yield ['approvals.of', owner];
    // An export scans the whole store, so a crowd's owners are sampled.
    if (index < 20) yield ['owners.export', owner, {}];
  }
  for (const range of ['hour', 'day']) yield ['overview.runs', { range }];
  yield ['metrics'];
  yield ['activity.follow', { after: '0-0_0-0' }];
}

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
const show = (value: unknown) => JSON.stringify(value)?.slice(0, 300);

/** A line for each place where `found` lacks what `wanted` has. `onObjects` hears of each pair of objects on the way. */
export function compare(
  wanted: any,
  found: any,
  path = '',
  onObjects?: (wanted: object, found: object, path: string) => void,
): string[] {
  if (wanted === undefined || wanted === found) return [];
  const isList = Array.isArray(wanted);
  if (
    !isObject(wanted) ||
    !isObject(found) ||
    isList !== Array.isArray(found) ||
    (isList && wanted.length !== found.length)
  )
    return [`${path} is ${show(found)} and not ${show(wanted)}`];
  if (!isList) onObjects?.(wanted, found, path);
  return Object.keys(wanted).flatMap((key) =>
    compare(wanted[key], found[key], isList ? `${path}[${key}]` : `${path}.${key}`, onObjects),
  );
}

/** Asks every question again. A later release may add a field, but not one that the recorded release gave elsewhere in that place. */
export async function compareReads(engine: Engine, reads: Iterable<Read> | AsyncIterable<Read>) {
  const differences: string[] = [];
  const [known, added] = [new Set<string>(), new Map<string, string>()];
  let count = 0;
  for await (const [question, answer] of reads) {
    const name = show(question);
    const noteFields = (wanted: object, found: object, path: string) => {
      const place = question[0] + path.replace(/\[\d+\]/g, '[]');
      for (const field of Object.keys(wanted)) known.add(`${place}.${field}`);
      for (const field of Object.keys(found))
        if (!(field in wanted)) added.set(`${place}.${field}`, `${name}${path}.${field}`);
    };
    const found = JSON.parse(JSON.stringify(await ask(engine, question)));
    for (const line of compare(answer, found, '', noteFields)) differences.push(name + line);
    count += 1;
  }
  for (const [place, example] of added) if (known.has(place)) differences.push(`${example} was not there`);
  return { count, differences, newFields: [...added.keys()].filter((place) => !known.has(place)) };
}
