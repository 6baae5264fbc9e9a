import {
  type JsonObject,
  LongInteger,
  convertLongIntegers,
  formatBytes,
  isLongNumber,
  quoteLongNumbers,
} from '@tickwright/core';

/** A line, unless it is a field of an event stream other than `data`. */
const JSON_LINE = /^(?!id:|retry:|event:|:).+/gm;

const NUMERIC_KEYWORD = /^((exclusiveM|m)(in|ax)imum|multipleOf|m(in|ax)(Length|Items|Properties))$/;

/**
 * Quotes the long numbers in a server's bytes before the SDK's `JSON.parse` can round them. It works by lines, which no
 * JSON string spans, and in Latin-1, which leaves every other byte alone.
 */
export class LongNumberQuoter {
  readonly #maxLineBytes: number;
  #openLine = '';

  constructor(maxLineBytes = Infinity) {
    this.#maxLineBytes = maxLineBytes;
  }

  /** Gives the lines that this chunk completes. */
  push(chunk: Uint8Array): Buffer {
    const text = Buffer.from(chunk).toString('latin1');
    const end = Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1;
    this.#openLine += text.slice(0, end);
    const lines = end > 0 ? this.flush() : Buffer.alloc(0);
    this.#openLine += text.slice(end);
    if (this.#openLine.length <= this.#maxLineBytes) return lines;
    this.#openLine = '';
    throw new RangeError(`a message is over the limit of ${formatBytes(this.#maxLineBytes)}`);
  }

  flush(): Buffer {
    const lines = this.#openLine.replace(JSON_LINE, quoteLongNumbers);
    this.#openLine = '';
    return Buffer.from(lines, 'latin1');
  }
}

/** A schema's bounds must stay numbers, and servers with 64-bit integers often state theirs. */
export function withNumericBounds<Schema>(schema: Schema): Schema {
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    typeof value === 'string' && NUMERIC_KEYWORD.test(key) && isLongNumber(value) ? Number(value) : value,
  ) as Schema;
}

/** Marks the long integers that the tool wants as numbers. The transports take their quotes off. */
export function markLongIntegers(schema: JsonObject, input: JsonObject): JsonObject {
  const converted = convertLongIntegers(schema, input, (digits) => new LongInteger(digits));
  return converted === input ? input : (JSON.parse(LongInteger.markedJson(converted)) as JsonObject);
}
