import widthOf from 'fast-string-width';
import { visible } from './visible.ts';

export type Cell = string | number | null | undefined;
export type Columns<Item> = Record<string, (item: Item) => Cell>;

const LONGEST_CELL = 60;

/** Pads by the columns that a terminal gives each character, which are two for Korean and emoji. */
export function align(rows: Cell[][]): string[] {
  const texts = rows.map((row) => row.map((cell) => visible(String(cell ?? '-'))));
  const widths: number[] = [];
  for (const row of texts) {
    row
      .slice(0, -1)
      .forEach((text, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(text))));
  }
  const pad = (text: string, column: number): string =>
    text + ' '.repeat(Math.max(0, (widths[column] ?? 0) - widthOf(text)));
  return texts.map((row) => row.map(pad).join('  ').trimEnd());
}

export function table<Item>(items: readonly Item[], columns: Columns<Item>): string[] {
  const cells = Object.values(columns);
  return align([Object.keys(columns), ...items.map((item) => cells.map((cell) => cell(item)))]);
}

/** One record, a field to a line. Fields without a value are left out. */
export function fields(record: Record<string, Cell>): string[] {
  return align(Object.entries(record).filter(([, value]) => value != null));
}

/** For prose in a table. Ids are never cut, because they get copied. */
export function cut(text: string | undefined, length = LONGEST_CELL): string | undefined {
  if (text === undefined || text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
