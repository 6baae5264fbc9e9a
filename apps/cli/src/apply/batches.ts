import type { Terminal } from '../output/terminal.ts';

/** Fifty tasks with the largest params still fit in one request. */
const BATCH_SIZE = 50;

export async function inBatches<Item, Result>(
  terminal: Terminal,
  doing: string,
  items: readonly Item[],
  work: (batch: Item[]) => Promise<Result[]>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let done = 0; done < items.length; done += BATCH_SIZE) {
    terminal.progress(`${doing}: ${done} of ${items.length}`);
    results.push(...(await work(items.slice(done, done + BATCH_SIZE))));
  }
  return results;
}
