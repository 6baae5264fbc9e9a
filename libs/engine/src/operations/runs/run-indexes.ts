import { type RunStatus, isOpen } from '@tickwright/core';
import {
  type IdSet,
  type PartitionKeys,
  membersOf,
  openRunIndexOf,
  ownerRowsOf,
  statusIndexOf,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Scope } from '../access/scope.ts';
import { type Index, type Listing, SCAN_LIMIT, readIds } from '../paging.ts';

// Where a list of runs looks. A scheduled run that succeeds writes to no index for a filter, so some filters start with
// a wide index, and turn to a narrower one if few of its runs fit.

export interface RunFilters {
  status?: RunStatus;
  outcomeUnknown?: boolean;
}

export function indexesOfRuns(
  store: Store,
  scope: Scope,
  filters: RunFilters,
): Pick<Listing<unknown>, 'indexes' | 'narrow'> {
  const { owner } = scope;
  const { status = 'SUCCESS', outcomeUnknown } = filters;
  const indexes = scope.indexes(store, (keys) => [setOfRuns(keys, owner, filters)]);
  if (scope.hasLabels || outcomeUnknown) return { indexes };
  if (owner !== undefined && isOpen(status))
    return { indexes, narrow: () => Promise.all(indexes.map((index) => openOrOwn(store, index, owner))) };
  if (owner === undefined && status === 'SUCCESS')
    return { indexes, narrow: () => throughTasks(store, scope) };
  return { indexes };
}

function setOfRuns(
  keys: PartitionKeys,
  owner: string | undefined,
  { status = 'SUCCESS', outcomeUnknown }: RunFilters,
): IdSet {
  if (outcomeUnknown) return { key: owner === undefined ? keys.unknownRuns : keys.ownerUnknownRuns + owner };
  if (owner !== undefined)
    return status === 'SUCCESS' || isOpen(status)
      ? { key: keys.ownerRuns + owner }
      : ownerRowsOf(keys, owner, status);
  const key = statusIndexOf({ keys }, status);
  return key === undefined ? { key: keys.runs, isChunked: true } : { key };
}

/** Everyone's open runs, or all of this owner's runs, whichever are fewer. */
function openOrOwn(store: Store, { partition }: Index, owner: string): Promise<Index> {
  return store.view(partition, (reader) => {
    const [open, own] = [openRunIndexOf(reader), reader.keys.ownerRuns + owner];
    return { partition, key: reader.count(membersOf(open)) < reader.count(membersOf(own)) ? open : own };
  });
}

/** The histories of the runtimes' tasks, and their runs that have no task. Undefined if the tasks are too many. */
async function throughTasks(store: Store, scope: Scope): Promise<Index[] | undefined> {
  const range = { oldest: 'task_', before: 'task_~', count: SCAN_LIMIT + 1 };
  const indexes: Index[] = [];
  let room = SCAN_LIMIT;
  for (const partition of store.allPartitions()) {
    const keys = store.keys(partition);
    const [tasks, runs] = [scope.setsOfRuntimes(keys, 'task'), scope.setsOfRuntimes(keys, 'run')];
    if (!tasks || !runs) return undefined;
    const ids = (await Promise.all(tasks.map((set) => readIds(store, { partition, ...set }, range)))).flat();
    room -= ids.length;
    if (room < 0) return undefined;
    const unionOf = ids.flatMap((id) => [keys.history + id, keys.unsettled + id]);
    indexes.push({ partition, unionOf }, ...runs.map((set) => ({ partition, ...set })));
  }
  return indexes;
}
