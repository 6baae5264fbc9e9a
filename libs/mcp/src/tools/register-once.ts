import { createHash } from 'node:crypto';
import {
  ANY_SIZE,
  type SavedTask,
  type Task,
  type TaskContent,
  boundedJson,
  fieldError,
  quote,
  sortedJson,
} from '@tickwright/core';
import type { Binding } from './binding.ts';

const CALL_KEY = /^call:[0-9a-f]{32}:\d+$/;

/** Whether a key was derived from a call here, and so means nothing to a model. */
export function isCallKey(key: string): boolean {
  return CALL_KEY.test(key);
}

/** An upsert that cannot take over a task of another runtime, which the owner's keys also cover. */
export async function registerByKey(binding: Binding, content: TaskContent, key: string): Promise<SavedTask> {
  const holder = await holderOf(binding, key);
  if (holder && holder.runtime !== binding.runtime) {
    throw fieldError('conflict', 'key', `${quote(key)} is in use on another runtime; choose another`);
  }
  return binding.tickwright.tasks.register({ ...content, key });
}

/**
 * Makes one task of equal calls. Its key is `call:<digest of the content>:<generation>`, so concurrent calls meet
 * in the API's upsert. A task that has finished or was edited keeps its key, and the call takes the next generation.
 */
export async function registerOnce(binding: Binding, content: TaskContent): Promise<SavedTask> {
  const { tasks } = binding.tickwright;
  const prefix = `call:${digestOf(content)}:`;
  const { items } = await tasks.list({ runtime: binding.runtime, name: content.name });
  const earlier = items.filter(({ key }) => key?.startsWith(prefix) && isCallKey(key));
  for (const task of earlier) {
    if (await stillAnswers(binding, task, content)) return { ...task, change: 'unchanged' };
  }

  const generations = earlier.map(({ key = '' }) => Number(key.slice(prefix.length)));
  for (let generation = Math.max(0, ...generations) + 1; ; generation += 1) {
    // The list misses a task that was renamed, or made a moment ago.
    const key = prefix + generation;
    const holder = await holderOf(binding, key);
    if (!holder) return tasks.register({ ...content, key });
    if (await stillAnswers(binding, holder, content)) return { ...holder, change: 'unchanged' };
  }
}

async function holderOf({ tickwright }: Binding, key: string): Promise<Task | undefined> {
  return (await tickwright.tasks.list({ key })).items[0];
}

/** Whether the task is live and still what the call asks for. */
async function stillAnswers({ tickwright }: Binding, task: Task, content: TaskContent): Promise<boolean> {
  if (task.status === 'finished') return false;
  if (task.updatedAt === task.createdAt) return true;
  const { change } = await tickwright.tasks.register({ ...content, key: task.key, dryRun: true });
  return change === 'unchanged';
}

/** The same whatever order the model wrote the fields in. */
function digestOf(content: TaskContent): string {
  boundedJson(content.routine, ['routine'], ANY_SIZE);
  return createHash('sha256').update(sortedJson(content)).digest('hex').slice(0, 32);
}
