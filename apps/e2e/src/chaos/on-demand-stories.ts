import type { Run, StartInput } from '@tickwright/core';
import type { Clients } from './callers.ts';
import type { Dice } from './dice.ts';
import { anyRoutine, around, call } from './routines.ts';
import { TOOLS_RUNTIME as runtime } from './runtimes.js';
import { OWNERS, type Story } from './stories.ts';

// Runs that have no task. Each names itself in its metadata, by which the checks count it.

const named = (name: string, fields: Partial<StartInput>) => ({ runtime, metadata: { name }, ...fields });

function note({ ledger }: Clients, name: string, run: Run | undefined) {
  if (run) ledger.starts.push({ id: run.id, name });
  return run;
}

async function cancelSoon({ client, acknowledged, excuse, sleep }: Clients, dice: Dice, { id }: Run) {
  excuse(id, 'cancelled');
  await sleep(dice.between(0, 600));
  await acknowledged(client.runs.cancel(id));
}

/** Three callers send one request at once, and each waits for the result. */
const startThrice: Story = (clients, dice, name) => {
  const { acknowledged, ledger } = clients;
  const { runs } = clients.client.as(dice.pick(OWNERS));
  const input = named(
    name,
    dice.pick([
      { routine: anyRoutine(dice), at: `${dice.between(0, 500)}ms` },
      { tool: 'charge', input: { step: '0' } },
    ]),
  );
  const ask = async () => {
    const run = note(clients, name, await acknowledged(runs.start(input, { idempotencyKey: name })));
    const result = run && (await acknowledged(runs.wait(run.id, { timeout: '2s' })));
    if (result?.status === 'SUCCESS') ledger.results.push({ id: result.id, output: result.output });
  };
  return Promise.all([ask(), ask(), ask()]);
};

const shareAKey: Story = async (clients, dice, name) => {
  const owner = dice.pick(OWNERS);
  const runs = [0, 1, 2].map((place) =>
    named(`${name}.${place}`, {
      owner,
      concurrencyKey: name,
      routine: [call('sync', 0, { takes: dice.between(0, 200) }), call('charge', 1)],
    }),
  );
  const { items = [] } = (await clients.acknowledged(clients.client.runs.startBatch({ runs }))) ?? {};
  const started = [];
  for (const [place, item] of items.entries())
    started.push(
      note(
        clients,
        `${name}.${place}`,
        await clients.acknowledged('id' in item ? Promise.resolve(item) : Promise.reject(item)),
      ),
    );
  const doomed = started[dice.between(0, 5)];
  if (doomed) await cancelSoon(clients, dice, doomed);
};

const callChildren: Story = async (clients, dice, name) => {
  const routine = around({
    call: 'child',
    forEach: '[0, 1, 2]',
    input: { item: '${{ item }}', takes: dice.between(0, 200) },
    concurrency: dice.between(1, 3),
    onItemError: dice.pick(['stop', 'continue'] as const),
  });
  const { runs } = clients.client.as(dice.pick(OWNERS));
  const run = note(clients, name, await clients.acknowledged(runs.start(named(name, { routine }))));
  if (run && dice.oneIn(3)) await cancelSoon(clients, dice, run);
};

/** One of them at each beat. */
export const onDemand: Story = (clients, dice, name) =>
  dice.pick([startThrice, shareAKey, callChildren])(clients, dice, name);
