import { fieldError, quote } from '@tickwright/core';

/** How far a follower is in one partition's stream. */
export interface Position {
  entry: string;
  /** How many of the entry's lines are behind it. Absent when all are. */
  lines?: number;
}

/** Before the first entry of a stream. */
export const ORIGIN = '0-0';

const POSITION = /^((?:0|[1-9]\d{0,14})-(?:0|[1-9]\d{0,14}))(?:\.(\d{1,9}))?$/;

/** An activity's id holds the position in every partition, so that one id resumes them all. */
export function formatId(positions: readonly Position[]): string {
  return positions.map(({ entry, lines }) => (lines === undefined ? entry : `${entry}.${lines}`)).join('_');
}

export function parseId(id: string, partitions: number): Position[] {
  const parts = id.split('_');
  return parts.map((part) => {
    const [, entry, lines] = POSITION.exec(part) ?? [];
    if (entry === undefined || parts.length !== partitions) {
      const message = `${quote(id)} is not the id of an activity here; pass the id of the last one seen, or none`;
      throw fieldError('invalid_request', 'after', message);
    }
    return lines === undefined ? { entry } : { entry, lines: Number(lines) };
  });
}
