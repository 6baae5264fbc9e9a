import type { Change, Reader } from './change/change.ts';

// The API's sessions are signed cookies, so only those that were ended early are stored. They live in partition 0.

export function endSession(change: Change, { id, millis }: { id: string; millis: number }): void {
  change.set(change.keys.endedSession + id, '1', { millis });
}

export function hasSessionEnded(reader: Reader, id: string): boolean {
  return reader.get(reader.keys.endedSession + id) !== undefined;
}
