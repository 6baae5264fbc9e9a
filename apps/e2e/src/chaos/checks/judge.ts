import type { Evidence } from '../evidence.ts';
import * as onDemand from './on-demand.ts';
import * as steps from './steps.ts';
import * as stored from './stored.ts';
import * as ticks from './ticks.ts';
import * as triggers from './triggers.ts';
import * as waits from './waits.ts';

const checks: Record<string, (evidence: Evidence) => Iterable<string>> = {
  'no tick ran twice': ticks.noTickRanTwice,
  'nothing ran early': ticks.nothingRanEarly,
  'every tick is answered': ticks.everyTickIsAnswered,
  'runs overlapped only where allowed': ticks.runsTookTurns,
  'every run ended, and says why': ticks.everyRunEnded,
  'no finished step was repeated': steps.noFinishedStepWasRepeated,
  'no non-idempotent step took effect twice': steps.unrepeatableStepsRanOnce,
  'each step kept its own key': steps.eachStepKeptItsKey,
  'history matches the side effects': steps.historyMatchesEffects,
  'each durable call gave its recorded value': steps.durableCallsGaveTheirRecords,
  'each start made one run': onDemand.eachStartIsOneRun,
  'runs with one key went in order': onDemand.keysTookTurns,
  'each child started once': onDemand.eachChildStartedOnce,
  'each wait ended once': waits.eachWaitEndedOnce,
  'each event has one answer from each task': triggers.eachEventHasOneAnswer,
  'onFailure followed each failure': triggers.onFailureFollowed,
  'each rewake ended once': waits.eachRewakeEndedOnce,
  'what was acknowledged is stored once': stored.acknowledgedIsStoredOnce,
  'history is as long as its retention': stored.retentionIsKept,
  'quotas and limits are back at zero': stored.nothingIsLeftOver,
  'no 500, crash or gap in the activity': stored.nothingElseWentWrong,
};

/** Each check, with the violations that it found. */
export const judge = (evidence: Evidence) =>
  Object.entries(checks).map(([name, check]) => ({ name, violations: [...check(evidence)] }));
