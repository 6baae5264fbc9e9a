import { exactJson, formatBytes, formatDuration, messageOf } from '@tickwright/core';
import type { Keyring } from '../credentials/keyring.ts';
import { classifyFailure } from '../tool-errors.ts';
import type { PlainTool } from '../tool.ts';
import { CallContext } from './call-context.ts';
import type { Execution, Interruption } from './execution.ts';
import type { CallFailure, CallResult } from './outcomes.ts';
import type { StepPath } from './step-path.ts';

const INTERRUPTED: Record<Exclude<Interruption, 'draining'>, string> = {
  abandoned: 'the worker shut down during the call',
  'timed out': 'the run timed out during the call',
  cancelled: 'the run was cancelled during the call',
  lost: 'another worker took the run over during the call',
};

export function thrown(error: unknown): CallFailure {
  const failure = classifyFailure(error);
  return {
    ...failure,
    error: messageOf(error),
    isThrown: true,
    reason: failure.kind === 'unknown' ? 'outcome_unknown' : 'step_failed',
  };
}

/** One attempt. It ends at its timeout or an interruption even if the tool ignores the signal. */
export function callTool(
  execution: Execution,
  tool: Pick<PlainTool, 'run'>,
  input: unknown,
  context: CallContext,
  timeout: number,
): Promise<CallResult> {
  return new Promise((resolve) => {
    const settle = (result: CallResult): void => {
      stopTimer();
      CallContext.end(context);
      execution.stopper.calls.delete(interrupt);
      resolve(redactResult(execution.keyring, result));
    };
    let isOver = false;
    const abort = (result: CallFailure, name: string): void => {
      isOver = true;
      settle(CallContext.isUnsent(context) ? { ...result, kind: 'retry' } : result);
      CallContext.abort(context, new DOMException(result.error, name));
    };
    const interrupt = (): void => {
      const why = execution.interruption as keyof typeof INTERRUPTED;
      abort(
        { kind: 'unknown', error: INTERRUPTED[why], reason: 'worker_lost', isInterrupted: true },
        'AbortError',
      );
    };
    const stopTimer = execution.host.startTimer(timeout, () => {
      abort(
        { kind: 'unknown', error: `timed out after ${formatDuration(timeout)}`, reason: 'timeout' },
        'TimeoutError',
      );
    });
    execution.stopper.calls.add(interrupt);
    try {
      Promise.resolve(tool.run(input, CallContext.forTool(context))).then(
        (value) => {
          if (isOver) reportLateResult(execution, context, value);
          else settle({ kind: 'done', value });
        },
        (error: unknown) => {
          settle(thrown(error));
        },
      );
    } catch (error) {
      settle(thrown(error));
    }
  });
}

/**
 * A tool that has its signal may have returned because of it, with half its work done. And no hook would see the output,
 * since the step is over. In both cases the outcome stays unknown.
 */
function reportLateResult(execution: Execution, context: CallContext, value: unknown): void {
  const { host, runtime, keyring } = execution;
  if (CallContext.hasGivenSignal(context) || runtime.hooks.of('postTool').length > 0) return;
  const path = CallContext.pathOf(context);
  let output: string;
  try {
    output = serializeOutput(execution, path, keyring ? keyring.redact(value) : value);
  } catch {
    // An output that cannot be kept would have left the outcome unknown in time too.
    return;
  }
  host.settleLate?.({ path, attempt: context.attempt, output });
}

/** The output as JSON text, for the record at `path`. Throws if it cannot be kept. */
export function serializeOutput(execution: Execution, path: StepPath, value: unknown): string {
  const { maxDepth, maxOutputBytes } = execution.host.settings;
  const json = exactJson(value, ['output'], maxDepth);
  const bytes = Buffer.byteLength(json);
  if (bytes > maxOutputBytes)
    throw new RangeError(`it is ${bytes} bytes, over the limit of ${formatBytes(maxOutputBytes)}`);
  execution.bytes.checkOutput(path, execution.records.get(path), bytes);
  return json;
}

/** Applied before anything sees or shortens a result: half of a credential could no longer be recognised. */
export function redactResult(keyring: Keyring | undefined, result: CallResult): CallResult {
  if (!keyring) return result;
  if (result.kind !== 'done') return { ...result, error: keyring.redactText(result.error) };
  try {
    return { kind: 'done', value: keyring.redact(result.value) };
  } catch {
    // JSON cannot carry it, so it is refused as an output and kept nowhere.
    return result;
  }
}
