import { fieldError } from '@tickwright/core';
import type { Request } from '../handler.ts';

/** The part of a stage's work that one page covers. `after` is empty on a partition's first page. */
export interface Place {
  owner: string;
  partition: number;
  after: string;
  limit: number;
}

/** One kind of record, walked a page at a time in each partition, or just once. */
export interface Stage<Result> {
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
  stages: readonly Stage<Result>[],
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
