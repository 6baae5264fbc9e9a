import type { ToolLimit } from '../tool-limit.ts';
import type { Execution } from './execution.ts';
import type { Outcome, Parked, Slot } from './outcomes.ts';

/** The `until` of a run that no timer wakes. */
export const UNTIL_WOKEN = Number.MAX_SAFE_INTEGER;

/** A host's way to keep tools within their limits. */
export interface Permits {
  /** Resolves to undefined once the slot has a permit, or else to how it waits for one. */
  take(slot: Slot, tool: string, limit: ToolLimit): Promise<Parked | undefined>;
  giveBack(slot: Slot, tool: string): Promise<void>;
}

/** The permit comes before the attempt's hooks and its mark, so a step that only waits has done nothing. */
export async function withPermit(
  execution: Execution,
  slot: Slot,
  tool: string,
  limit: ToolLimit,
  attempt: () => Promise<Outcome>,
): Promise<Outcome> {
  const { permits } = execution.host;
  const name = limit.sharedAs ?? tool;
  const halt = execution.halt() ?? (await permits?.take(slot, name, limit));
  if (halt) return halt;
  const outcome = await attempt();
  await permits?.giveBack(slot, name);
  return outcome;
}
