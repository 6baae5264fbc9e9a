import type { JsonObject, Tickwright } from '@tickwright/core';
import type { Logger } from 'pino';
import type { z } from 'zod';
import type { DurableCalls } from './durable-context.ts';
import type { LimitOptions } from './tool-limit.ts';

/** The earlier steps' outputs, by index and by step id. */
export type StepOutputs = readonly unknown[] & Readonly<Record<string, unknown>>;

export interface ToolContext {
  readonly steps: StepOutputs;
  /** Aborted by the step's timeout, by a cancel, and when this worker is replaced. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** The owner's credential of this name. From then on it is redacted from this run's outputs, errors and logs. */
  readonly credential: (name: string, request?: { rejected?: boolean }) => Promise<string>;
  /** Sets the step's `progress` to a JSON value. Followers hear of it up to ten times a second, and always get the last. */
  readonly progress: (data: unknown) => void;
  /** The library's methods, with the rights of an owner key for this run's owner and runtime. */
  readonly tickwright: Tickwright;
  readonly owner: string;
  /** As the task names it, with any discriminator. */
  readonly runtimeId: string;
  readonly discriminator: string | undefined;
  /** Null in a run that has no task. */
  readonly taskId: string | null;
  readonly runId: string;
  readonly executionId: string;
  /** The tick. */
  readonly scheduledFor: Date;
  /** From 1. */
  readonly attempt: number;
  /** The same for every attempt at this step of this run. Pass it to services that take one. */
  readonly idempotencyKey: string;
}

export interface DurableContext extends ToolContext, DurableCalls {}

/** `Params` is what a caller gives, and `Input` what the schema makes of it. */
interface ToolFields<Input, Output, Params> extends LimitOptions {
  description?: string;
  /** Checked when a task is registered, and again before each call. */
  input?: z.ZodType<Input, Params>;
  /** The same as JSON Schema, for a tool that has no zod schema. */
  inputSchema?: JsonObject;
  /** Parses what `run` returns. Routines that read a field which it lacks are refused at registration. */
  output?: z.ZodType<Output>;
  /** Whether a call whose outcome is unknown may be made again. Default false. */
  idempotent?: boolean | Predicate<Input>;
  /** The param that holds a routine for a new task. Data that is filled into it never becomes a template there, nor in `onFailure` or `on`. */
  routineParam?: string;
}

export interface PlainTool<Input = unknown, Output = unknown, Params = unknown> extends ToolFields<
  Input,
  Output,
  Params
> {
  durable?: false;
  /** Returns anything that JSON can carry. */
  run(input: Input, context: ToolContext): unknown;
}

export interface DurableTool<Input = unknown, Output = unknown, Params = unknown> extends ToolFields<
  Input,
  Output,
  Params
> {
  /** All its effects are inside its context's calls, so `run` may be entered again. */
  durable: true;
  /** Returns anything that JSON can carry. */
  run(input: Input, context: DurableContext): unknown;
}

export type Tool<Input = unknown, Output = unknown, Params = unknown> =
  PlainTool<Input, Output, Params> | DurableTool<Input, Output, Params>;

// Declared as a method, so that a tool with a narrow input still counts as a `Tool`.
type Predicate<Input> = { test(input: Input): boolean }['test'];

/** TypeScript widens the literals that `run` returns before it has read the schema, so only a call can check them. */
type Widened<Value> = Value extends string
  ? string
  : Value extends number
    ? number
    : Value extends boolean
      ? boolean
      : Value extends readonly (infer Item)[]
        ? readonly Widened<Item>[]
        : Value extends Record<string, unknown>
          ? { [Key in keyof Value]: Widened<Value[Key]> }
          : Value;

/** Only adds types: `run` gets its input's type from `input`, and must return what `output` takes. */
export function defineTool<
  Input = JsonObject,
  Schema extends z.ZodType = z.ZodType,
  Returned extends Widened<z.input<Schema>> = Widened<z.input<Schema>>,
  Params = Input,
>(
  tool: Omit<ToolFields<Input, unknown, Params>, 'output'> & { output?: Schema } & (
      | { durable?: false; run(input: Input, context: ToolContext): Returned | PromiseLike<Returned> }
      | { durable: true; run(input: Input, context: DurableContext): Returned | PromiseLike<Returned> }
    ),
): Tool<Input, z.ZodType extends Schema ? Returned : z.output<Schema>, Params>;
export function defineTool(tool: Tool): Tool {
  return tool;
}
