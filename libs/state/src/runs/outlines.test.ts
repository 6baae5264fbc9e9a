import { expect, test } from 'vitest';
import { idOf } from '../ids.ts';
import { outlineInTask } from './outlines.ts';

test('a run from before an update in format 2 gets no names, and not those of the new routine', () => {
  const task = { record: { updatedAt: 2000 }, definition: { routine: [{ tool: 'new' }] } };
  const namesAt = (millis) => outlineInTask(undefined, task, idOf('run', millis * 1000, 0));
  expect([namesAt(1999), namesAt(2001)]).toEqual([[], ['new']]);
});
