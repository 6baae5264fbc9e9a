import {
  type JsonObject,
  type OwnerRecord,
  type Page,
  TASK_STATUSES,
  type Task,
  fieldError,
  toInstant,
} from '@tickwright/core';
import { createdAtOf, isId, loadPayload, ownerTasksKey } from '@tickwright/state';
import type { Store } from '../../store/store.ts';
import { listKeys } from '../access/keys.ts';
import { ownerHandlers, ownerInPath } from '../access/owners.ts';
import { listApprovalsOf } from '../access/standing-approvals.ts';
import { approvalHandlers } from '../approvals.ts';
import { indexesOf, keyInCursor, readPage } from '../paging.ts';
import type { InputOf, Request } from '../request.ts';
import { listRewakes } from '../rewakes/read-rewakes.ts';
import { listRuns } from '../runs/read-runs.ts';
import { readTask, showTask } from '../tasks/read-tasks.ts';
import { type OwnerStage, scanEvents, takePage } from './stages.ts';

type Kind = OwnerRecord['kind'];
type Section = OwnerStage<{ records: OwnerRecord[] }>;
type Lister = (
  request: Request,
  page: { limit: number; cursor?: string },
  owner: string,
) => Promise<Page<JsonObject>>;

const recordsOf = (kind: Kind, items: JsonObject[]): OwnerRecord[] => items.map((data) => ({ kind, data }));

function listed(kind: Kind, list: Lister): Section {
  return {
    name: kind,
    async page(request, { owner, limit, after }) {
      const { items, nextCursor } = await list(request, { limit, cursor: after || undefined }, owner);
      return { records: recordsOf(kind, items), after: nextCursor };
    },
  };
}

async function readShownTask(store: Store, id: string): Promise<Task | undefined> {
  const task = await readTask(store, id);
  return task && showTask(task);
}

const SECTIONS: Section[] = [
  listed('owner', async (request, _, owner) => ({
    items: [await ownerHandlers.get(request, owner, {})],
    nextCursor: null,
  })),
  listed('key', ({ store }, page, owner) => {
    if (page.cursor && !isId('key', keyInCursor(page.cursor) ?? ''))
      throw fieldError('invalid_request', 'cursor', 'belongs to another list');
    return listKeys(store, { ...page, owner });
  }),
  listed('standingApproval', async ({ store }, _, owner) => ({
    items: await listApprovalsOf(store, owner),
    nextCursor: null,
  })),
  listed('task', ({ store }, page, owner) => {
    const indexes = TASK_STATUSES.flatMap((status) =>
      indexesOf(store, (keys) => ownerTasksKey(keys, owner, status)),
    );
    return readPage(store, { kind: 'task', indexes, load: (id) => readShownTask(store, id) }, page);
  }),
  listed('run', listRuns),
  listed('approval', (request, page) => approvalHandlers.list(request, page)),
  listed('rewake', (request, page) => listRewakes(request, { ...page, status: 'all' })),
  {
    name: 'event',
    isPerPartition: true,
    async page({ store }, place) {
      const { found, after } = await scanEvents(store, place);
      const { partition } = place;
      const events = found
        .filter(({ isCopy }) => !isCopy)
        .map(async ({ id, type, key }) => {
          const json = await store.view(partition, (reader) => loadPayload(reader, id));
          const payload: unknown = JSON.parse(json ?? 'null');
          return { id, eventType: type, eventKey: key, payload, sentAt: toInstant(createdAtOf(id)) };
        });
      return { records: recordsOf('event', await Promise.all(events)), after };
    },
  },
];

export async function exportOwner(
  request: Request,
  text: string,
  input: InputOf<'owners', 'export'>,
): Promise<Page<OwnerRecord>> {
  const owner = ownerInPath(request, text);
  const asOwner = { ...request, caller: { ...request.caller, owner } };
  const { result, nextCursor } = await takePage(asOwner, SECTIONS, { ...input, owner });
  return { items: result.records, nextCursor };
}
