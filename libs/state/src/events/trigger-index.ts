import { createHash } from 'node:crypto';
import type { Change, Reader } from '../change/change.ts';
import { EVERY_RUN } from './event-draft.ts';
import type { EventHeader } from './stored-events.ts';

// The live tasks that have an `on`, sorted as `audience \t channel \t id`, so an event reads only those that it names.

interface Listening {
  id: string;
  owner: string;
  channel?: string;
}

/** A digest, so that an entry is short whatever the names are. With no key it stands for every key. */
export function triggerChannelOf(type: string, key = ''): string {
  return createHash('sha256').update(`${type}\n${key}`).digest('base64url').slice(0, 22);
}

export function triggerEntriesOf({ id, owner, channel }: Listening): string[] {
  return channel === undefined ? [] : [owner, EVERY_RUN].map((audience) => `${audience}\t${channel}\t${id}`);
}

export function addTrigger(change: Change, task: Listening): void {
  for (const entry of triggerEntriesOf(task)) change.addMember(change.keys.triggers, entry);
}

export function removeTrigger(change: Change, task: Listening): void {
  for (const entry of triggerEntriesOf(task)) change.removeMember(change.keys.triggers, entry);
}

/**
 * The first tasks with an id above `after` that the event names. They come in the order of their ids, whatever their
 * channel, so a task whose `on` changes between two pages is still met once.
 */
export function tasksTriggeredBy(reader: Reader, event: EventHeader, after: string, limit: number): string[] {
  const audience = event.audiences.includes(EVERY_RUN) ? EVERY_RUN : event.owner;
  return [triggerChannelOf(event.type, event.key), triggerChannelOf(event.type)]
    .flatMap((channel) => {
      const prefix = `${audience}\t${channel}\t`;
      const entries = reader.members(reader.keys.triggers, {
        min: `(${prefix}${after}`,
        max: `(${prefix}~`,
        limit,
      });
      return entries.map((entry) => entry.slice(prefix.length));
    })
    .sort()
    .slice(0, limit);
}
