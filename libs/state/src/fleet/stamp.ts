import type { Change, Reader } from '../change/change.ts';
import { numberIn } from '../columns.ts';

/** Rises with every change to what is stored that an older release could misread. */
export const FORMAT_VERSION = 3;

/** Each partition has one, since one primary of a Cluster can lose its data alone. */
export interface Stamp {
  format: number;
  partitions: number;
  /** It is 0 in a store that was made before this was recorded. */
  createdAt: number;
  /** Set once a process has seen that the partition lost its data. */
  remadeAt?: number;
}

export function loadStamp(reader: Reader): Stamp | undefined {
  const [format, partitions = 1, createdAt = 0, remadeAt] = [
    'format',
    'partitions',
    'createdAt',
    'remadeAt',
  ].map((name) => numberIn(reader.field(reader.keys.meta, name)));
  return format === undefined ? undefined : { format, partitions, createdAt, remadeAt };
}

/**
 * Stamps a partition that is new or came back empty. Whoever does so may have started after the loss, so only a process
 * that knew an older `createdAt` can tell the others.
 */
export function stampPartition(
  change: Change,
  { partitions, knownSince }: { partitions: number; knownSince?: number },
): Stamp {
  const stored = loadStamp(change);
  const stamp: Stamp = { format: FORMAT_VERSION, partitions, createdAt: change.now, ...stored };
  if (stamp.createdAt > (knownSince ?? Infinity)) stamp.remadeAt = stamp.createdAt;
  if (!stored || stamp.remadeAt !== stored.remadeAt)
    for (const [name, value] of Object.entries<number | undefined>({ ...stamp }))
      change.setField(change.keys.meta, name, value?.toString());
  return stamp;
}
