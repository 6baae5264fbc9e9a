import { createHash } from 'node:crypto';

// An id is `kind_time_partition`. Scripts mint it from Redis's clock in microseconds, so ids sort by age.
const ID = /^([a-z]+)_[0-9a-f]{13}_(0|[1-9]\d{0,2})$/;

export function isId(kind: string, text: string): boolean {
  return ID.exec(text)?.[1] === kind;
}

export function kindOf(id: string): string {
  return id.slice(0, id.indexOf('_'));
}

export function partitionOfId(id: string): number {
  return Number(id.slice(id.lastIndexOf('_') + 1));
}

export function createdAtOf(id: string): number {
  const start = id.indexOf('_') + 1;
  return Math.floor(parseInt(id.slice(start, start + 13), 16) / 1000);
}

/** Sorts before every id minted at or after `millis`, and after every earlier one. */
export function idFloor(kind: string, millis: number): string {
  const micros = Math.min(Math.max(0, millis * 1000), 16 ** 13 - 1);
  return `${kind}_${micros.toString(16).padStart(13, '0')}`;
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

/** Part of the stored format: a change here would strand existing records. */
export function partitionOfName(name: string, partitions: number): number {
  return partitions === 1 ? 0 : createHash('sha256').update(name).digest().readUInt32BE() % partitions;
}
