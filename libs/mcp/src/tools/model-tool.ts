import {
  type JsonObject,
  TickwrightError,
  fieldError,
  pageFields,
  parseInput,
  refuseRoundedNumbers,
} from '@tickwright/core';
import { z } from 'zod';
import type { Binding } from './binding.ts';
import { readArguments } from './read-arguments.ts';
import { toolFieldOf } from './routine-input.ts';
import { type ToolSchedule, adviceInToolTerms } from './schedule-input.ts';

/** A tool that does not know yet whom it acts for. */
export interface ModelTool<Name extends string = string> {
  name: Name;
  description: string;
  inputSchema: JsonObject & { type: 'object' };
  readOnly: boolean;
  /** Whether a second call adds nothing to the first. */
  idempotent: boolean;
  call(binding: Binding, input: unknown): Promise<JsonObject>;
}

interface Definition<Name extends string, Schema extends z.ZodObject> extends Omit<
  ModelTool<Name>,
  'inputSchema' | 'call'
> {
  input: Schema;
  run(binding: Binding, input: z.output<Schema>): Promise<JsonObject>;
}

export const taskIdField = { task_id: z.string().describe('As list_scheduled_tasks gives it') };

export const cursorField = {
  cursor: z
    .string()
    .refine((cursor) => pageFields.cursor.safeParse(cursor).success, 'is not the next_cursor of a reply')
    .optional()
    .describe('The next_cursor of the previous reply'),
};

export function defineModelTool<Name extends string, Schema extends z.ZodObject>(
  definition: Definition<Name, Schema>,
): ModelTool<Name> {
  const { name, description, readOnly, idempotent, input } = definition;
  const inputSchema = plainSchemaOf(input);
  return {
    name,
    description,
    readOnly,
    idempotent,
    inputSchema,
    async call(binding, given) {
      refuseRoundedNumbers(given);
      const parsed = parseInput(input, readArguments(given, inputSchema));
      try {
        return await definition.run(binding, parsed);
      } catch (error) {
        throw error instanceof TickwrightError ? inToolTerms(error, parsed) : error;
      }
    },
  };
}

/** Leaves out what costs a model tokens and tells it nothing. */
function plainSchemaOf(input: z.ZodObject): ModelTool['inputSchema'] {
  const { $schema, ...schema } = z.toJSONSchema(input, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      // zod has formats of its own, and some model APIs refuse one that they do not know.
      delete jsonSchema.format;
    },
  });
  return { ...schema, type: 'object' };
}

/** The API's refusal, with its fields under the names that the model wrote. */
function inToolTerms(error: TickwrightError, { schedule }: { schedule?: unknown }): TickwrightError {
  const { code, errors, message } = error;
  if (code === 'not_found' && message.startsWith('there is no task')) {
    return fieldError(code, 'task_id', `${message}; list_scheduled_tasks gives the ids`);
  }
  if (errors.length === 0) return error;
  const renamed = errors.map(({ field, message }) => ({
    field: toolFieldOf(field.replace(/^schedule\.cron\b/, 'schedule.cron_expression')),
    message:
      code === 'invalid_cron' ? adviceInToolTerms(message, schedule as Partial<ToolSchedule>) : message,
  }));
  return TickwrightError.fromFaults(code, renamed);
}
