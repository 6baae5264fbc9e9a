import type { Step, StepKind } from '@tickwright/core';
import type { VNode } from 'preact';

/** A tool step goes by its tool's name. */
const KINDS = {
  call: 'Call a routine',
  stop: 'Stop if true',
  parallel: 'In parallel',
  sleep: 'Sleep',
  waitFor: 'Wait for an event',
  approval: 'Approval',
  setState: 'Set state',
} satisfies Record<Exclude<StepKind, 'tool'>, string>;

/** Steps count from 0, as in `$step.0.result`. */
export function StepName({ index, step }: { index: number; step?: Step }): VNode {
  const kind = Object.entries(KINDS).find(([field]) => step && field in step)?.[1];
  return (
    <span class="step-name">
      <span class="muted">{index}</span>
      <strong>{step?.tool ?? kind ?? 'Step'}</strong>
      {step?.forEach && <span class="muted">for each item</span>}
      {step?.id && <code class="muted">steps.{step.id}</code>}
    </span>
  );
}

export function PartName({ index, parent }: { index: number; parent?: Step }): VNode {
  const branch = parent?.parallel?.[index];
  return branch ? (
    <StepName index={index} step={branch} />
  ) : (
    <span>{`${parent ? 'Item' : 'Part'} ${index}`}</span>
  );
}

/** What a step holds beside its name, if anything. */
export function restOf(step: Step): object | undefined {
  const entries = Object.entries(step).filter(([field]) => field !== 'id' && field !== 'tool');
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
