import type { Engine } from '@tickwright/engine';
import { LONG } from './config.js';

/** One story as it was told in a store. */
export interface Case {
  story: string;
  owner: string;
  /** Its number in the crowd of a filled store. */
  copy?: number;
  taskId?: string;
  runId?: string;
  envelopeId?: string;
  /** What the story's `prepare` gave. */
  kept?: any;
}

export interface Scene extends Case {
  admin: Engine;
  /** Acts for the owner. */
  client: ReturnType<Engine['as']>;
  /** Waits for this outline. */
  reach: (...outline: string[]) => Promise<unknown>;
}

/** A state to leave in a store, and what must become of it. An outline lists a history or a chain, oldest first. */
export interface Story {
  name: string;
  /** It begins before the one real tick, or else shortly before the last worker is killed. */
  isAtTick?: boolean;
  /** A filled store has many copies of it. */
  crowd?: 'ended' | 'open';
  owner?: string;
  /** A task with no `schedule` has one that never comes, and is run by hand once unless it `isIdle`. */
  task?: object;
  isIdle?: boolean;
  rewake?: object;
  prepare?: (scene: Scene) => Promise<unknown>;
  /** How many of its calls hang. */
  hangs?: number;
  /** The outline when the last worker is killed. */
  before?: string[];
  afterKill?: (scene: Scene) => Promise<unknown>;
  /** Its ticks go on coming due, so what is said of the last one changes. */
  isTicking?: boolean;
  needsADay?: boolean;

  /** Done on the opened store. What it gives or throws must match `answer`. */
  afterUpgrade?: (scene: Scene) => Promise<unknown>;
  answer?: (scene: Scene) => unknown;
  /** The outline in the end. With none, it stays as it was; if that is open, it must then take a cancel. */
  after?: string[] | (() => string[]);
  /** Every call that is made after the upgrade, in any order. */
  calls?: string[];
  taskAfter?: object;
  /** Every type of alert that is delivered for it after the upgrade. */
  alerts?: string[];
}

export const LOST_TWICE = 'running, on its third worker';
export const NEVER = { cron: '0 7 * * *', timezone: 'Asia/Seoul', startAt: '2999-01-01T00:00:00Z' };

const [MINUTE, DAY] = [60_000, 86_400_000];
const instant = (millis: number) => new Date(millis).toISOString();

const call = (say: string, tool = 'once', more = {}) => ({ tool, params: { say }, ...more });
const FIRST = call('first', 'once', { id: 'first' });
const LAST = call('last after ${{ steps.first }}');
const THE_REST = ['last after first'];
/** The steps between one that has finished and one that reads its output. */
const between = (...steps: object[]) => ({ routine: [FIRST, ...steps, LAST] });
const ONE_STEP = { routine: [FIRST] };
const loop = (tool: string, items: string[], more = {}) => ({
  ...call('${{ item }}', tool, more),
  forEach: JSON.stringify(items),
});
const inHook = (tool: string) => ({ tool, params: { say: tool, subject: '${{ task.id }}' } });
const ODD_JSON = {
  list: [],
  map: {},
  none: null,
  big: 9007199254740991,
  small: 1e-7,
  text: '작업\t"a"\n\\ 😀',
};
const LARGE = { id: 'large', tool: 'once', params: { say: 'large', give: 'é'.repeat(150) } };

const waitFor = (more = {}, id = 'event') => ({
  id,
  waitFor: { eventType: 'paid', eventKey: '${{ task.id }}', timeout: LONG, ...more },
});
const sayEvent = (id = 'event') => call(`got \${{ steps.${id}.say }}`);
const send = ({ client, taskId, story }: Scene, say = 'payment') =>
  client.events.send({ eventType: 'paid', eventKey: taskId ?? story, payload: { say } });
const matched = (count: number) => () => ({ matched: count });
const onEvent = (key: string) => ({ event: { type: 'paid', key } });

