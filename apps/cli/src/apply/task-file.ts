import {
  type Fault,
  SYSTEM_OWNER,
  type TaskInput,
  explainIssues,
  faultsOf,
  ownerSchema,
  quote,
  taskInputSchema,
} from '@tickwright/core';
import { z } from 'zod';
import type { Document } from '../files/document.ts';

const { key, set } = taskInputSchema.shape;

export const taskFileSchema = z
  .strictObject({
    $schema: z.string().optional(),
    set: set
      .unwrap()
      .describe('Names this file. Each task remembers it, and --prune cancels no task of another set'),
    owner: ownerSchema.optional().describe('Owns every task, and confines the set to this owner'),
    tasks: z.array(
      taskInputSchema.omit({ set: true }).extend({
        key: key.unwrap().describe("Identifies the task among its owner's, from one apply to the next"),
      }),
    ),
  })
  .meta({ title: 'Tickwright task file' });

export type FileTask = TaskInput & { key: string; owner: string };

export interface TaskFile {
  set: string;
  /** Without one, the set spans owners. */
  owner: string | undefined;
  tasks: FileTask[];
}

export function identityOf({ owner, key }: { owner: string; key?: string }): string {
  return `${owner}\n${key}`;
}

function findClashes({ owner, tasks }: TaskFile): Fault[] {
  const firsts = new Map<string, number>();
  return tasks.flatMap((task, index) => {
    if (owner !== undefined && task.owner !== owner)
      return [
        {
          field: `tasks[${index}].owner`,
          message: `differs from ${owner}, which is to own every task; remove one`,
        },
      ];
    const first = firsts.get(identityOf(task));
    if (first === undefined) firsts.set(identityOf(task), index);
    const message = `${quote(task.key)} is also the key of tasks[${first}]; give each task its own`;
    return first === undefined ? [] : [{ field: `tasks[${index}].key`, message }];
  });
}

/** `actingFor` is the owner that the key or `--owner` stands for, if any. */
export function readTaskFile(document: Document, actingFor: string | undefined): TaskFile {
  const { data } = taskFileSchema.safeParse(document.value);
  if (!data)
    throw document.refusal('invalid_request', faultsOf(explainIssues(taskFileSchema, document.value)));
  const owner = actingFor ?? data.owner;
  const tasks = data.tasks.map((task) => ({
    ...task,
    set: data.set,
    owner: task.owner ?? owner ?? SYSTEM_OWNER,
  }));
  const file = { set: data.set, owner, tasks };
  const faults = findClashes(file);
  if (data.owner !== undefined && data.owner !== owner)
    faults.push({ field: 'owner', message: `differs from ${owner}, for whom this call acts` });
  if (faults.length > 0) throw document.refusal('invalid_request', faults);
  return file;
}
