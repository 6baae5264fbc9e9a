import type { ToolLimit } from '@tickwright/runtime';
import { partitionsOf } from '../access/scope.ts';
import { digestOf, partitionOfId } from '../store/ids.ts';
import { type Script, defineScript } from '../store/script.ts';
import type { Store } from '../store/store.ts';

/** What a limit allows. An owner's number is not here, because scripts read it from the owner's record. */
export type Rule = { pool: string } & ({ owner: string } | ({ runtime: string; tool: string } & ToolLimit));

/** `permit` is a run's id, a space and a slot. The slot is empty in a permit for the whole run. */
export interface Permit {
  limit: string;
  permit: string;
  token: string;
}

interface Room {
  offered?: string[];
  hasMore?: true;
}

type Request = Permit & { rule: Rule; run: string; owner: string };

const takeScript = defineScript<Request, Room & { isGranted: boolean }>('take-permit');
const returnScript = defineScript<Permit, Room>('return-permit');
const leaveScript = defineScript<{ limit: string; run: string; owner?: string }, Room>('leave-line');
const offerScript = defineScript<{ limit: string; rule?: Rule }, Room>('offer-room');
const wakeScript = defineScript<{ id: string; limit: string }, 'woken' | 'gone'>('wake-run');

export function toolLimitId(store: Store, runtime: string, tool: string): string {
  const name = `${runtime} ${tool}`;
  return `limit_${digestOf(name)}_${store.partitionFor(name)}`;
}

export function ownerLimitId(store: Store, owner: string): string {
  return `limit_${digestOf(owner)}_${partitionsOf(store, owner)[0] ?? 0}`;
}

/** A run that is refused has joined the line, and will be woken. */
export async function takePermit(store: Store, request: Request): Promise<boolean> {
  return (await change(store, takeScript, request)).isGranted;
}

export async function returnPermit(store: Store, permit: Permit): Promise<void> {
  await change(store, returnScript, permit);
}

export async function leaveLine(store: Store, limit: string, run: string, owner: string): Promise<void> {
  await change(store, leaveScript, { limit, run, owner });
}

export async function offerRoom(store: Store, limit: string, rule?: Rule): Promise<void> {
  await change(store, offerScript, { limit, rule });
}

/** The offer of a run that no longer waits goes to the next. */
export async function wakeRun(store: Store, limit: string, run: string): Promise<void> {
  if ((await store.run(wakeScript, partitionOfId(run), { id: run, limit })) === 'gone')
    await change(store, leaveScript, { limit, run });
}

async function change<Item extends { limit: string }, Result extends Room>(
  store: Store,
  script: Script<Item, Result>,
  item: Item,
): Promise<Result> {
  const result = await store.run(script, partitionOfId(item.limit), item);
  // Not awaited: the caller has a call to make or to record, and a review repeats any wake-up that is lost.
  store.followUp(
    wakeOffered(store, item.limit, result),
    'a waiting run could not be woken; the reconciler will try again',
  );
  return result;
}

async function wakeOffered(store: Store, limit: string, { offered = [], hasMore }: Room): Promise<void> {
  await Promise.all(offered.map((run) => wakeRun(store, limit, run)));
  if (hasMore) await offerRoom(store, limit);
}
