import type { Lineage, Metadata } from '@tickwright/core';
import type { Change, Reader } from '../change/change.ts';
import { parseOptional } from '../columns.ts';
import { addLabels, removeLabels } from '../labels.ts';
import { charge, setChargedField, weightOfField } from '../storage/charges.ts';
import type { Definition } from '../tasks/definition-codec.ts';

// What a run has of its own, beside the record that each checkpoint rewrites. A plain scheduled run has none of it.
// These values change only with that record, so they are only peeked at.

/** What a run was given. It stays for as long as the run is in history. */
export interface RunBody {
  input?: unknown;
  metadata?: Metadata;
  concurrencyKey?: string;
  /** The one tool that it was started with. */
  tool?: string;
  parentId?: string;
  lineage?: Lineage;
  event?: { type: string; key: string; count: number };
}

export interface StoredBody extends RunBody {
  owner: string;
  runtime: string;
}

/** What a run's record says about these. */
export interface BodyMarks {
  hasBody?: true;
  /** The weight of its own definition, if it has one. */
  definitionBytes?: number;
  concurrencyKey?: string;
}

interface RunWithBody {
  id: string;
  owner: string;
  runtime: string;
  rare: BodyMarks;
}

/** What a run executes. A task's definition is one. */
export type RunDefinition = Pick<Definition, 'routine' | 'version'> & Partial<Definition>;

/** The caller saves the run. */
export function attachBody(change: Change, run: RunWithBody, body: RunBody): void {
  const { id, owner, runtime, rare } = run;
  const json = JSON.stringify({ owner, runtime, ...body } satisfies StoredBody);
  change.setField(change.keys.runBodies, id, json);
  charge(change, owner, 'history', weightOfField(Buffer.byteLength(json)));
  addLabels(change, run, body.metadata);
  rare.hasBody = true;
  rare.concurrencyKey = body.concurrencyKey;
}

export function loadBody(reader: Reader, id: string): StoredBody | undefined {
  return parseOptional(reader.peek(() => reader.field(reader.keys.runBodies, id)));
}

export function lengthOfBody(reader: Reader, id: string): number {
  return reader.peek(() => reader.field(reader.keys.runBodies, id))?.length ?? 0;
}

/** Gives a run steps of its own, until it can no longer go on. The caller saves the run. */
export function attachDefinition(change: Change, run: RunWithBody, definition: RunDefinition): void {
  const json = JSON.stringify(definition);
  change.setField(change.keys.runDefinitions, run.id, json);
  run.rare.definitionBytes = weightOfField(Buffer.byteLength(json));
  charge(change, run.owner, 'history', run.rare.definitionBytes);
}

export function loadOwnDefinition(reader: Reader, id: string): RunDefinition | undefined {
  return parseOptional(reader.peek(() => reader.field(reader.keys.runDefinitions, id)));
}

export function dropOwnDefinition(change: Change, { id, owner, rare }: RunWithBody): void {
  if (rare.definitionBytes === undefined) return;
  charge(change, owner, 'history', -rare.definitionBytes);
  change.setField(change.keys.runDefinitions, id, undefined);
}

/** History cuts a long output, so whoever asked for the run gets a while to read it whole. */
export function keepWholeOutput(change: Change, run: RunWithBody, json: string): void {
  const { keys, settings, now } = change;
  const { id, owner } = run;
  // The output is found, and its owner known, through the body.
  if (!run.rare.hasBody) attachBody(change, run, {});
  change.setField(keys.runOutputs, id, json);
  charge(change, owner, 'history', weightOfField(Buffer.byteLength(json)));
  change.addMember(keys.runExpiries, id, now + Math.min(settings.wholeOutputAge, settings.succeededRunAge));
}

export function loadWholeOutput(reader: Reader, id: string): string | undefined {
  return reader.peek(() => reader.field(reader.keys.runOutputs, id));
}

export function dropWholeOutput(change: Change, owner: string, id: string): void {
  setChargedField(change, { owner, kind: 'history', key: change.keys.runOutputs, name: id }, undefined);
  change.removeMember(change.keys.runExpiries, id);
}

/** For a run that is leaving history. */
export function deleteBody(change: Change, id: string): void {
  const body = loadBody(change, id);
  if (!body) return;
  removeLabels(change, { id, owner: body.owner }, body.metadata);
  charge(change, body.owner, 'history', -weightOfField(change.size(change.keys.runBodies, id)));
  change.setField(change.keys.runBodies, id, undefined);
  dropWholeOutput(change, body.owner, id);
}
