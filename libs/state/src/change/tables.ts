// What a transaction has read and written under one key, and the commands that expect and store it.
import {
  type Command,
  type Expectation,
  TABLE_COMMANDS,
  type TableKind,
  commandsOf,
  headOf,
  isFull,
} from './commands.ts';

/** One value that a transaction has read or written. Null is none, and undefined is not read or not written. */
export interface Cell {
  stored: string | null | undefined;
  written: string | null | undefined;
  isExpected: boolean;
  /** The options of its SET, for a key that expires. */
  expiry: string[] | undefined;
}

export interface Table {
  kind: TableKind;
  cells: Map<string, Cell>;
  /** A name that was never read counts as new if it is set, and as there if it is removed. */
  growth: number;
}

export function addExpectations(expects: Expectation[], key: string, { kind, cells }: Table): void {
  let last: { command: string[]; values: string[] } | undefined;
  cells.forEach(({ isExpected, stored }, name) => {
    if (!isExpected) return;
    if (!last || isFull(last.command))
      expects.push((last = { command: headOf(TABLE_COMMANDS[kind].read, key), values: [] }));
    last.command.push(name);
    last.values.push(stored ?? '');
  });
}

export function addWrites(writes: Command[], key: string, { kind, cells }: Table): void {
  let removed: string[] | undefined;
  let adding: string[] | undefined;
  cells.forEach(({ written, expiry }, name) => {
    if (written === undefined) return;
    if (written === null) (removed ??= []).push(name);
    else if (expiry) writes.push(['SET', name, written, ...expiry]);
    else {
      if (!adding || isFull(adding)) writes.push((adding = headOf(TABLE_COMMANDS[kind].write, key)));
      if (kind === 'sorted') adding.push(written, name);
      else adding.push(name, written);
    }
  });
  // Adding comes first, so that a table is not emptied and made anew.
  if (removed) writes.push(...commandsOf(headOf(TABLE_COMMANDS[kind].remove, key), removed));
}
