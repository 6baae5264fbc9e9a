import type { RoutineInfo, RuntimeInfo, WorkerInfo } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';

// Partition 0 lists the live workers, each as the end of its life, a space and its JSON, and the runtimes that they
// have published.

/** The worker whose version of a runtime is in the catalogue. */
export interface Publisher {
  worker: string;
  /** Its start. */
  since: number;
  digest: string;
  /** It has yet to hear an MCP server's tools. */
  isPartial: boolean;
}

export interface Heartbeat {
  info: WorkerInfo;
  since: number;
  runtimes: { id: string; digest: string; isPartial: boolean; info: RuntimeInfo }[];
}

export function loadWorkers(reader: Reader, at = reader.now): WorkerInfo[] {
  return [...reader.fields(reader.keys.workers).values()]
    .filter((entry) => parseInt(entry) > at)
    .map((entry) => JSON.parse(entry.slice(entry.indexOf(' ') + 1)) as WorkerInfo)
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt, 'en'));
}

/** Those that take work. */
export function loadServingWorkers(reader: Reader, at = reader.now): WorkerInfo[] {
  return loadWorkers(reader, at).filter(({ stopping }) => !stopping);
}

export function loadPublisher(reader: Reader, runtimeId: string): Publisher | undefined {
  return parseOptional(reader.field(reader.keys.publishers, runtimeId));
}

function outranks(mine: Publisher, current: Publisher): boolean {
  return mine.isPartial === current.isPartial ? mine.since > current.since : current.isPartial;
}

/** The catalogue's routines that only other live workers have. A worker of the last release may restart in mid-deploy. */
function routinesOfPeers(
  reader: Reader,
  peers: WorkerInfo[],
  { id, routines = [] }: RuntimeInfo,
): RoutineInfo[] {
  const names = new Set(
    peers.flatMap(({ runtimes }) => runtimes.find((each) => each.id === id)?.routines ?? []),
  );
  for (const { name } of routines) names.delete(name);
  if (names.size === 0) return [];
  const listed = parseOptional<RuntimeInfo>(reader.field(reader.keys.runtimes, id));
  return listed?.routines?.filter(({ name }) => names.has(name)) ?? [];
}

/**
 * Says that a worker is alive, and publishes its runtimes. An entry in the catalogue belongs to the newest live worker
 * that knows all the runtime's tools, so that it does not flap while old and new workers run side by side.
 * Returns the runtimes whose entries are this worker's, each with the names of the routines that it keeps for its peers.
 */
export function heartbeat(
  change: Change,
  { info, since, runtimes }: Heartbeat,
): { at: number; published: { id: string; kept: string[] }[] } {
  const { keys, settings, now } = change;
  const lastBeat = parseInt(change.field(keys.workers, info.id) ?? '') - settings.lease;
  // What kept this worker from beating, such as an outage of Redis, may have kept its peers too.
  const judgedAt = now - lastBeat > settings.lease / 2 ? lastBeat : now;
  change.setField(keys.workers, info.id, `${now + settings.lease} ${JSON.stringify(info)}`);
  for (const [id, entry] of change.fields(keys.workers))
    if (parseInt(entry) <= judgedAt && parseInt(change.field(keys.workers, id) ?? '0') <= judgedAt)
      change.setField(keys.workers, id, undefined);

  const published = [];
  const peers = loadServingWorkers(change, judgedAt).filter(({ id }) => id !== info.id);
  for (const { id, digest, isPartial, info: runtime } of runtimes) {
    const [mine, current] = [{ worker: info.id, since, digest, isPartial }, loadPublisher(change, id)];
    if (current && peers.some((peer) => peer.id === current.worker) && !outranks(mine, current)) continue;
    const kept = routinesOfPeers(change, peers, runtime);
    for (const { name, version } of kept) mine.digest += ` ${name}@${version}`;
    const routines = kept.length > 0 ? [...(runtime.routines ?? []), ...kept] : runtime.routines;
    if (current?.digest !== mine.digest)
      change.setField(keys.runtimes, id, JSON.stringify({ ...runtime, routines }));
    change.setField(keys.publishers, id, JSON.stringify(mine));
    published.push({ id, kept: kept.map(({ name }) => name) });
  }
  return { at: now, published };
}

export function leaveFleet(change: Change, workerId: string): void {
  change.setField(change.keys.workers, workerId, undefined);
}

/** Takes or keeps a lock on something that one worker does for all. Returns whether the caller has it. */
export function holdLeaderLock(change: Change, { name, token }: { name: string; token: string }): boolean {
  const key = change.keys.leaderLock + name;
  if ((change.get(key) ?? token) !== token) return false;
  change.set(key, token, { millis: change.settings.lease });
  return true;
}

export function releaseLeaderLock(change: Change, { name, token }: { name: string; token: string }): void {
  const key = change.keys.leaderLock + name;
  if (change.get(key) === token) change.delete(key);
}
