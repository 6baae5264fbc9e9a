import { type Workload, alternate, timeCalls } from './report.ts';
import { Rig } from './rig.ts';
import { digestTask, registerAll } from './tasks.ts';

const EVENTS = 500;
const LISTENED_TO = 100;

/** Each event is a broadcast that starts one task. All the tasks have its type, and differ only in their key. */
function timeEvents(triggers: number): Promise<{ ms: number }> {
  return Rig.with(async (rig) => {
    const [client] = await Promise.all([rig.startApi(), rig.startWorker()]);
    await registerAll(client, triggers, (index) => ({
      ...digestTask(index, ''),
      schedule: undefined,
      on: { eventType: 'news', eventKey: String(index), if: 'input.isFresh' },
    }));
    return timeCalls(EVENTS, async (index) => {
      const event = { eventType: 'news', eventKey: String(index % LISTENED_TO), payload: { isFresh: true } };
      const { matched } = await client.events.send({ ...event, broadcast: true });
      if (matched !== 1) throw new Error(`an event started ${matched} tasks`);
    });
  });
}

export const triggers: Workload = async (pairs) => {
  const [many, few] = await alternate(
    pairs,
    () => timeEvents(100_000),
    () => timeEvents(LISTENED_TO),
  );
  const workload = 'Sending an event that starts a task, among 100,000 triggers beside 100';
  return [{ workload, unit: 'ms', own: many.ms, beside: few.ms, target: { atMost: 1.2 } }];
};
