import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DECISIONS, type HookResult } from './hook.ts';
import { mergeAnswers } from './run-hooks.ts';

const result: fc.Arbitrary<HookResult> = fc.record(
  {
    decision: fc.constantFrom(...DECISIONS),
    flow: fc.constantFrom('continue', 'block'),
    feedback: fc.constantFrom('', 'a', 'b'),
    updatedOutput: fc.constantFrom(null, 0, 'x'),
    rewakes: fc.array(fc.constant({ trigger: { delay: '1s' }, reason: 'same' }), { maxLength: 2 }),
    done: fc.boolean(),
  },
  { requiredKeys: [] },
);

test('merging takes the maximum of each axis, loses no rewake, and can be done in parts', () => {
  fc.assert(
    fc.property(fc.array(result), fc.array(result), (first, second) => {
      const all = [...first, ...second];
      const merged = mergeAnswers(all);
      const force = Math.max(0, ...all.map(({ decision = 'allow' }) => DECISIONS.indexOf(decision)));
      expect(merged.decision).toBe(DECISIONS[force]);
      expect(merged.flow === 'block').toBe(all.some(({ flow }) => flow === 'block'));
      expect(merged.rewakes).toHaveLength(all.reduce((sum, { rewakes = [] }) => sum + rewakes.length, 0));
      expect(mergeAnswers([mergeAnswers(first), mergeAnswers(second)])).toEqual(merged);
    }),
    { seed: 1 },
  );
});
