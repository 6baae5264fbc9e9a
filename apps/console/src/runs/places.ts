import type { Run, RunStep, StepOutline } from '@tickwright/core';
import { titleOf } from './step-name.tsx';

/** A step or a part, with the way to it. */
export interface Place {
  record: RunStep;
  outline: StepOutline | undefined;
  parent?: Place;
}

export function stepsOf(run: Run, outline: StepOutline[]): Place[] {
  return run.steps.map((record) => ({ record, outline: outline[record.index] }));
}

export function partsOf(parent: Place): Place[] {
  const branches = parent.outline?.branches;
  return (parent.record.parts ?? []).map((record) => ({ record, outline: branches?.[record.index], parent }));
}

/** From its step down to itself. */
function wayTo(place: Place): Place[] {
  return place.parent ? [...wayTo(place.parent), place] : [place];
}

/** As `runs.settle` takes it. The attempts keep an answer from a dialog that was left open off a later call. */
export function addressOf(place: Place): { step: number; part?: number[]; attempts: number } {
  const [step = 0, ...part] = wayTo(place).map(({ record }) => record.index);
  return { step, part: part.length > 0 ? part : undefined, attempts: place.record.attempts };
}

/** The value of the item that it is, or is within. */
export function itemOf(place: Place): unknown {
  return wayTo(place).find(({ record }) => record.item !== undefined)?.record.item;
}

export function isLoop({ record, outline }: Place): boolean {
  return outline?.isLoop === true || record.totalItems !== undefined;
}

/** Such as "step 1 (send), item 7". */
export function describePlace(place: Place): string {
  const describe = ({ record: { index, name }, outline, parent }: Place): string => {
    if (name !== undefined) return `call “${name}”`;
    const noun = !parent ? 'step' : isLoop(parent) ? 'item' : outline ? 'branch' : 'part';
    return `${noun} ${index}${outline ? ` (${titleOf(outline)})` : ''}`;
  };
  return wayTo(place).map(describe).join(', ');
}

export function hasDoubt({ status, parts = [] }: RunStep): boolean {
  return status === 'unknown' || parts.some(hasDoubt);
}

export function isUnknownCall({ record }: Place): boolean {
  return record.status === 'unknown' && !record.parts?.some(hasDoubt);
}

export function unknownCalls(places: Place[]): Place[] {
  return places.flatMap((place) => (isUnknownCall(place) ? place : unknownCalls(partsOf(place))));
}

/** Whether the run went on past it, so that a resume leaves it alone. */
export function wasPassed(place: Place): boolean {
  return wayTo(place).some(({ record }) => record.status === 'done');
}
