import { boundedJson } from '../input/json.ts';
import { refuseLongNumbers } from '../input/long-numbers.ts';
import type { Settings } from '../settings.ts';

/** The input of a run or a task, as it will be stored. */
export function checkedInput(input: unknown, { maxInputBytes, maxDepth }: Settings): unknown {
  if (input === undefined) return undefined;
  const json = boundedJson(input, ['input'], { bytes: maxInputBytes, depth: maxDepth });
  refuseLongNumbers(json, ['input']);
  return JSON.parse(json);
}
