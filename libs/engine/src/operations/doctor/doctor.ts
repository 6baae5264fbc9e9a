import type { DoctorFinding } from '@tickwright/core';
import { listWorkers } from '../catalogue.ts';
import type { Request } from '../request.ts';
import { checkRoutines } from './breakages.ts';
import { checkClocks, checkWorkers } from './check-fleet.ts';
import { checkLanes } from './check-lanes.ts';
import { checkData, checkRedis } from './check-redis.ts';

export async function examine(request: Request): Promise<{ items: DoctorFinding[] }> {
  const { store, catalogue } = request;
  await store.readClock();
  const apiSkew = store.clockSkew;
  const workers = await listWorkers(store);
  return {
    items: [
      ...(await checkRedis(store)),
      ...(await checkData(store)),
      ...checkClocks(apiSkew, workers),
      ...checkWorkers(workers, await catalogue.list()),
      ...(await checkLanes(store, await catalogue.pools(), workers)),
      ...(await checkRoutines(request)),
    ],
  };
}
