import {
  CLEARABLE_NESTED_FIELDS,
  type JsonObject,
  isJsonObject,
  messageOf,
  parseCallerJson,
  durationFault,
  readDuration,
  toMillis,
  toInstant,
} from '@tickwright/core';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';

/** Fields in which a duration means that long ago. */
const PAST_INSTANTS = ['since', 'endedSince', 'from', 'to'];

/** For the fields whose schema has no description. */
const HELP: Record<string, string> = {
  description: 'Free text',
  from: 'An instant',
  hookId: "The hook's id",
  name: 'A name for people',
  outcomeUnknown: "Only runs in which a step's outcome is unknown",
  pauseAfterFailures: 'Pauses the task after this many failed runs in a row',
  reason: 'Why, for whoever looks later',
  retention: 'How much history to keep: {"runs": 20, "age": "7d"}',
  schedule: 'Such as {"cron": "0 7 * * *", "jitter": "5m"}',
  to: 'An instant',
};

export function parseCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It takes a whole number.');
  return Number(text);
}

export function parseJson(text: string): unknown {
  try {
    return parseCallerJson(text);
  } catch (error) {
    throw new InvalidArgumentError(`It takes JSON: ${messageOf(error)}.`);
  }
}

export function parseJsonObject(text: string): JsonObject {
  const value = text.trimStart().startsWith('{') ? parseJson(text) : undefined;
  if (isJsonObject(value)) return value;
  throw new InvalidArgumentError('It takes a JSON object; name a file with --file.');
}

export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function oneOrSeveral(texts: string[] = []): string | string[] | undefined {
  return texts.length > 1 ? texts : texts[0];
}

function parsePastInstant(text: string): string {
  if (readDuration(text) === undefined) return text;
  const fault = durationFault(text);
  if (fault) throw new InvalidArgumentError(fault);
  return toInstant(Date.now() - toMillis(text));
}

function unwrap(schema: z.ZodType): z.ZodType {
  const { innerType, out } = schema.def as { innerType?: z.ZodType; out?: z.ZodType };
  const inner = innerType ?? out;
  return inner ? unwrap(inner) : schema;
}

function takesText(schema: z.ZodType): boolean {
  return schema instanceof z.ZodUnion
    ? schema.options.some((option) => option instanceof z.ZodString)
    : schema instanceof z.ZodString || schema instanceof z.ZodISODate;
}

function optionFor(field: string, schema: z.ZodType): Option {
  const flag = `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
  const inner = unwrap(schema);
  const help = schema.description ?? inner.description ?? HELP[field] ?? '';
  const withNote = (note: string): string => (help ? `${help} (${note})` : note);
  if (inner instanceof z.ZodBoolean) return new Option(flag, help);
  if (inner instanceof z.ZodNumber) return new Option(`${flag} <number>`, help).argParser(parseCount);
  if (inner instanceof z.ZodEnum) {
    const choices = inner.options.map(String);
    const spell = (text: string): string =>
      choices.find((each) => each.toLowerCase() === text.toLowerCase()) ?? text;
    return new Option(`${flag} <word>`, withNote(choices.join(', '))).argParser(spell);
  }
  if (PAST_INSTANTS.includes(field))
    return new Option(`${flag} <time>`, withNote('or a duration ago, such as 2h')).argParser(
      parsePastInstant,
    );
  if (field === 'routine')
    return new Option(`${flag} <name or json>`, withNote('such as [{"tool": "greet"}]')).argParser((text) =>
      /^\s*[[{]/.test(text) ? parseJson(text) : text,
    );
  if (field === 'part')
    return new Option(`${flag} <index or name>`, help).argParser((text) =>
      /^(\d+$|\[)/.test(text) ? parseJson(text) : text,
    );
  if (takesText(inner)) return new Option(`${flag} <text>`, help);
  if (inner instanceof z.ZodArray && takesText(inner.element as z.ZodType))
    return new Option(`${flag} <text>`, withNote('repeat it for several')).argParser(collect);
  return new Option(`${flag} <json>`, help).argParser(parseJson);
}

/** Adds a flag for each field of an input, `--task-quota` for `taskQuota`. Returns the way from flags back to fields. */
export function addFlags(
  command: Command,
  shape: Record<string, z.ZodType>,
): (flags: JsonObject) => JsonObject {
  const names = Object.keys(shape);
  for (const [field, schema] of Object.entries(shape)) command.addOption(optionFor(field, schema));

  const nullable = names.filter((field) => isNullable(shape[field]));
  if (nullable.includes('retention')) nullable.push(...CLEARABLE_NESTED_FIELDS);
  if (nullable.length > 0) {
    const parse = (field: string, earlier?: string[]): string[] => {
      if (!nullable.includes(field)) throw new InvalidArgumentError(`It takes ${nullable.join(', ')}.`);
      return collect(field, earlier);
    };
    command.option('--unset <field>', `Sets a field to null (${nullable.join(', ')})`, parse);
  }
  return (flags) => Object.fromEntries(Object.entries(flags).filter(([field]) => names.includes(field)));
}

function isNullable(schema: z.ZodType | undefined): boolean {
  return schema instanceof z.ZodOptional
    ? isNullable(schema.unwrap() as z.ZodType)
    : schema instanceof z.ZodNullable;
}