const approval = (timeout = LONG) => ({
  id: 'asked',
  approval: { prompt: 'Refund 12 orders?', approvers: ['user:kim'], timeout },
});
const SAY_APPROVER = call('by ${{ steps.asked.by }}: ${{ steps.asked.comment }}');
const answerWith =
  (verb: 'approve' | 'deny') =>
  async ({ admin, runId }: Scene) =>
    admin.as('user:kim').approvals[verb]((await admin.runs.get(runId!)).approvalId!, { comment: 'checked' });

const runAgain = ({ client, taskId }: Scene) => client.tasks.run(taskId!);
const cancelRun = ({ client, runId }: Scene) => client.runs.cancel(runId!);
const resume =
  (input = {}) =>
  ({ client, runId }: Scene) =>
    client.runs.resume(runId!, input);
/** Waits for an outline, and then acts. */
const at = (outline: string, act: (scene: Scene) => Promise<unknown>) => async (scene: Scene) => {
  await scene.reach(outline);
  await act(scene);
};

function endedRuns(): Story[] {
  return [
    {
      name: 'cut output',
      crowd: 'ended',
      task: { routine: [LARGE, loop('once', ['a', 'b'])], set: 'reports' },
      before: ['SUCCESS'],
    },
    {
      name: 'whole output',
      crowd: 'ended',
      task: {
        routine: [LARGE, { tool: 'once', params: { say: 'odd', give: ODD_JSON } }],
        description: 'Keeps\teverything',
        set: 'reports',
        keepOutputs: 'full',
        retention: { runs: 500, age: LONG },
      },
      before: ['SUCCESS'],
    },
    {
      name: 'stopped early',
      crowd: 'ended',
      task: between(
        call('skipped', 'once', { if: 'false' }),
        { parallel: [call('a'), call('b')] },
        { stop: 'true' },
      ),
      before: ['SUCCESS stopped'],
    },
    {
      name: 'state',
      task: {
        routine: [
          call('cursor ${{ state.cursor }}'),
          { setState: { cursor: '${{ state.cursor == null ? 1 : state.cursor + 1 }}', odd: ODD_JSON } },
        ],
      },
      before: ['SUCCESS'],
      afterUpgrade: runAgain,
      after: ['SUCCESS', 'SUCCESS'],
      calls: ['cursor 1'],
      taskAfter: { state: { cursor: 2, odd: ODD_JSON } },
    },
    {
      name: 'one-off, finished',
      crowd: 'ended',
      task: { ...ONE_STEP, schedule: { at: 'now' } },
      before: ['SUCCESS'],
      taskAfter: { status: 'finished' },
    },
    {
      name: 'cancelled task',
      task: between({ sleep: LONG }),
      prepare: at('WAITING sleep', ({ client, taskId }) => client.tasks.cancel(taskId!)),
      before: ['CANCELLED task_cancelled'],
      taskAfter: { status: 'cancelled' },
    },
    {
      name: 'failed twice',
      task: { routine: [call('fail')] },
      prepare: at('FAILURE step_failed', runAgain),
      before: ['FAILURE step_failed', 'FAILURE step_failed'],
      afterUpgrade: resume(),
      answer: () => ({ code: 'conflict' }),
    },
    {
      name: 'resumable, with a long output and an older routine',
      task: { routine: [LARGE, call('fail'), call('size ${{ size(steps.large) }}')] },
      prepare: at('PARTIAL step_failed', ({ client, taskId }) => client.tasks.update(taskId!, ONE_STEP)),
      before: ['PARTIAL step_failed'],
      afterUpgrade: resume(),
      after: ['SUCCESS'],
      calls: ['fail', 'size 150'],
      alerts: ['task.failing', 'task.recovered'],
    },
    {
      name: 'resumable in a loop',
      crowd: 'open',
      task: between(loop('once', ['a', 'fail', 'c'])),
      before: ['PARTIAL step_failed'],
      afterUpgrade: resume(),
      after: ['SUCCESS'],
      calls: ['fail', 'c', ...THE_REST],
    },
    {
      name: 'resumable, with an unknown outcome',
      task: between(call('unsure')),
      before: ['PARTIAL outcome_unknown'],
      afterUpgrade: resume({ unknownOutcome: 'skip' }),
      after: ['SUCCESS'],
      calls: THE_REST,
    },
    {
      name: 'resumed, and not yet claimed',
      task: between(call('fail')),
      before: ['PARTIAL step_failed'],
      afterKill: resume(),
      after: ['SUCCESS'],
      calls: ['fail', ...THE_REST],
    },
    {
      name: 'paused after a failure',
      task: { routine: [call('fail')], pauseAfterFailures: 1 },
      before: ['FAILURE step_failed'],
      afterUpgrade: ({ client, taskId }) => client.tasks.resume(taskId!),
      taskAfter: { status: 'active' },
      alerts: ['task.failing', 'task.paused'],
    },
    {
      name: 'one failure short of a pause',
      task: { routine: [call('${{ state.missing.field }}')], pauseAfterFailures: 2 },
      before: ['FAILURE invalid_input'],
      afterUpgrade: runAgain,
      after: ['FAILURE invalid_input', 'FAILURE invalid_input'],
      taskAfter: { status: 'paused' },
      alerts: ['task.failing', 'task.paused'],
    },
    {
      name: 'denied',
      task: between(approval()),
      prepare: at('WAITING approval', answerWith('deny')),
      before: ['CANCELLED approval_denied'],
    },
  ];
}

