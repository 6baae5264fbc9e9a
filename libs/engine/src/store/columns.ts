/**
 * The records that every fire rewrites are columns of text, each ended by a NUL, which no name or JSON text holds.
 * Lua's `struct` reads and writes those several times faster than `cjson` does an object.
 */
export function splitColumns(record: string): string[] {
  return record.split('\0');
}

/** An empty column has no value. */
export function textIn(column: string | undefined): string | undefined {
  return column === '' ? undefined : column;
}

export function numberIn(column: string | undefined): number | undefined {
  return column ? Number(column) : undefined;
}
