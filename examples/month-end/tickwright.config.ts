import { existsSync } from 'node:fs';
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PermanentError, defineConfig, defineTool } from 'tickwright';
import { z } from 'zod';

const BOOKS = process.env.BOOKS_FOLDER ?? 'books';

// It becomes part of a path, so it is one plain word.
const company = z.string().regex(/^[\w-]+$/);
const month = z.string().regex(/^\d{4}-\d{2}$/);

async function post(name: string, entry: string): Promise<void> {
  await mkdir(join(BOOKS, name), { recursive: true });
  await appendFile(join(BOOKS, name, 'journal.txt'), `${entry}\n`);
}

const closeMonth = defineTool({
  description: 'Closes the month that ended before the tick',
  input: z.object({ company }),
  async run(input, { scheduledFor }) {
    // From the tick, never from today's date: a late or backfilled run must close its own month.
    const lastDay = new Date(Date.UTC(scheduledFor.getUTCFullYear(), scheduledFor.getUTCMonth(), 0));
    const closed = lastDay.toISOString().slice(0, 7);
    await post(input.company, `closed ${closed}`);
    return closed;
  },
});

const totalStatement = defineTool({
  description: "Waits for the month's bank statement, a file with one amount in cents a line, and adds it up",
  input: z.object({ company, month }),
  idempotent: true,
  async run(input, { signal }) {
    const file = join(BOOKS, input.company, `${input.month}.txt`);
    while (!existsSync(file)) await sleep(100, undefined, { signal });
    const lines = (await readFile(file, 'utf8')).split(/\r\n?|\n/).map((line) => line.trim());
    if (!lines.some(Boolean))
      throw new PermanentError(`${file} is empty; write 0 for a month with no amounts`);
    const bad = lines.findIndex((line) => !/^(-?\d+)?$/.test(line));
    if (bad >= 0)
      throw new PermanentError(
        `${file}, line ${bad + 1}: not an amount in cents; mend it and resume the run`,
      );
    return lines.reduce((total, line) => total + Number(line), 0);
  },
});

const sendReport = defineTool({
  description: "Reports the month's total; here it only goes to the journal",
  input: z.object({ company, text: z.string() }),
  run: (input) => post(input.company, input.text),
});

export default defineConfig({
  runtimes: [
    {
      id: 'agent:books',
      tools: { 'month.close': closeMonth, 'statement.total': totalStatement, 'report.send': sendReport },
    },
  ],
});
