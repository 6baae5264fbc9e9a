import { cut } from '../output/table.ts';
import type { Difference } from './diff.ts';
import type { Entry, Plan } from './plan.ts';

const SHOWN_VALUE = 200;
const SIGNS = { create: '+', update: '~', cancel: '-' };

interface Change {
  action: Entry['action'] | 'cancel';
  id: string | undefined;
  owner: string;
  key: string | undefined;
  name: string;
  differences: Difference[];
}

export interface Report {
  set: string;
  dryRun: boolean;
  items: Change[];
}

export function changesOf({ entries, pruned }: Plan): Change[] {
  return [
    ...entries.map(({ action, id, task: { owner, key, name }, differences }) => ({
      action,
      id,
      owner,
      key,
      name,
      differences,
    })),
    ...pruned.map(({ id, owner, key, name }): Change => ({
      action: 'cancel',
      id,
      owner,
      key,
      name,
      differences: [],
    })),
  ];
}

function linesOf({ action, id, owner, key, name, differences }: Change): string[] {
  if (action === 'keep') return [];
  const show = (value: unknown): string => cut(JSON.stringify(value), SHOWN_VALUE) ?? '(none)';
  return [
    [SIGNS[action], key, JSON.stringify(name), `of ${owner}`, id && `(${id})`].filter(Boolean).join(' '),
    ...differences.map(({ field, from, to }) => `    ${field}: ${show(from)} -> ${show(to)}`),
  ];
}

export function reportView({ set, dryRun, items }: Report): string[] {
  const count = (action: Change['action']): number => items.filter((item) => item.action === action).length;
  const summary = dryRun
    ? `${count('create')} to create, ${count('update')} to update, ${count('cancel')} to cancel`
    : `${count('create')} created, ${count('update')} updated, ${count('cancel')} cancelled`;
  return [...items.flatMap(linesOf), `Set ${set}: ${summary}, ${count('keep')} unchanged.`];
}
