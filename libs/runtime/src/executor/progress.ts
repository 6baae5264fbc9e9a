import { boundedJson, messageOf } from '@tickwright/core';
import { PermanentError } from '../tool-errors.ts';
import type { Execution } from './execution.ts';
import type { StepRecord } from './outcomes.ts';
import { type StepPath, progressPath } from './step-path.ts';

const INTERVAL = 100;

/** Stores what one call reports: the first value at once, and then the latest after each interval. */
export class ProgressReporter {
  readonly #execution: Execution;
  readonly #path: StepPath;
  /** As JSON text. */
  #latest: string | undefined;
  #isResting = false;
  #isOver = false;
  #stopTimer: (() => void) | undefined;

  constructor(execution: Execution, step: StepPath) {
    this.#execution = execution;
    this.#path = progressPath(step);
    // A tool that is entered again keeps to the interval. That also hides the old values of its calls side by side.
    if (execution.records.has(this.#path)) this.#rest(INTERVAL);
  }

  /** Checks and copies the value, and gives the way to report it. */
  prepare(data: unknown): () => void {
    let json: string;
    try {
      json = this.#serialize(data);
    } catch (cause) {
      // A retry would repeat what the tool has done so far, only to meet the same refusal.
      throw new PermanentError(messageOf(cause), { cause });
    }
    return () => {
      this.#latest = json;
      if (!this.#isResting) this.#send();
    };
  }

  #serialize(data: unknown): string {
    const { host, keyring, bytes, records } = this.#execution;
    const limit = { bytes: host.settings.maxProgressBytes, depth: host.settings.maxDepth };
    const json = boundedJson(keyring ? keyring.redact(data) : data, ['progress'], limit);
    bytes.checkOutput(this.#path, records.get(this.#path), Buffer.byteLength(json));
    return json;
  }

  end(): void {
    this.#isOver = true;
    this.#stopTimer?.();
    const record = this.#takeRecord();
    if (record) this.#execution.record(this.#path, record);
  }

  #takeRecord(): StepRecord | undefined {
    const { host, records } = this.#execution;
    const output = this.#latest;
    this.#latest = undefined;
    if (output === undefined || output === records.get(this.#path)?.output) return undefined;
    return { status: 'done', attempts: 0, startedAt: host.now(), output };
  }

  /** The interval counts from the end of the write, so a slow store is never given a backlog. */
  #send(): void {
    const record = this.#takeRecord();
    this.#isResting = record !== undefined;
    if (!record) return;
    const pause = this.#execution.host.paceProgress(Buffer.byteLength(record.output ?? ''));
    void this.#execution
      .storeAlone(this.#path, record)
      .catch((error: unknown) => {
        this.#execution.host.log.warn({ error: messageOf(error) }, "a step's progress could not be stored");
      })
      .then(() => this.#rest(Math.max(INTERVAL, pause)));
  }

  #rest(pause: number): void {
    this.#isResting = true;
    if (!this.#isOver) this.#stopTimer = this.#execution.host.startTimer(pause, () => this.#send());
  }
}
