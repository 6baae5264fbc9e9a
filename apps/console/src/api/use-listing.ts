import type { Page, TaskDigest } from '@tickwright/core';
import { useLocation } from 'preact-iso/router';
import { call } from './call.ts';
import type { Freshness } from './keep-fresh.ts';
import { type Live, type Loading, useLive } from './use-live.ts';

const PAGE_SIZE = 25;

export interface Listing<Item> extends Page<Item> {
  requests: number;
  isSearching: boolean;
}

type ReadPage<Item> = (paging: { limit: number; cursor?: string }) => Promise<Page<Item>>;

/** A screenful of a list, from the address's filters and cursor. */
export function useListing<Item>(
  readPage: ReadPage<Item>,
  follow?: Freshness['follow'],
  size = PAGE_SIZE,
): Live<Listing<Item>> {
  const { url, query } = useLocation();
  return useLive(url, (loading) => fill(readPage, { cursor: query.cursor, size }, loading), {
    follow,
    // Rows must not move away under the pointer or the keyboard's focus.
    isHeld: () => document.querySelector('tbody:hover, tbody :focus-visible') !== null,
    isFinal: ({ requests }) => requests > 1,
  });
}

/** The server looks at a bounded number of records per request, so a rare filter takes several. */
async function fill<Item>(
  readPage: ReadPage<Item>,
  { cursor: start, size }: { cursor: string | undefined; size: number },
  { signal, show }: Loading<Listing<Item>>,
): Promise<Listing<Item>> {
  let items: Item[] = [];
  for (let cursor = start, requests = 1; ; requests++) {
    const { items: found, nextCursor } = await readPage({ limit: size - items.length, cursor });
    items = [...items, ...found];
    const isSearching = nextCursor !== null && items.length < size;
    const listing = { items, nextCursor, requests, isSearching };
    if (!isSearching || signal.aborted) return listing;
    show(listing);
    cursor = nextCursor;
  }
}

export async function digestsOf(ids: string[]): Promise<TaskDigest[]> {
  return ids.length > 0 ? (await call('GET /v1/overview/tasks', { ids })).items : [];
}

export type Named<Item> = Item & { taskName: string };

export function nameWithoutTask({ tool, routine }: { tool?: string; routine?: string }): string {
  return tool ?? routine ?? 'A run with no task';
}

export async function withTaskNames<Item extends { taskId: string | null; tool?: string; routine?: string }>(
  page: Page<Item>,
): Promise<Page<Named<Item>>> {
  const digests = await digestsOf(page.items.flatMap(({ taskId }) => taskId ?? []));
  const names = new Map(digests.map(({ task }) => [task.id, task.name]));
  return {
    ...page,
    items: page.items.map((item) => ({
      ...item,
      taskName: item.taskId == null ? nameWithoutTask(item) : (names.get(item.taskId) ?? item.taskId),
    })),
  };
}
