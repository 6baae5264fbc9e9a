import { VirtualClock } from '@tickwright/engine';
import { expect, test } from 'vitest';
import { emptyLedger } from '../chaos/evidence.ts';
import { call } from '../chaos/routines.ts';
import { registerTasks } from '../chaos/stories.ts';
import { keepBusy } from '../chaos/traffic.ts';
import { SETS, audit, remains } from './audit.ts';
import { startFleet } from './fleet.ts';
import { Network } from './network.ts';
import { partitionsOf } from './simulate.ts';

/** A fleet that stands still with work of every kind open. */
async function busyFleet() {
  const clock = new VirtualClock(Date.parse('2030-01-01T00:00:55Z'));
  const starting = startFleet(new Network(clock, 3000), { partitions: 1 }, 100, emptyLedger());
  await clock.advance(1000);
  const fleet = await starting;
  const routine = [call('metered', 0, { takes: 9000 })];
  const task = { name: 'long', schedule: { cron: '* * * * *' }, routine, overlap: 'allow' } as const;
  void registerTasks(fleet.clients, [task], () => []);
  void fleet.clients.client.runs.start({
    runtime: 'agent:test',
    routine,
    concurrencyKey: 'k',
    metadata: { a: 'b' },
  });
  void keepBusy(fleet.clients, 1, 1, Infinity);
  await clock.advance(5000);
  return fleet;
}

test('the audit passes a sound store, and notices the loss of each index and count', async () => {
  const fleet = await busyFleet();
  const look = () => partitionsOf(fleet)[0]!;
  expect([...audit(look())]).toEqual([]);
  expect(remains(look())).toContain(look().keys.taskRecords);

  const others = [
    'ownerCounts',
    'startedCounts',
    'eventBytes',
    'storedBytes',
    'storedBytesByKind',
    'taskDefinitions',
    'deadlines',
    'expiries',
    'envelopeBody',
  ] as const;
  for (const name of [...SETS, ...others]) {
    const before = [...audit(look())].length;
    const writes = [['DEL', ...look().keysOf(name)]];
    fleet.network.server.keyspace.commit({ notBefore: 0, before: Infinity, expects: [], writes });
    expect([...audit(look())].length, name).toBeGreaterThan(before);
  }
});
