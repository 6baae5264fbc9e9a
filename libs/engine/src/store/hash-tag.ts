import { type PartitionKeys, keysUnder } from '@tickwright/state';
import { Command } from 'ioredis';

const SLOTS = 16_384;
/** An exact slot would take thousands of tries to find. */
const NEAR_ENOUGH = 32;

export function slotOf(key: string): number {
  return new Command('get', [key]).getSlot() ?? 0;
}

/**
 * The partition's number, salted so that the partitions' Cluster slots are equally spaced. Plain numbers would leave
 * one of three primaries idle. The first is always `0`, since it is read before the count is known.
 * Part of the stored format.
 */
export function hashTagOf(partition: number, partitions: number): string {
  // The search below would never end for a partition that is not a number.
  if (!Number.isInteger(partition)) throw new RangeError(`${partition} is not a partition`);
  if (partition === 0) return '0';
  const wanted = slotOf('0') + Math.floor((partition * SLOTS) / partitions);
  for (let salt = 0; ; salt += 1) {
    const tag = `${partition}-${salt.toString(36)}`;
    if ((slotOf(tag) - wanted + 2 * SLOTS) % SLOTS < NEAR_ENOUGH) return tag;
  }
}

/** The hash tag keeps a partition, its queues included, in one Cluster slot. */
export function keysOf(prefix: string, partition: number, partitions: number): PartitionKeys {
  return keysUnder(`${prefix}:{${hashTagOf(partition, partitions)}}:`);
}
