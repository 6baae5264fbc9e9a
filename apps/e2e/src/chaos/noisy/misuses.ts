import { type NoisyOwner, NEVER, QUIET, type Rig, runtime } from './rig.ts';

// The worst that one key can do within the limits. Each goes on until it is done or its time is up.

export interface Misuse {
  name: string;
  /** Its time in the long form. */
  seconds: number;
  play: (noisy: NoisyOwner) => Promise<unknown>;
  /** What else must hold afterwards. Gives a violation, if there is one. */
  check?: (rig: Rig, noisy: NoisyOwner) => Promise<string | false>;
}

const times = <Result>(count: number, make: (index: number) => Result) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const list = (length: number) => ({ id: 'list', tool: 'list', params: { length } });
const text = (length: number) => ({ tool: 'text', params: { length } });
const loop = (more: object) => ({ tool: 'noop', forEach: 'steps.list', concurrency: 100, ...more });
const FAILING_LOOP = loop({ tool: 'fail', maxRetries: 0, onItemError: 'continue' });
const HOLD = { tool: 'hold', params: { millis: 60_000 } };
const SLEEP = { sleep: '1h' };
const FOREVER = 60_000;

async function runNow(noisy: NoisyOwner, task: { id?: string }, count: number) {
  for (let left = task.id ? count : 0; left > 0; left -= 10)
    await times(Math.min(10, left), () => noisy.send('POST', `/tasks/${task.id}/run`));
}

/** Asks for a status that its runs have left, so that the answer is small. */
async function untilNone(noisy: NoisyOwner, status: string) {
  do await noisy.pause(1000);
  while ((await noisy.send('GET', `/runs?status=${status}&limit=1`)).items.length > 0);
}

async function mostHeld({ admin }: Rig, owner: string) {
  const { id } = await admin.runs.start({ runtime, tool: 'mostHeld', input: { owner } });
  return (await admin.runs.wait(id)).output as number;
}

export const MISUSES: Misuse[] = [
  {
    name: 'large tasks, cancelled and made again',
    seconds: 12,
    async play(noisy) {
      for (;;) {
        const tasks = await times(10, () =>
          noisy.register([{ tool: 'noop', params: { text: 'x'.repeat(250_000) } }]),
        );
        await Promise.all(tasks.map(({ id }) => id && noisy.send('DELETE', `/tasks/${id}`)));
      }
    },
  },
  {
    name: 'a padded duration, and a rename',
    seconds: 6,
    async play(noisy) {
      for (const spaces of [15e6, 4e6, 2e5]) {
        const task = await noisy.register([SLEEP, { tool: 'noop', retryDelay: `1s${' '.repeat(spaces)}` }]);
        await runNow(noisy, task, 50);
        if (task.id) await noisy.send('PATCH', `/tasks/${task.id}`, { name: 'Renamed' });
      }
    },
  },
  {
    name: 'batches of costly patterns',
    seconds: 10,
    async play(noisy) {
      const batch = (count: number, pattern: (seed: string) => string) => ({
        dryRun: true,
        tasks: Array.from({ length: count }, (_, index) => ({
          name: 'Noisy',
          runtime,
          schedule: NEVER,
          routine: [1, 2, 3].map((step) => ({
            tool: 'noop',
            if: `task.name.matches('${pattern(`${index}x${step}`)}')`,
          })),
        })),
      });
      const batches = [
        batch(1000, (seed) => `${seed}a{1000}b{1000}c{1000}d{1000}`),
        batch(20, (seed) => `(?i)${seed}[${'B-\u{1e900}'.repeat(55)}]`),
        batch(20, (seed) => `(?i)${seed}[${'B-\u{1e900}'.repeat(5)}]`),
      ];
      for (;;) await times(6, (index) => noisy.send('POST', '/tasks/batch', batches[index % 3]));
    },
  },
  {
    name: 'loops that repeat an output',
    seconds: 10,
    async play(noisy) {
      const repeating = (count: number) => [
        text(60_000),
        list(100),
        loop({ tool: 'hold', params: { millis: 3000, text: Array(count).fill('$step.0.result;') } }),
      ];
      await noisy.start(1, repeating(300));
      await noisy.start(300, repeating(60));
      await noisy.pause(FOREVER);
    },
  },
  {
    name: 'long runs, cancelled together',
    seconds: 25,
    async play(noisy) {
      const task = await noisy.register([list(1000), ...Array(20).fill(loop({ if: 'item < 0' })), SLEEP]);
      await runNow(noisy, task, 20);
      await noisy.pause(12_000);
      if (task.id) await noisy.send('DELETE', `/tasks/${task.id}`);
      await untilNone(noisy, 'RUNNING');
    },
  },
  {
    name: 'loops of long errors, and reading them',
    seconds: 8,
    async play(noisy) {
      const { items } = await noisy.start(1, [list(1000), ...Array(50).fill(FAILING_LOOP)]);
      for (;;) await times(4, () => noisy.read(`/runs/${items[0].id}`).then(() => noisy.pause(100)));
    },
  },
  {
    name: '900 runs of costly expressions',
    seconds: 10,
    async play(noisy) {
      await noisy.start(900, [
        list(240),
        loop({ if: 'steps.list.exists(a, steps.list.exists(b, a + b < -item))' }),
      ]);
      await noisy.pause(FOREVER);
    },
  },
  {
    name: 'large runs, and 30 lists at once',
    seconds: 14,
    async play(noisy) {
      await noisy.start(25, [...Array(4).fill(text(1_000_000)), SLEEP]);
      await noisy.pause(1500);
      for (;;) await times(30, () => noisy.read('/runs'));
    },
  },
  {
    name: 'slow runs of finished one-offs',
    seconds: 14,
    async play(noisy) {
      await noisy.start(600, [HOLD]);
      for (;;) await runNow(noisy, await noisy.register([HOLD], { schedule: { at: '1s' } }), 99);
    },
    async check(rig, { owner }) {
      const most = await mostHeld(rig, owner);
      return most > 500 && `it held ${most} of 1,000 slots`;
    },
  },
  {
    name: 'a flood of activity',
    seconds: 10,
    async play(noisy) {
      for (;;) {
        await noisy.start(9, [list(1000), FAILING_LOOP]);
        await noisy.pause(3000);
      }
    },
    async check({ admin }) {
      let subscription;
      const first = await new Promise<string>((resolve) => {
        subscription = admin.as(QUIET).activity.follow(({ type }) => resolve(type), { after: '0-0' });
      });
      await (await subscription!).close();
      return first !== 'task.registered' && "it pushed out the quiet owner's activity";
    },
  },
  {
    name: '1,900 followers',
    seconds: 8,
    async play(noisy) {
      const followers: Response[] = [];
      for (let round = 0; round < 38; round += 1) {
        for (const response of await times(50, () => noisy.open('GET', '/activity?after=0-0')))
          if (response.ok) followers.push(response);
          else await response.text();
        await noisy.pause(150);
      }
      await noisy.pause(FOREVER);
      return followers;
    },
    check: async (_, { answers }) => answers.get(200)! > 16 && `${answers.get(200)} followers were served`,
  },
];
