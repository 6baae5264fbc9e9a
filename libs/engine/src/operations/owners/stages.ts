import { fieldError } from '@tickwright/core';
import {
  type EventHeader,
  createdAtOf,
  isId,
  loadEvent,
  membersScored,
  partitionOfId,
} from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import type { Request } from '../request.ts';

/** The part of a stage's work that one page covers. `after` is empty on a partition's first page. */
export interface Place {
  owner: string;
  partition: number;
  after: string;
  limit: number;
}

/** One kind of record, walked a page at a time in each partition, or just once. */
export interface OwnerStage<Result> {
  name: string;
  isPerPartition?: true;
  page: (request: Request, place: Place) => Promise<Result & { after?: string | null }>;
}

export interface Taken<Result> {
  result: Result;
  nextCursor: string | null;
}

/** Does the page that the cursor points to. A cursor is `stage.partition.after`, so the server keeps no state. */
export async function takePage<Result>(
  request: Request,
  stages: readonly OwnerStage<Result>[],
  { owner, limit, cursor }: { owner: string; limit: number; cursor?: string },
): Promise<Taken<Result>> {
  const { partitions } = request.store;
  const [name = stages[0]?.name, partitionText = '0', after = ''] = cursor?.split('.') ?? [];
  const [index, partition] = [stages.findIndex((stage) => stage.name === name), Number(partitionText)];
  const stage = stages[index];
  if (!stage || partition >= partitions)
    throw fieldError('invalid_request', 'cursor', 'belongs to another list');

  const result = await stage.page(request, { owner, partition, after, limit });
  if (result.after) return { result, nextCursor: `${name}.${partition}.${result.after}` };
  if (stage.isPerPartition && partition + 1 < partitions)
    return { result, nextCursor: `${name}.${partition + 1}.` };
  const next = stages[index + 1];
  return { result, nextCursor: next ? `${next.name}.0.` : null };
}

/** Events have no index by owner, so a page looks at everyone's and may find none. */
export async function scanEvents(
  store: Store,
  { owner, partition, after, limit }: Place,
): Promise<{ found: (EventHeader & { id: string; isCopy: boolean })[]; after?: string }> {
  if (after && !isId('event', after))
    throw fieldError('invalid_request', 'cursor', 'belongs to another list');
  return store.view(partition, (reader) => {
    const { eventExpiries } = reader.keys;
    const time = after ? createdAtOf(after) : 0;
    const tied = reader.count(membersScored(eventExpiries, { min: time, max: time }));
    const ids = reader
      .scored(eventExpiries, { min: time, limit: tied + limit })
      .map(([id]) => id)
      .filter((id) => id > after)
      .slice(0, limit);
    const found = ids.flatMap((id) => {
      const event = loadEvent(reader, id);
      return event?.owner === owner ? [{ ...event, id, isCopy: partitionOfId(id) !== partition }] : [];
    });
    return { found, after: ids[limit - 1] };
  });
}
