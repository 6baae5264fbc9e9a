import fc from 'fast-check';
import { expect, test } from 'vitest';
import { indentCutJson } from './indent-cut-json.ts';

test('JSON that is cut anywhere is laid out as the start of the whole', () => {
  const check = fc.property(fc.jsonValue(), fc.nat(), (value, cut) => {
    const json = JSON.stringify(value);
    const whole = JSON.stringify(value, null, 2);
    expect(indentCutJson(json)).toBe(whole);
    const start = indentCutJson(json.slice(0, cut % json.length)).trimEnd();
    expect(whole.slice(0, start.length)).toBe(start);
  });
  fc.assert(check, { seed: 18, numRuns: 300 });
});
