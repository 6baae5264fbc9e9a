import type { Step } from '@tickwright/core';
import type { VNode } from 'preact';

/** Steps count from 0, as in `$step.0.result`. */
export function StepName({ index, step }: { index: number; step?: Step }): VNode {
  return (
    <span class="step-name">
      <span class="muted index">{index}</span>
      <strong>{step ? step.tool : 'Step'}</strong>
      {step?.id && <span class="muted">as {step.id}</span>}
    </span>
  );
}

/** What a step holds beside its name, if anything. */
export function restOf(step: Step): object | undefined {
  const entries = Object.entries(step).filter(([field]) => field !== 'id' && field !== 'tool');
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function partNameOf(step: Step | undefined, index: number): VNode {
  return <StepName index={index} step={step} />;
}
