// An id is `kind_time_partition`. Its time is a microsecond that was reserved from Redis's clock, so ids sort by age.

const ID = /^([a-z]+)_[0-9a-f]{13}_(0|[1-9]\d{0,2})$/;

export function idOf(kind: string, micros: number, partition: number): string {
  return `${kind}_${hexOf(micros)}_${partition}`;
}

export function isId(kind: string, text: string): boolean {
  return ID.exec(text)?.[1] === kind;
}

export function kindOf(id: string): string {
  return id.slice(0, id.indexOf('_'));
}

export function partitionOfId(id: string): number {
  return Number(id.slice(id.lastIndexOf('_') + 1));
}

export function microsOf(id: string): number {
  const start = id.indexOf('_') + 1;
  return parseInt(id.slice(start, start + 13), 16);
}

export function createdAtOf(id: string): number {
  return Math.floor(microsOf(id) / 1000);
}

/** Sorts before every id made at or after `millis`, and after every earlier one. */
export function idFloor(kind: string, millis: number): string {
  return `${kind}_${hexOf(Math.min(Math.max(0, Math.round(millis * 1000)), 16 ** 13 - 1))}`;
}

function hexOf(micros: number): string {
  return micros.toString(16).padStart(13, '0');
}
