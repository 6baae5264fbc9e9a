import { formatBytes } from '@tickwright/core';
import { type Failed, type StepChanges, type StepRecord, failed } from './outcomes.ts';
import { type StepPath, isPart } from './step-path.ts';

/** What the record of a part takes beside its output, its error and its name. Steps are too few to matter. */
const PART_BYTES = 100;

function overheadOf(path: StepPath): number {
  return isPart(path) ? PART_BYTES + (path.includes(':') ? path.length : 0) : 0;
}

function bytesOf(path: StepPath, record: StepRecord | undefined): number {
  if (!record) return 0;
  const { error, held } = record.details ?? {};
  return (
    overheadOf(path) +
    Buffer.byteLength(record.output ?? held?.output ?? '') +
    (error === undefined ? 0 : Buffer.byteLength(error))
  );
}

export function bytesOfChanges(changes: StepChanges): number {
  let bytes = 0;
  changes.forEach((record, path) => (bytes += bytesOf(path, record)));
  return bytes;
}

/** What one run holds against its limit: its records, and the filled-in params of the parts that are under way. */
export class RunBytes {
  /** With their outputs and errors. */
  records = 0;
  params = 0;
  readonly #limit: number;
  #stepParams = 0;
  #paramsByPart: Map<StepPath, number> | undefined;
  #waiting: (() => void)[] | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  replace(path: StepPath, before: StepRecord | undefined, after: StepRecord | undefined): void {
    this.records += bytesOf(path, after) - bytesOf(path, before);
  }

  /** Throws unless an output of this size can take the place of the record at `path`. */
  checkOutput(path: StepPath, before: StepRecord | undefined, bytes: number): void {
    if (this.records - bytesOf(path, before) + overheadOf(path) + bytes > this.#limit)
      throw new RangeError(`the run's outputs would pass the limit of ${formatBytes(this.#limit)}`);
  }

  /** An error or a skipped item cannot be refused as an output is, so past the limit nothing further begins. */
  excess(): Failed | undefined {
    if (this.records <= this.#limit) return undefined;
    const error = `the run's outputs, errors and records of items are over the limit of ${formatBytes(this.#limit)}; split the work over several runs`;
    return failed('run_too_large', error);
  }

  get inMemory(): number {
    return this.records + this.params + this.#stepParams;
  }

  /** A step that is not a part is alone, so its params hold up nothing. They only weigh on the worker. */
  holdParams(path: StepPath, bytes: number): void {
    if (bytes === 0) return;
    if (!isPart(path)) {
      this.#stepParams = Math.max(this.#stepParams, bytes);
      return;
    }
    this.#paramsByPart ??= new Map();
    this.#paramsByPart.set(path, bytes + (this.#paramsByPart.get(path) ?? 0));
    this.params += bytes;
  }

  releaseParams(path: StepPath): void {
    const bytes = this.#paramsByPart?.get(path);
    if (bytes === undefined) return;
    this.#paramsByPart?.delete(path);
    this.params -= bytes;
    for (const wake of this.#waiting?.splice(0) ?? []) wake();
  }

  /** Set while no further part may fill in its params. It resolves when one that is under way has ended. */
  waitForRoom(): Promise<void> | undefined {
    if (this.params === 0 || this.records + this.params < this.#limit) return undefined;
    return new Promise((wake) => (this.#waiting ??= []).push(wake));
  }
}
