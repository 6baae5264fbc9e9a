import { isDeepStrictEqual } from 'node:util';
import type { Run } from '@tickwright/core';
import type { Call, Evidence, Ledger } from '../evidence.ts';
import { distinct, groupBy, repeated } from './groups.ts';

const stepOf = ({ runId, step }: Call) => `${runId} step ${step}`;

/** Every step, loop item and durable call of history, by the name that `stepOf` gives its calls. */
const recordedSteps = (runs: Run[]) =>
  new Map(
    runs.flatMap(({ id, steps }) =>
      steps.flatMap((step) => [
        [`${id} step ${step.index}`, step] as const,
        ...(step.parts ?? []).map(
          (part) => [`${id} step ${step.index}.${part.name ?? part.index}`, part] as const,
        ),
      ]),
    ),
  );

/** The calls of the runs that history must still have. A task with a short retention forgets its older ones. */
export function rememberedCalls({ tasks, runs, calls }: Evidence) {
  const forgetful = new Set(tasks.filter(({ retention }) => retention?.runs).map(({ id }) => id));
  const kept = new Set(runs.map(({ id }) => id));
  return calls.filter(({ taskId, runId }) => !forgetful.has(taskId) || kept.has(runId));
}

const resumedWith = ({ resumes }: Ledger, choice: string) =>
  resumes.filter(({ unknownOutcome }) => unknownOutcome === choice).map(({ runId }) => runId);

/** By attempt and not by time, because a thawed worker may still make the call that it was entering. */
export function* noFinishedStepWasRepeated(evidence: Evidence) {
  const { runs, calls, activity } = evidence;
  const recorded = recordedSteps(runs);
  for (const [name, own] of groupBy(calls, stepOf)) {
    const output = recorded.get(name)?.output;
    const finisher = output && own.find(({ receipt }) => receipt === output);
    if (finisher && own.some((call) => call !== finisher && call.attempt >= finisher.attempt))
      yield `${name} was called again after the attempt that finished it`;
  }
  for (const { runId, saw } of rememberedCalls(evidence)) {
    for (const [step, receipt] of saw.entries())
      if (receipt && recorded.get(`${runId} step ${step}`)?.output !== receipt)
        yield `${runId} step ${step} handed on another output than history has`;
  }
  const completions = activity.filter(({ type }) => type === 'step.completed');
  for (const name of repeated(completions, ({ runId, step, part = '' }) => `${runId} step ${step} ${part}`))
    yield `${name} was completed more than once`;
}

/** The tool returns what each call gave it in its last entry. */
export function* durableCallsGaveTheirRecords({ runs }: Evidence) {
  for (const { id, steps } of runs)
    for (const { index, status, output, parts = [] } of steps) {
      if (status !== 'done' || parts[0]?.name === undefined) continue;
      const recorded = Object.fromEntries(parts.map((part) => [part.name, part.output ?? null]));
      if (!isDeepStrictEqual(output, recorded))
        yield `${id} step ${index} was given other values than its calls have`;
    }
}

/** Each resume with `retry` asks for one more call. */
export function* unrepeatableStepsRanOnce({ ledger, calls }: Evidence) {
  const effects = calls.filter(({ idempotent, receipt }) => !idempotent && receipt);
  const retries = groupBy(resumedWith(ledger, 'retry'), String);
  for (const [name, own] of groupBy(effects, stepOf))
    if (own.length > 1 + (retries.get(own[0]!.runId)?.length ?? 0))
      yield `${name} took effect more than once`;
}

export function* eachStepKeptItsKey({ calls }: Evidence) {
  const pairs = distinct(calls, (call) => `${stepOf(call)} ${call.key}`);
  for (const name of repeated(pairs, stepOf)) yield `${name} had several keys`;
  for (const key of repeated(pairs, ({ key }) => key)) yield `several steps had the key ${key}`;
}

export function* historyMatchesEffects(evidence: Evidence) {
  const recorded = recordedSteps(evidence.runs);
  const mayHaveSkipped = new Set(resumedWith(evidence.ledger, 'skip'));
  const effects = rememberedCalls(evidence).filter(({ receipt }) => receipt);
  for (const call of distinct(effects, stepOf)) {
    const name = stepOf(call);
    const status = recorded.get(name)?.status ?? 'absent';
    if (
      status !== 'done' &&
      status !== 'unknown' &&
      !(status === 'skipped' && mayHaveSkipped.has(call.runId))
    )
      yield `${name} took effect, but in history it is ${status}`;
  }
  const stepByReceipt = new Map(effects.map((call) => [call.receipt, stepOf(call)]));
  for (const [name, { output, childId }] of recorded)
    if (!childId && typeof output === 'string' && stepByReceipt.get(output) !== name)
      yield `${name} has an output that none of its calls gave`;
}
