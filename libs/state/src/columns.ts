/**
 * The records that every run rewrites are columns of text with a NUL between them, which no name or JSON text holds.
 * They take half the bytes of a JSON object. A column with no value is empty.
 */
export function joinColumns(columns: (string | number | undefined)[]): string {
  return columns.join('\0');
}

export function splitColumns(record: string): string[] {
  return record.split('\0');
}

export function textIn(column: string | undefined): string | undefined {
  return column === '' ? undefined : column;
}

export function numberIn(column: string | undefined): number | undefined {
  return column ? Number(column) : undefined;
}

/** With an origin, a time takes a few digits in place of thirteen. Its sign tells it from a whole one. */
export function timeColumn(time: number | undefined, origin: number | undefined): string {
  if (time === undefined || origin === undefined) return String(time ?? '');
  return time < origin ? String(time - origin) : `+${time - origin}`;
}

export function timeIn(column: string | undefined, origin = 0): number | undefined {
  if (!column) return undefined;
  return column[0] === '+' || column[0] === '-' ? origin + Number(column) : Number(column);
}

/** Fields that few records have share one column, as a JSON object. */
export function rareColumn(fields: object): string {
  for (const name in fields) if (fields[name as keyof object] !== undefined) return JSON.stringify(fields);
  return '';
}

export function parseOptional<Value>(json: string | undefined): Value | undefined {
  return json ? (JSON.parse(json) as Value) : undefined;
}
