import { groupBy, repeated } from './checks/groups.ts';
import type { judge } from './checks/judge.ts';
import type { Evidence } from './evidence.ts';

const EXAMPLES = 3;

const tally = (names: string[]) =>
  [...groupBy(names.toSorted(), String)].map(([name, { length }]) => `${length} ${name}`).join(', ');

export function figuresOf({ runs, calls, envelopes, activity, ledger }: Evidence, faults: string[]) {
  const effects = calls.filter(({ receipt }) => receipt);
  return {
    faults: faults.length,
    runs: runs.filter(({ startedAt }) => startedAt).length,
    'tool calls': calls.length,
    'durable calls': activity.filter(({ type, name }) => type === 'step.completed' && name).length,
    takeovers: activity.filter(({ type }) => type === 'run.taken_over').length,
    'idempotent steps called again': repeated(effects, ({ key }) => key).length,
    'unknown outcomes': runs.filter(({ outcomeUnknown }) => outcomeUnknown).length,
    'event waits': ledger.waits.length,
    approvals: ledger.approvals.length,
    rewakes: envelopes.length,
    events: [...ledger.waits, ...ledger.rewakes].flatMap(({ events }) => events).length,
  };
}

export function report(evidence: Evidence, faults: string[], verdicts: ReturnType<typeof judge>) {
  const endings = evidence.runs.map(({ status, reason }) => (reason ? `${status} (${reason})` : status));
  return [
    ...Object.entries(figuresOf(evidence, faults)).map(
      ([name, count]) => `${String(count).padStart(7)} ${name}`,
    ),
    `Faults: ${tally(faults)}`,
    `Runs: ${tally(endings)}`,
    `Rewakes: ${tally(evidence.envelopes.map(({ status, outcome }) => (outcome ? `${status} (${outcome.cause})` : status)))}`,
    ...verdicts.flatMap(({ name, violations }) => [
      violations.length === 0 ? `ok     ${name}` : `FAILED ${name}: ${violations.length} violations`,
      ...violations.slice(0, EXAMPLES).map((violation) => `         ${violation}`),
    ]),
  ].join('\n');
}