function schedules(tick: number, soon: string): Story[] {
  const daily = `${new Date(tick).getUTCMinutes()} ${new Date(tick).getUTCHours()} * * *`;
  const oneTick = { cron: daily, startAt: instant(tick), endAt: instant(tick + 1000) };
  const threeTicks = (catchUp: string) => ({
    name: `two ticks owed, catchUp ${catchUp}`,
    isAtTick: true,
    isTicking: true,
    task: {
      ...ONE_STEP,
      runtime: 'agent:dawn',
      catchUp,
      schedule: { cron: '* * * * *', startAt: instant(tick), endAt: instant(tick + 2 * MINUTE) },
    },
    taskAfter: { status: 'finished' },
  });
  const halfSwept = (name: string): Story => ({
    name,
    isAtTick: true,
    isTicking: true,
    owner: 'user:bob',
    task: { ...ONE_STEP, runtime: 'agent:night', schedule: { cron: daily } },
    before: [],
    after() {
      const missed = Math.floor((Date.now() - tick) / DAY);
      return missed === 0 ? ['SUCCESS'] : [`MISSED superseded${missed > 1 ? ` x${missed}` : ''}`, 'SUCCESS'];
    },
    calls: ['first'],
    taskAfter: { status: 'active' },
  });
  const behindOpenRun = (overlap: string) => ({
    name: `a tick behind an open run, overlap ${overlap}`,
    isAtTick: true,
    task: {
      routine: [{ ...waitFor(), if: `run.tick != "${instant(tick)}"` }, FIRST],
      overlap,
      schedule: oneTick,
    },
    prepare: async (scene: Scene) => void (await runAgain(scene)),
    afterUpgrade: send,
  });
  return [
    {
      ...threeTicks('all'),
      before: ['SUCCESS'],
      after: ['SUCCESS', 'SUCCESS', 'SUCCESS'],
      calls: ['first', 'first'],
    },
    {
      ...threeTicks('latest'),
      before: ['SUCCESS'],
      after: ['SUCCESS', 'MISSED superseded', 'SUCCESS'],
      calls: ['first'],
    },
    {
      ...threeTicks('none'),
      before: ['MISSED too_late'],
      after: ['MISSED too_late x3'],
      alerts: ['task.missed'],
    },
    {
      name: 'one of maxRuns left',
      isAtTick: true,
      isTicking: true,
      task: {
        ...ONE_STEP,
        runtime: 'agent:dawn',
        catchUp: 'all',
        catchUpWindow: LONG,
        schedule: { cron: '* * * * *', endAt: instant(tick + 2 * MINUTE), maxRuns: 2 },
      },
      before: ['SUCCESS'],
      after: ['SUCCESS', 'MISSED too_many', 'SUCCESS'],
      calls: ['first'],
      taskAfter: { status: 'finished' },
    },
    halfSwept('daily, swept into a job that was never added'),
    halfSwept('daily, past the cursor of a sweep'),
    {
      ...behindOpenRun('skip'),
      before: ['WAITING event', 'SKIPPED overlap'],
      after: ['SUCCESS', 'SKIPPED overlap'],
      calls: ['first'],
    },
    {
      ...behindOpenRun('queue'),
      before: ['WAITING event', 'QUEUED'],
      after: ['SUCCESS', 'SUCCESS'],
      calls: ['first', 'first'],
    },
    {
      name: 'in its jitter',
      isAtTick: true,
      needsADay: true,
      isTicking: true,
      task: { ...ONE_STEP, schedule: { ...oneTick, jitter: '23h' } },
      before: ['WAITING jitter'],
      after: ['SUCCESS'],
      calls: ['first'],
    },
    {
      name: 'paused owner',
      isAtTick: true,
      owner: 'group:away',
      task: { ...ONE_STEP, schedule: oneTick },
      prepare: ({ admin, owner }) => admin.owners.pause(owner, { reason: 'unpaid' }),
      before: ['SKIPPED owner_paused'],
      afterUpgrade: runAgain,
      answer: () => ({ code: 'conflict' }),
    },
    {
      name: 'paused, with a backfill queued',
      isTicking: true,
      task: { routine: [call('tick')], overlap: 'queue-all', schedule: { cron: daily } },
      prepare: ({ client, taskId }) => client.tasks.pause(taskId!, { reason: 'holiday' }),
      before: [],
      afterKill: ({ client, taskId }) =>
        client.tasks.backfill(taskId!, { from: instant(tick - DAY), to: instant(tick) }),
      after: ['SUCCESS', 'SUCCESS'],
      calls: ['tick', 'tick'],
      taskAfter: { status: 'paused' },
    },
    {
      name: 'one-off, owed',
      task: { ...ONE_STEP, schedule: { at: soon } },
      before: [],
      after: ['SUCCESS'],
      calls: ['first'],
      taskAfter: { status: 'finished' },
    },
    {
      name: 'one-off, far off',
      task: { ...ONE_STEP, schedule: { at: LONG } },
      before: [],
      taskAfter: { status: 'active' },
    },
  ];
}

