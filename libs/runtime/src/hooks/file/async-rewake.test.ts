import { expect, test } from 'vitest';
import { answerFrom } from './async-rewake.ts';

test('a trigger keeps fromOwner when its event key is filled in', () => {
  const trigger = { event: { type: 'answered', key: '${{ toolName }}' }, fromOwner: true };
  const context = { event: 'preTool', toolName: 'ask' };
  const { rewakes } = answerFrom({ decision: 'defer' }, { trigger, reason: 'asked' }, context);
  expect(rewakes[0].trigger).toEqual({ event: { type: 'answered', key: 'ask' }, fromOwner: true });
});
