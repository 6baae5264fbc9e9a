import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import {
  type ErrorCode,
  type Fault,
  type JsonObject,
  TickwrightError,
  formatBytes,
  isJsonObject,
  messageOf,
} from '@tickwright/core';
import { badInput } from '../admin/exit-codes.ts';

const LARGEST_FILE = 8 * 2 ** 20;

/** A YAML or JSON file's value, and the way from a field's path back to its line. */
export class Document {
  constructor(
    readonly name: string,
    readonly value: JsonObject,
    private readonly lineOf: (field: string) => number,
  ) {}

  /** Each fault's `field` is a path from the top of the file, such as `tasks[2].schedule.cron`. */
  refusal(code: ErrorCode, faults: Fault[]): TickwrightError {
    const located = faults.map((fault) => ({ ...fault, line: this.lineOf(fault.field) }));
    return TickwrightError.fromFaults(
      code,
      located
        .sort((a, b) => a.line - b.line)
        .map(({ field, message, line }) => ({
          field: `${this.name}:${line}${field && `: ${field}`}`,
          message,
        })),
    );
  }

  /** The error with lines, unless it is about one of the fields that came from elsewhere. */
  locate(error: unknown, otherFields: string[]): unknown {
    if (!(error instanceof TickwrightError) || error.errors.length === 0) return error;
    const isOther = ({ field }: Fault): boolean => otherFields.includes(field.split(/[.[]/)[0] ?? '');
    return error.errors.some(isOther) ? error : this.refusal(error.code, error.errors);
  }
}

async function readSource(file: string, name: string, stdin: NodeJS.ReadableStream): Promise<string> {
  try {
    const bytes = await (file === '-' ? buffer(stdin) : readFile(file));
    if (bytes.length > LARGEST_FILE) throw new Error(`it is over the limit of ${formatBytes(LARGEST_FILE)}`);
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw badInput(`cannot read ${name} as UTF-8 text: ${messageOf(error)}`);
  }
}

/** `-` is standard input. */
export async function readDocument(file: string, stdin: NodeJS.ReadableStream): Promise<Document> {
  const name = file === '-' ? 'stdin' : file;
  const text = await readSource(file, name, stdin);
  const { parseSource } = await import('./parse-source.ts');
  const { value, lineOf } = parseSource(name, text);
  if (isJsonObject(value)) return new Document(name, value, lineOf);
  throw badInput(
    `${name}:1: ${value === null ? 'is empty' : 'must hold fields with names, not a list or a single value'}`,
  );
}