function openRuns(soon: string): Story[] {
  const succeeds = (...calls: string[]) => ({ after: ['SUCCESS'], calls: [...calls, ...THE_REST] });
  const running = { hangs: 1, before: ['RUNNING'] };
  return [
    {
      name: 'queued',
      crowd: 'open',
      task: between(),
      isIdle: true,
      before: [],
      afterKill: runAgain,
      ...succeeds('first'),
    },
    {
      name: 'queued in a paused queue',
      task: { ...ONE_STEP, runtime: 'agent:held' },
      async prepare({ admin }) {
        for (const queue of await admin.queues()) if (queue.name.startsWith('held.runs')) await queue.pause();
      },
      before: ['QUEUED'],
    },
    {
      name: 'running a repeatable step',
      crowd: 'open',
      task: between(call('hang', 'safe')),
      ...running,
      ...succeeds('hang'),
    },
    {
      name: 'running a step that is never repeated',
      crowd: 'open',
      task: between(call('hang')),
      ...running,
      after: ['PARTIAL worker_lost'],
    },
    {
      name: 'running a loop',
      crowd: 'open',
      task: between(loop('safe', ['a', 'b', 'hang', 'd'])),
      ...running,
      ...succeeds('hang', 'd'),
    },
    {
      name: 'running a loop that is never repeated',
      task: between(loop('once', ['a', 'fail', 'hang', 'd'], { onItemError: 'continue' })),
      ...running,
      ...succeeds('d'),
    },
    {
      name: 'running a group',
      task: between({ parallel: [call('a'), call('hang', 'safe'), call('c')], concurrency: 1 }),
      ...running,
      ...succeeds('hang', 'c'),
    },
    {
      name: 'running a preTool hook',
      task: between(inHook('screened')),
      ...running,
      ...succeeds('hang in a hook', 'screened'),
    },
    {
      name: 'running a postTool hook',
      task: between(inHook('audited')),
      ...running,
      ...succeeds('hang in a hook'),
    },
    {
      name: LOST_TWICE,
      isAtTick: true,
      task: between(call('hang', 'safe')),
      ...running,
      after: ['PARTIAL too_many_takeovers'],
    },
    {
      name: 'running, and cancelled',
      task: between(call('hang', 'safe')),
      ...running,
      afterKill: cancelRun,
      after: ['CANCELLED cancelled'],
    },
    {
      name: 'running, and replaced',
      task: { routine: [call('hang', 'safe')], overlap: 'replace' },
      ...running,
      afterKill: runAgain,
      after: ['CANCELLED replaced', 'SUCCESS'],
      calls: ['hang'],
    },
    {
      name: 'two open at once',
      owner: 'system:system',
      task: { ...between({ sleep: soon }), overlap: 'allow' },
      prepare: at('WAITING sleep', runAgain),
      before: ['WAITING sleep', 'WAITING sleep'],
      after: ['SUCCESS', 'SUCCESS'],
      calls: [...THE_REST, ...THE_REST],
    },
    {
      name: 'sleeping, with state to set',
      crowd: 'open',
      task: between({ setState: { cursor: 7 } }, { sleep: soon }),
      before: ['WAITING sleep'],
      ...succeeds(),
      taskAfter: { state: { cursor: 7 } },
    },
    { name: 'sleeping for long', crowd: 'open', task: between({ sleep: LONG }), before: ['WAITING sleep'] },
    {
      name: 'retrying',
      crowd: 'open',
      task: between(call('busy')),
      before: ['WAITING retry'],
      ...succeeds('busy'),
    },
    {
      name: 'retrying an item',
      task: between(loop('once', ['a', 'busy', 'c'], { concurrency: 2 })),
      before: ['WAITING retry'],
      ...succeeds('busy'),
    },
    { name: 'retrying much later', task: between(call('away')), before: ['WAITING retry'] },
    {
      name: 'awaiting an event',
      crowd: 'open',
      task: between(waitFor(), sayEvent()),
      before: ['WAITING event'],
      afterUpgrade: send,
      answer: matched(1),
      ...succeeds('got payment'),
    },
    {
      name: 'handed an event',
      task: between(waitFor(), sayEvent()),
      before: ['WAITING event'],
      afterKill: send,
      ...succeeds('got payment'),
    },
    {
      name: 'sleeping, with its event kept',
      task: between({ sleep: soon }, waitFor(), sayEvent()),
      prepare: at('WAITING sleep', ({ admin, taskId }) =>
        admin.events.send({
          eventType: 'paid',
          eventKey: taskId!,
          payload: { say: 'broadcast' },
          broadcast: true,
        }),
      ),
      before: ['WAITING sleep'],
      ...succeeds('got broadcast'),
    },
    {
      name: 'sleeping, with one event used and one kept',
      task: between(waitFor(), { sleep: soon }, waitFor({}, 'second'), sayEvent('second')),
      prepare: at('WAITING event', async (scene) => [await send(scene, 'used'), await send(scene, 'kept')]),
      before: ['WAITING sleep'],
      ...succeeds('got kept'),
    },
    {
      name: 'past the timeout of an event',
      task: between(waitFor({ timeout: soon })),
      before: ['WAITING event'],
      after: ['PARTIAL wait_timeout'],
    },
    {
      name: 'awaiting approval',
      crowd: 'open',
      task: between(approval(), SAY_APPROVER),
      before: ['WAITING approval'],
      afterUpgrade: answerWith('approve'),
      answer: () => ({ status: 'approved' }),
      ...succeeds('by user:kim: checked'),
      alerts: ['approval.requested'],
    },
    {
      name: 'approved',
      task: between(approval(), SAY_APPROVER),
      before: ['WAITING approval'],
      afterKill: answerWith('approve'),
      ...succeeds('by user:kim: checked'),
    },
    {
      name: 'past the timeout of an approval',
      task: between(approval(soon)),
      before: ['WAITING approval'],
      after: ['CANCELLED approval_timeout'],
    },
  ];
}

