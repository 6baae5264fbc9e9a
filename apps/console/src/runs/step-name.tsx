import type { Step, StepKind, StepOutline } from '@tickwright/core';
import type { VNode } from 'preact';

/** A tool step goes by its tool's name. */
const KINDS = {
  call: 'Call',
  stop: 'Stop if true',
  parallel: 'In parallel',
  sleep: 'Sleep',
  waitFor: 'Wait for an event',
  approval: 'Approval',
  setState: 'Set state',
} satisfies Record<Exclude<StepKind, 'tool'>, string>;

/** Core's own function for this would bring zod into the browser. */
export function outlineOf(step: Step): StepOutline {
  const kind = (Object.keys(KINDS) as StepKind[]).find((field) => field in step) ?? 'tool';
  return { kind, name: step.tool ?? step.call, id: step.id, isLoop: step.forEach ? true : undefined };
}

export function titleOf(step: StepOutline | undefined): string {
  if (!step) return 'Step';
  return [step.kind !== 'tool' && KINDS[step.kind], step.name].filter(Boolean).join(' ');
}

/** Steps count from 0, as in `$step.0.result`. */
export function StepName({ index, step }: { index: number; step?: StepOutline }): VNode {
  return (
    <span class="step-name">
      <span class="muted">{index}</span>
      <strong>{titleOf(step)}</strong>
      {step?.isLoop && <span class="muted">for each item</span>}
      {step?.id && <code class="muted">steps.{step.id}</code>}
    </span>
  );
}

/** What a step holds beside its name, if anything. */
export function restOf(step: Step): object | undefined {
  const entries = Object.entries(step).filter(([field]) => field !== 'id' && field !== 'tool');
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
