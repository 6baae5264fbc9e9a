import { expect, it } from 'vitest';
import { Memo } from './memo.ts';

it('keeps what is in use and forgets the rest', () => {
  const memo = new Memo(3);
  const computed = [];
  const get = (key) => memo.get(key, () => computed.push(key));
  for (const key of 'abcadeafgahab') get(key);
  expect(computed.join('')).toBe('abcdefghb');
});