/** In order: those that wait come after the one that takes the room. */
function limits(): Story[] {
  const limitOwner =
    (concurrency: number) =>
    ({ admin, owner }: Scene) =>
      admin.owners.update(owner, { concurrency });
  const holdsOwnersPermit = (owner: string): Story => ({
    name: `holding the permit of ${owner}`,
    owner,
    task: { routine: [call('hang', 'safe')] },
    isIdle: true,
    prepare: async (scene) => void [await limitOwner(1)(scene), await runAgain(scene)],
    hangs: 1,
    before: ['RUNNING'],
    after: ['SUCCESS'],
    calls: ['hang'],
  });
  const waitsForOwner = {
    task: ONE_STEP,
    before: ['WAITING owner_limit'],
    after: ['SUCCESS'],
    calls: ['first'],
  };
  const waitsForTool = { task: between(call('next', 'single')), before: ['WAITING tool_limit'] };
  return [
    {
      name: "holding a tool's permit",
      task: between(call('hang', 'single')),
      hangs: 1,
      before: ['RUNNING'],
      after: ['SUCCESS'],
      calls: ['hang', ...THE_REST],
    },
    {
      name: "awaiting a tool's permit",
      crowd: 'open',
      ...waitsForTool,
      after: ['SUCCESS'],
      calls: ['next', ...THE_REST],
    },
    {
      name: 'cancelled in the line for a permit',
      ...waitsForTool,
      afterKill: cancelRun,
      after: ['CANCELLED cancelled'],
    },
    {
      name: 'awaiting a rate',
      task: { routine: [call('a', 'rated'), call('b', 'rated')] },
      before: ['WAITING tool_limit'],
      after: ['SUCCESS'],
      calls: ['b'],
    },
    {
      name: 'awaiting a rate for long',
      task: { routine: [call('a', 'rationed'), call('b', 'rationed')] },
      before: ['WAITING tool_limit'],
    },
    holdsOwnersPermit('service:narrow'),
    { name: "awaiting its owner's permit", owner: 'service:narrow', ...waitsForOwner },
    holdsOwnersPermit('service:widened'),
    {
      name: "offered its owner's permit",
      owner: 'service:widened',
      ...waitsForOwner,
      afterKill: limitOwner(2),
    },
  ];
}

