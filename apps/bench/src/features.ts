import { DAY, type Run, type StartInput, type Tickwright, toInstant } from '@tickwright/core';
import { type Row, type Workload, alternate } from './report.ts';
import { Rig, until } from './rig.ts';
import { RUNTIME, registerAll } from './tasks.ts';

interface Feature {
  name: string;
  /** The small size, and the large one. */
  sizes: [number, number];
  /** What is not timed. `label` is new for each sample. */
  prepare?: (client: Tickwright, size: number, label: string) => Promise<unknown>;
  use: (client: Tickwright, size: number, label: string) => Promise<unknown>;
}

const runtime = RUNTIME;
const times = <Item>(count: number, at: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => at(index));

async function succeed(client: Tickwright, id: string): Promise<Run> {
  const run = await client.runs.wait(id, { timeout: '5m' });
  if (run.status !== 'SUCCESS') throw new Error(`a run is ${run.status}: ${run.error}`);
  return run;
}

async function runToEnd(client: Tickwright, start: Omit<StartInput, 'runtime'>): Promise<Run> {
  return succeed(client, (await client.runs.start({ runtime, ...start })).id);
}

function listenFor(
  client: Tickwright,
  tasks: number,
  eventType: string,
  debounce?: string,
): Promise<unknown> {
  const on = { eventType, if: 'input.isFresh', debounce };
  return registerAll(client, tasks, () => ({ name: eventType, runtime, routine: [{ tool: 'now' }], on }));
}

const send = (client: Tickwright, eventType: string): Promise<unknown> =>
  client.events.send({ eventType, eventKey: 'key', payload: { isFresh: true } });

const FEATURES: Feature[] = [
  {
    name: 'A run with an input of so many KiB',
    sizes: [2, 200],
    use: (client, kib) => runToEnd(client, { tool: 'summarise', input: { text: 'é'.repeat(kib * 512) } }),
  },
  {
    name: 'Runs that share a concurrency key',
    sizes: [15, 600],
    async use(client, count, concurrencyKey) {
      const runs = times(count, () => ({ runtime, tool: 'now', concurrencyKey }));
      const last = (await client.runs.startBatch({ runs })).items.at(-1);
      await succeed(client, last && 'id' in last ? last.id : '');
    },
  },
  {
    name: 'Children of one loop, 20 at a time',
    sizes: [30, 3000],
    use: (client, items) =>
      runToEnd(client, {
        routine: [
          { id: 'all', tool: 'list', params: { items } },
          { call: 'digest', forEach: 'steps.all', concurrency: 20, input: { topic: 'topic ${{ item }}' } },
        ],
      }),
  },
  {
    name: 'Tasks that one event starts',
    sizes: [20, 2000],
    prepare: (client, tasks, label) => listenFor(client, tasks, label),
    async use(client, _, label) {
      await send(client, label);
      await until(async () => {
        const open = await client.runs.list({ status: 'QUEUED', limit: 1 });
        return open.items.length === 0;
      }, 5);
    },
  },
  {
    name: 'Events that are debounced into one run',
    sizes: [10, 400],
    prepare: (client, _, label) => listenFor(client, 1, label, '1h'),
    async use(client, events, label) {
      for (let sent = 0; sent < events; sent += 1) await send(client, label);
    },
  },
  {
    name: "A durable tool's calls of another tool, with progress",
    sizes: [20, 900],
    use: (client, turns) => runToEnd(client, { tool: 'turns', input: { turns } }),
  },
  {
    name: "A durable tool's waits",
    sizes: [10, 300],
    use: (client, turns) => runToEnd(client, { tool: 'turns', input: { turns, sleep: '1ms' } }),
  },
  {
    name: 'Next fires of a calendar rule',
    sizes: [10, 1000],
    use: (client, count) =>
      client.cron.preview({ rrule: 'FREQ=WEEKLY;BYDAY=TU,FR;BYHOUR=6', timezone: 'Europe/Oslo', count }),
  },
  {
    name: 'Excepted dates of a new task',
    sizes: [10, 1000],
    use(client, dates, name) {
      const except = times(dates, (day) => toInstant(Date.now() + day * DAY).slice(0, 10));
      const schedule = { cron: '30 6 * * *', timezone: 'America/Lima', except };
      return client.tasks.register({ name, runtime, routine: [{ tool: 'now' }], schedule });
    },
  },
  {
    name: "Tasks behind an owner's budgets",
    sizes: [10, 1000],
    async prepare(client, tasks, label) {
      await client.owners.update(`user:${label}`, { taskQuota: tasks });
      await registerAll(client, tasks, () => ({
        name: label,
        owner: `user:${label}`,
        runtime,
        routine: [{ tool: 'now' }],
      }));
    },
    use: (client, _, label) => client.owners.get(`user:${label}`),
  },
];

export const features: Workload = (pairs) =>
  Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    const rows: Row[] = [];
    let samples = 0;
    for (const {
      name,
      sizes: [small, large],
      prepare,
      use,
    } of FEATURES)
      for (const [way, caller] of Object.entries({ client, engine: rig.createEngine() })) {
        const time = (size: number) => async (): Promise<{ ms: number }> => {
          const label = `sample${(samples += 1)}`;
          await prepare?.(caller, size, label);
          const startedAt = performance.now();
          await use(caller, size, label);
          return { ms: performance.now() - startedAt };
        };
        const [own, beside] = await alternate(pairs, time(large), time(small));
        const workload = `${name}: ${large} beside ${small}, through the ${way}`;
        rows.push({
          workload,
          unit: 'ms',
          own: own.ms,
          beside: beside.ms,
          target: { atMost: (1.5 * large) / small },
        });
      }
    return rows;
  });
