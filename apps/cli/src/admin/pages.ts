import type { Page } from '@tickwright/core';
import type { Terminal } from '../output/terminal.ts';

const PAGE_SIZE = 1000;

/** Follows cursors until there are `limit` items or no more pages. An empty page is not the end. */
export async function gather<Item>(
  terminal: Terminal,
  read: (page: { limit: number; cursor?: string }) => Promise<Page<Item>>,
  { limit = Infinity, cursor }: { limit?: number; cursor?: string } = {},
): Promise<Page<Item>> {
  const items: Item[] = [];
  for (;;) {
    const { nextCursor, items: found } = await read({
      limit: Math.min(limit - items.length, PAGE_SIZE),
      cursor,
    });
    items.push(...found);
    if (nextCursor === null || items.length >= limit) return { items, nextCursor };
    cursor = nextCursor;
    terminal.progress(`Searching: ${items.length} found so far`);
  }
}