export const HALF_SPREAD = 'sent to one of two envelopes';

function rewakes(soon: string): Story[] {
  const delayed = (say: string, more = {}, delay = '1ms') => ({
    trigger: { delay },
    payload: { say },
    ...more,
  });
  const awaiting = (key: string, more = {}) => ({
    trigger: onEvent(key),
    payload: { say: 'nothing' },
    timeout: LONG,
    ...more,
  });
  const fires = (...calls: string[]) => ({ after: ['fired'], calls });
  const cancel = ({ client, envelopeId }: Scene) => client.rewakes.cancel(envelopeId!);
  const halfSpread = (name: string): Story => ({
    name,
    owner: 'user:alice',
    rewake: awaiting(HALF_SPREAD),
    before: ['pending'],
    ...fires('payment on event'),
  });
  return [
    {
      name: 'envelope, fired',
      rewake: delayed('a', { toolOutput: ODD_JSON, correlation: { session: 's-1' } }),
      before: ['fired'],
    },
    { name: 'envelope, failed', rewake: delayed('fail'), before: ['failed'] },
    { name: 'envelope, cancelled', rewake: delayed('a', {}, LONG), prepare: cancel, before: ['cancelled'] },
    {
      name: 'envelope, dropped',
      rewake: delayed('a', { runtime: 'agent:test:ws-1', hookId: 'unknown' }),
      before: ['dropped'],
    },
    {
      name: 'envelope, delay owed',
      crowd: 'open',
      rewake: delayed('a', { runtime: 'agent:test:ws-2' }, soon),
      before: ['pending'],
      ...fires('a on delay'),
    },
    { name: 'envelope, delay far off', rewake: delayed('a', {}, LONG), before: ['pending'] },
    {
      name: 'envelope, replaced under its id',
      rewake: delayed('old', { id: 'review' }, LONG),
      async prepare({ client, envelopeId }) {
        const { runtime, hookId, hookEvent, reason } = await client.rewakes.get(envelopeId!);
        const toolInput = { subject: 'envelope, replaced under its id' };
        await client.rewakes.schedule({
          runtime,
          hookId,
          hookEvent,
          reason,
          toolInput,
          ...delayed('new', { id: 'review' }, soon),
        });
      },
      before: ['pending'],
      ...fires('new on delay'),
    },
    {
      name: 'envelope, retrying',
      rewake: delayed('busy'),
      hangs: 1,
      before: ['pending'],
      ...fires('busy on delay'),
    },
    {
      name: 'envelope, firing a repeatable hook',
      crowd: 'open',
      rewake: delayed('hang', { hookId: 'recheck' }),
      hangs: 1,
      before: ['firing'],
      ...fires('hang on delay'),
    },
    {
      name: 'envelope, firing a hook that is never repeated',
      rewake: delayed('hang'),
      hangs: 1,
      before: ['firing'],
      after: ['failed'],
    },
    {
      name: 'envelope, cron with one fire left',
      isAtTick: true,
      rewake: {
        runtime: 'agent:dawn',
        trigger: { cron: '* * * * *', zone: 'Asia/Seoul' },
        payload: { say: 'a' },
        maxAttempts: 2,
        timeout: LONG,
      },
      before: ['pending #2'],
      after: ['fired #2'],
      calls: ['a on cron'],
    },
    {
      name: 'envelope, awaiting an event',
      rewake: awaiting('envelope, awaiting an event', { runtime: 'agent:test:ws-3' }),
      before: ['pending'],
      afterUpgrade: send,
      answer: matched(1),
      ...fires('payment on event'),
    },
    {
      name: 'envelope, past its timeout',
      crowd: 'open',
      rewake: awaiting('none', { timeout: soon }),
      before: ['pending'],
      ...fires('nothing on timeout'),
    },
    halfSpread('envelope, handed an event'),
    halfSpread('envelope, past the cursor of an event'),
    {
      name: 'envelope, chained',
      rewake: awaiting('envelope, chained', {
        payload: {
          next: {
            reason: 'second',
            ...awaiting('envelope, chained', {
              payload: { next: { reason: 'third', ...awaiting('envelope, chained') } },
            }),
          },
        },
      }),
      prepare: (scene) => send(scene, 'used'),
      before: ['fired', 'pending #2'],
      afterUpgrade: async (scene) => [await send(scene, 'second'), await send(scene, 'third')],
      after: ['fired', 'fired #2', 'fired #3'],
      calls: ['second on event', 'third on event'],
    },
  ];
}

