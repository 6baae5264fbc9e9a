import { MINUTE } from '@tickwright/core';
import { partitionOfId } from '@tickwright/state';
import { type Dice, createDice } from '../chaos/dice.ts';
import { longCallFirst } from '../chaos/routines.ts';
import { registerTasks, ticksOfOneOff } from '../chaos/stories.ts';
import type { Fleet } from './fleet.ts';
import { TRAPS } from './network.ts';

type Node = Fleet['apis' | 'workers'][number];

/** Resolves when it is over. */
type Fault = (fleet: Fleet, dice: Dice) => Promise<unknown> | void;

export const REPLACED = 'worker frozen until replaced';

const MEAN_GAP = 400;
const LONG_CALL = 2000;
const FREEZE_STEP = 500;
const REDELIVERED_AT_THE_END = 200;

const onNode =
  (name: string, hit: (node: Node, duration: number, fleet: Fleet) => unknown): Fault =>
  async (fleet, dice) => {
    const { network, apis, workers, clients } = fleet;
    const node = dice.pick([...apis, ...workers]);
    if (node.isRestarting || !node.process.isRunning) return;
    const duration = network.longDelay();
    network.faults.push(`${node.kind} ${name}`);
    await Promise.all([hit(node, duration, fleet), clients.sleep(duration)]);
  };

const stallServer: Fault = ({ network, clients }) => {
  const duration = network.longDelay() >> 1;
  network.stalledUntil = Math.max(network.stalledUntil, clients.now() + duration);
  network.faults.push('server stalled');
  return clients.sleep(duration);
};

/** Delivers these tasks and runs once more, whatever state they are in. */
function addStrayJobs({ network, store }: Fleet, ids: string[]) {
  if (ids.length > 0) network.faults.push('stray jobs');
  for (const id of new Set(ids)) {
    const job = { id: `stray-${network.faults.length}-${id}`, pool: 'default', workIds: [id], priority: 0 };
    void store.queues.add(partitionOfId(id), [{ kind: 'work', ...job }]);
  }
}

const redeliverNewest: Fault = (fleet) =>
  addStrayJobs(
    fleet,
    fleet.clients.activity.slice(-20).flatMap(({ taskId = [], runId = [] }) => [taskId, runId].flat()),
  );

/** Freezes a worker in a long call, and thaws it when another has that run. Only the fence then stops its writes. */
async function freezeUntilReplaced({ network, clients, workers, calls }: Fleet, dice: Dice) {
  const input = {
    name: `frozen-${clients.now()}-${dice.between(0, 1e6)}`,
    schedule: { at: 'now' },
    routine: longCallFirst(LONG_CALL),
  };
  const [task] = await registerTasks(clients, [input], ticksOfOneOff);
  if (!task) return;
  await clients.sleep(dice.between(100, LONG_CALL / 2));
  const call: any = calls.findLast(({ taskId }) => taskId === task.id);
  const { process } = workers.find((node) => node.process.name === call?.worker) ?? {};
  if (!process?.isRunning) return;
  network.faults.push(REPLACED);
  let isReplaced = false;
  void clients.next('run.taken_over', task.id).then(() => (isReplaced = true));
  while (!isReplaced) {
    process.freeze(FREEZE_STEP);
    await clients.sleep(FREEZE_STEP - 1);
  }
}

const faults: Fault[] = [
  onNode('killed', (node, duration) => node.restart('kill', duration >> 2)),
  onNode('restarted', (node, duration) => node.restart('stop', duration >> 2)),
  onNode('frozen', ({ process }, duration) => process.freeze(duration)),
  onNode('cut off', ({ process }, duration, { network }) =>
    network.cutUntil.set(process, process.elapsed() + duration),
  ),
  onNode('slowed', ({ process }, duration, { network }) =>
    network.slowUntil.set(process, process.elapsed() + duration),
  ),
  (fleet, dice) => (dice.oneIn(3) ? stallServer(fleet, dice) : undefined),
  redeliverNewest,
  (fleet, dice) => (dice.oneIn(3) ? freezeUntilReplaced(fleet, dice) : undefined),
  ...TRAPS.map(
    (trap): Fault =>
      ({ network }) =>
        void network.traps.add(trap),
  ),
];

/** For so long that ticks pile up, and catch-up has to choose among them. */
async function killEveryWorker({ network, workers }: Fleet) {
  network.faults.push('every worker down for two minutes');
  await Promise.all(
    workers.filter((node) => !node.isRestarting).map((node) => node.restart('kill', 2 * MINUTE)),
  );
}

/** Resolves when the last fault is over, and every process is up. */
export async function injectFaults(fleet: Fleet, seed: number, ticks: number[], end: number) {
  const { clients, network } = fleet;
  const dice = createDice(`${seed} faults`);
  let downtimeAt = seed % 5 === 0 ? clients.now() + dice.between(0, MINUTE) : Infinity;
  // This one is not left to chance, so that even a short simulation tries the fence.
  const begun: unknown[] = ticks.map(async (tick) => {
    await clients.sleep(tick - dice.between(0, LONG_CALL / 2) - clients.now());
    while (!network.faults.includes(REPLACED) && clients.now() < end) await freezeUntilReplaced(fleet, dice);
  });
  while (clients.now() < end) {
    const isDowntime = clients.now() >= downtimeAt;
    if (isDowntime) downtimeAt = Infinity;
    begun.push(isDowntime ? killEveryWorker(fleet) : dice.pick(faults)(fleet, dice));
    await clients.sleep(dice.between(0, 2 * MEAN_GAP));
  }
  await Promise.all(begun);
  network.traps.clear();
  addStrayJobs(
    fleet,
    clients.ledger.tasks
      .filter((task) => task.ticks.length > 0)
      .slice(0, REDELIVERED_AT_THE_END)
      .map(({ id }) => id),
  );
}
