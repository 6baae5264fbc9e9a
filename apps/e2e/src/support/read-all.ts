import { eventually } from './eventually.ts';

type Page<Item> = { items: Item[]; nextCursor: string | null };

/** Every item of a paged list. A page that fails is asked for again. */
export async function readAll<Item>(list: (page: { limit: number; cursor?: string }) => Promise<Page<Item>>) {
  const items: Item[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await eventually(() => list({ limit: 1000, cursor }));
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  return items;
}
