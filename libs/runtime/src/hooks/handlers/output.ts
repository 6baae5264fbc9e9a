import { formatBytes, parseOutsideJson } from '@tickwright/core';

/** Room for the largest output of a step, escaped, as an `updatedOutput`. */
const LARGEST_OUTPUT = 4 * 2 ** 20;

/** Collects what a handler writes, up to a limit. */
export class HandlerOutput {
  readonly #chunks: Uint8Array[] = [];
  #bytes = 0;

  /** Throws past the limit: a reply that was cut could have lost its decision. */
  add(chunk: Uint8Array): void {
    this.#bytes += chunk.length;
    if (this.#bytes > LARGEST_OUTPUT)
      throw new RangeError(`its output is over the limit of ${formatBytes(LARGEST_OUTPUT)}`);
    this.#chunks.push(chunk);
  }

  text(): string {
    return Buffer.concat(this.#chunks).toString().trim();
  }
}

/** The error quotes nothing of the text, which may be the very output that the hook was meant to redact. */
export function parseReply(text: string): unknown {
  try {
    return parseOutsideJson(text);
  } catch {
    throw new SyntaxError('its reply is not valid JSON; it must be one object with nothing around it');
  }
}
