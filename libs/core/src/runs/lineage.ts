import { TickwrightError } from '../errors.ts';
import { MINUTE } from '../input/time.ts';

// The brake on work that causes itself. Only generations that follow each other quickly count, so a task that
// schedules its successor for tomorrow goes on for ever.

export const QUICK_GENERATION = MINUTE;
const LINKS_NAMED = 5;

/** Where some work stands in a chain of runs that each caused the next. */
export interface Lineage {
  generation: number;
  /** The last few of those runs, oldest first. */
  chain: string[];
}

/** A run, as the cause of what its steps start. */
export interface Cause {
  name: string;
  startedAt: number;
  lineage: Lineage | undefined;
}

/** A retry of the step could come after the minute, and so would start the chain again. */
class TooManyGenerationsError extends TickwrightError {
  readonly isPermanent = true;
}

/** The lineage of work that is due at `due`. Throws if that is a generation too many. */
export function descend(
  cause: Cause | undefined,
  due: number,
  { maxGenerations }: { maxGenerations: number },
): Lineage | undefined {
  if (!cause || due - cause.startedAt > QUICK_GENERATION) return undefined;
  const { generation = 0, chain: earlier = [] } = cause.lineage ?? {};
  const chain = [...earlier, cause.name].slice(-LINKS_NAMED);
  if (generation < maxGenerations) return { generation: generation + 1, chain };
  throw new TooManyGenerationsError(
    'conflict',
    `this work keeps causing itself: ${maxGenerations} generations have each followed within a minute, ending in ` +
      `${chain.join(' → ')}; end the chain with a condition, or leave more than a minute between its runs`,
  );
}
