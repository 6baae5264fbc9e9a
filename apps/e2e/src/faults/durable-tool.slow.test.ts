import { expect, test } from 'vitest';
import { RUNTIME } from '../support/index.ts';
import { createFleet } from './fleet.ts';

const NAMES = ['think 0', 'act 0', 'think 1', 'act 1'];

test(
  'a durable tool repeats no finished call after kill -9 at each point of its loop',
  { timeout: 180_000 },
  async () => {
    const fleet = await createFleet({ lease: '1s' });
    const { runs } = fleet.engine;
    let worker = await fleet.spawn();
    for (const name of NAMES)
      for (const diesAt of [`in ${name}`, `after ${name}`]) {
        const run = await runs.start({ runtime: RUNTIME, tool: 'agent', input: { diesAt } });
        expect(await worker.exited).toBeNull();
        worker = await fleet.spawn();
        if (diesAt.startsWith('in act')) {
          expect(await fleet.ended(run)).toMatchObject({ status: 'FAILURE', outcomeUnknown: true });
          await runs.settle(run.id, { step: 0, part: name, outcome: 'done', output: name });
        }
        expect(await fleet.ended(run)).toMatchObject({ status: 'SUCCESS', output: NAMES });
        const made = fleet.calls().flatMap((call) => (call.runId === run.id ? call.name : []));
        // Only a model call that was cut short is made again.
        expect(made).toEqual(
          NAMES.flatMap((each) => (each === name && diesAt.startsWith('in think') ? [each, each] : each)),
        );
      }
  },
);