function access(): Story[] {
  const task = (name: string, more = {}) => ({
    name,
    runtime: 'agent:test',
    schedule: NEVER,
    ...ONE_STEP,
    ...more,
  });
  /** A request that is made before the upgrade and again after it. */
  const repeated = (name: string, request: (scene: Scene) => Promise<any>, answer: object): Story => ({
    name,
    prepare: async (scene) => (await request(scene)).id,
    afterUpgrade: request,
    answer: ({ kept }) => ({ id: kept, ...answer }),
  });
  const key = (input: object): Story => ({
    name: `API key, ${input.role}`,
    prepare: async ({ admin }) => (await admin.keys.create(input)).key,
    afterUpgrade: ({ admin, kept }) => admin.authenticate(kept),
    answer: () => input,
  });
  const standingApproval = (runtime: string, owner?: string): Story => ({
    name: `standing approval on ${runtime}`,
    task: { runtime, routine: [call('deploy', 'deploy')] },
    isIdle: true,
    prepare: (scene) =>
      scene.admin.standingApprovals.grant(runtime, { tool: 'deploy', owner: owner ?? scene.owner }),
    before: [],
    afterUpgrade: runAgain,
    after: ['SUCCESS'],
    calls: ['deploy'],
  });
  const rewake = {
    runtime: 'agent:test:capped',
    hookId: 'check',
    hookEvent: 'preTool',
    reason: 'one more',
    trigger: { delay: LONG },
  } as const;
  return [
    repeated('task key', ({ client }) => client.tasks.register(task('keyed', { key: 'digest' })), {
      change: 'unchanged',
    }),
    repeated("system's task key", ({ admin }) => admin.tasks.register(task('keyed', { key: 'digest' })), {
      change: 'unchanged',
    }),
    repeated(
      'deduplicated task',
      ({ client }) => client.tasks.register(task('equal', { deduplicate: true })),
      { change: 'unchanged' },
    ),
    repeated(
      'idempotency key',
      ({ client }) => client.tasks.register(task('once'), { idempotencyKey: 'first-try' }),
      { change: 'created' },
    ),
    repeated(
      "webhook's idempotency key",
      ({ admin }) => admin.acceptWebhook({ eventType: 'built', eventKey: '42' }, 'delivery-1'),
      { idempotentReplay: true },
    ),
    key({ role: 'admin' }),
    key({ role: 'viewer' }),
    key({ role: 'service', runtimes: ['agent:test'], extendedHistory: true }),
    key({ role: 'owner', owner: 'user:alice', runtimes: ['agent:test:ws-1'] }),
    {
      name: 'API key, revoked',
      async prepare({ admin }) {
        const { id, key } = await admin.keys.create({ role: 'admin', name: 'leaked' });
        await admin.keys.revoke(id);
        return key;
      },
      afterUpgrade: async ({ admin, kept }) => (await admin.authenticate(kept)) ?? 'refused',
      answer: () => 'refused',
    },
    standingApproval('agent:test'),
    standingApproval('agent:test:ws-1', '*'),
    {
      name: 'owner at its quota',
      owner: 'user:carol',
      task: ONE_STEP,
      isIdle: true,
      prepare: ({ admin, owner }) => admin.owners.update(owner, { taskQuota: 1 }),
      before: [],
      afterUpgrade: ({ client }) => client.tasks.register(task('one more')),
      answer: () => ({ code: 'quota_exceeded' }),
    },
    {
      name: 'runtime at its rewake quota',
      rewake,
      prepare: ({ admin }) => admin.rewakes.setQuota(rewake.runtime, { quota: 1 }),
      before: ['pending'],
      afterUpgrade: ({ client }) => client.rewakes.schedule(rewake),
      answer: () => ({ code: 'quota_exceeded' }),
    },
  ];
}

/** `tick` is the one real tick of the recording. A wait of `soon` outlasts its last worker, and ends before its reads. */
export function storiesFor({ tick, soon }: { tick: number; soon: string }): Story[] {
  return [
    ...endedRuns(),
    ...schedules(tick, soon),
    ...openRuns(soon),
    ...limits(),
    ...rewakes(soon),
    ...access(),
  ];
}
