// The client's methods as a config's type narrows them. Nothing here exists at run time. It reads the config by its
// structure alone, because `tickwright` and `tickwright/client` each have declarations of their own.
import type { z } from 'zod';
import type { Problem } from '../errors.ts';
import type { JsonObject } from '../input/json.ts';
import type { AsJson, Exact } from '../input/shapes.ts';
import type { Step, StepOf, ToolStep } from '../routines/routine-schema.ts';
import type { Run } from '../runs/run-schema.ts';
import type { StartInput } from '../runs/start-schema.ts';
import type { SavedTask, TaskInput } from '../tasks/task-schema.ts';
import type { CallOptions, Tickwright } from './surface.ts';

// What a config holds

type RuntimesOf<Config> = Config extends { runtimes: readonly (infer Runtime)[] } ? Runtime : never;

type IdOf<Runtime> = Runtime extends { id: infer Id extends string } ? Id | `${Id}:${string}` : never;

type RuntimeWith<Runtime, Id> = Runtime extends unknown
  ? Id extends IdOf<Runtime>
    ? Runtime
    : never
  : never;

type FieldOf<Runtime, Field> = Field extends keyof Runtime
  ? NonNullable<Runtime[Field]>
  : Record<never, never>;

/** The names of the built-in tool and of MCP servers' tools, whose params only a running worker knows. */
type SuppliedTool<Runtime> =
  | `${keyof FieldOf<Runtime, 'mcpServers'> & string}.${string}`
  | ('http' extends keyof Runtime ? (Runtime extends { http: false } ? never : 'http.request') : never);

type ToolName<Runtime> = (keyof FieldOf<Runtime, 'tools'> & string) | SuppliedTool<Runtime>;
type RoutineName<Runtime> = keyof FieldOf<Runtime, 'routines'> & string;

type Member<Runtime, Field, Name> = Name extends keyof FieldOf<Runtime, Field>
  ? FieldOf<Runtime, Field>[Name]
  : unknown;

/** What a caller gives a tool or a named routine: what its schema takes, or else what its `run` does. */
type InputOf<Callee> =
  unknown extends SchemaInput<Callee>
    ? Callee extends { run(input: infer Input, context: never): unknown }
      ? Input
      : unknown
    : SchemaInput<Callee>;

type SchemaInput<Callee> = 'input' extends keyof Callee ? z.input<NonNullable<Callee['input']>> : unknown;

/** An input where only an object will do, without the fields that the caller does not give. */
type ObjectOf<Input, Supplied = never> = unknown extends Input
  ? JsonObject
  : Input extends object
    ? { [Key in keyof Input as Key extends Supplied ? never : Key]: Input[Key] }
    : never;

type ParamsOf<Runtime, Name> = ObjectOf<InputOf<Member<Runtime, 'tools', Name>>, '_steps'>;
type RoutineInput<Runtime, Name> = InputOf<Member<Runtime, 'routines', Name>>;

/** What a run shows as a tool's output, as in `OutputOf<typeof send>`. */
export type OutputOf<Tool> = AsJson<
  'output' extends keyof Tool
    ? z.output<NonNullable<Tool['output']>>
    : Tool extends { run(...args: never): infer Returned }
      ? Awaited<Returned>
      : unknown
>;

/** Known where the last step is a plain call of a tool, and no `stop` can end the run before it. */
type RoutineOutput<Runtime, Routine> = Routine extends { steps: readonly [...infer Earlier, infer Last] }
  ? [Extract<Earlier[number], { stop: string }>] extends [never]
    ? Last extends { tool: infer Name; if?: undefined; forEach?: undefined; onError?: 'stop' }
      ? OutputOf<Member<Runtime, 'tools', Name>>
      : unknown
    : unknown
  : unknown;

// What a caller may write

type Template = `${string}\${{${string}}}${string}`;

/** A template may stand for any part of a step's params, and `$step.N.result` for any text. */
type Templated<Value> = unknown extends Value
  ? Value
  : | Template
    | (Value extends string
        ? Value | `${string}$step.${number}.result${string}`
        : Value extends readonly (infer Item)[]
          ? readonly Templated<Item>[]
          : Value extends object
            ? TemplatedFields<Value>
            : Value);

type TemplatedFields<Fields> = { [Key in keyof Fields]: Templated<Fields[Key]> };

/** A field that may be left out if an empty object would do. */
type Given<Field extends string, Value> =
  Record<never, never> extends Value ? { [Key in Field]?: Value } : { [Key in Field]: Value };

type ToolCall<Runtime, Name = ToolName<Runtime>> = Name extends unknown
  ? { tool: Name } & Given<'params', TemplatedFields<ParamsOf<Runtime, Name>>>
  : never;

type RoutineCall<Runtime, Name = RoutineName<Runtime>> = Name extends unknown
  ? { call: Name } & Given<'input', Template | TemplatedFields<ObjectOf<RoutineInput<Runtime, Name>>>>
  : never;

type StepFor<Runtime> =
  | (Omit<StepOf<'tool'>, 'tool' | 'params'> & ToolCall<Runtime>)
  | (Omit<StepOf<'call'>, 'call' | 'input'> & RoutineCall<Runtime>)
  | (Omit<StepOf<'parallel'>, 'parallel'> & {
      parallel: (Omit<ToolStep, 'tool' | 'params'> & ToolCall<Runtime>)[];
    })
  | Exclude<Step, StepOf<'tool' | 'call' | 'parallel'>>;

/** A task's runs may get their input from an event or from `tasks.run`, so the task itself needs none. */
type TaskRoutine<Runtime, Name = RoutineName<Runtime>> =
  | { routine: StepFor<Runtime>[]; input?: JsonObject }
  | (Name extends unknown ? { routine: Name; input?: ObjectOf<RoutineInput<Runtime, Name>> } : never);

type TaskOn<Runtime> = Runtime extends unknown
  ? Omit<TaskInput, 'runtime' | 'routine' | 'input' | 'onFailure'> &
      TaskRoutine<Runtime> & { runtime: IdOf<Runtime>; onFailure?: StepFor<Runtime>[] }
  : never;

type ToolStart<Runtime, Name> = Name extends unknown
  ? { tool: Name; routine?: undefined } & Given<'input', ParamsOf<Runtime, Name>>
  : never;

type RoutineStart<Runtime, Name> = Name extends unknown
  ? { tool?: undefined; routine: Name } & Given<'input', RoutineInput<Runtime, Name>>
  : never;

type StepsStart<Runtime> = { tool?: undefined; routine: StepFor<Runtime>[]; input?: unknown };

type StartOptions = Omit<StartInput, 'runtime' | 'tool' | 'routine' | 'input'>;

/** Only the form that the call has chosen, so that an error speaks of that one. */
type ChosenStart<Runtime, Tool, Routine> = [Tool] extends [never]
  ? [Routine] extends [unknown[]]
    ? StepsStart<Runtime> & { routine: [Routine] extends [never] ? unknown : Exact<Routine, Step[]> }
    : RoutineStart<Runtime, Extract<Routine, string>>
  : ToolStart<Runtime, Tool>;

type AnyStart<Runtime> = Runtime extends unknown
  ? StartOptions & { runtime: IdOf<Runtime> } & (
        | ToolStart<Runtime, ToolName<Runtime>>
        | RoutineStart<Runtime, RoutineName<Runtime>>
        | StepsStart<Runtime>
      )
  : never;

/** An update names its task by id, so its steps may be those of any runtime. */
type PatchOn<Runtime> = Runtime extends unknown
  ? Omit<NonNullable<Parameters<Tasks['update']>[1]>, 'runtime' | 'routine' | 'onFailure'> & {
      runtime?: IdOf<Runtime>;
      routine?: RoutineName<Runtime> | StepFor<Runtime>[];
      onFailure?: StepFor<Runtime>[] | null;
    }
  : never;

// What comes back

/** An ordinary string, which tells `runs.wait` and `runs.get` the type of its run's output. */
type RunId<Output> = string & { readonly '~output'?: Output };

/** A run whose output has this type once it has succeeded. */
export type RunOf<Output> = Omit<Run, 'id' | 'status' | 'output'> & { id: RunId<Output> } & (
    { status: 'SUCCESS'; output: Output } | { status: Exclude<Run['status'], 'SUCCESS'>; output?: undefined }
  );

type StartOutput<Runtime, Tool, Routine> = [Tool] extends [never]
  ? [Routine] extends [unknown[]]
    ? unknown
    : RoutineOutput<Runtime, Member<Runtime, 'routines', Routine>>
  : OutputOf<Member<Runtime, 'tools', Tool>>;

// The methods

type Tasks = Tickwright['tasks'];
type Runs = Tickwright['runs'];
type RegisterOptions = Omit<Parameters<Tasks['register']>[0], keyof TaskInput>;

interface TasksOn<Runtime> extends Omit<Tasks, 'register' | 'registerBatch' | 'update'> {
  register(task: TaskOn<Runtime> & RegisterOptions, options?: CallOptions): Promise<SavedTask>;
  registerBatch(
    input: { tasks: TaskOn<Runtime>[]; dryRun?: boolean },
    options?: CallOptions,
  ): Promise<{ items: (SavedTask | Problem)[] }>;
  update(id: string, patch?: PatchOn<Runtime>, options?: CallOptions): Promise<SavedTask>;
}

interface RunsOn<Runtime> extends Omit<Runs, 'start' | 'startBatch' | 'get' | 'wait'> {
  start<
    Id extends IdOf<Runtime>,
    Tool extends ToolName<RuntimeWith<Runtime, Id>> = never,
    Routine extends RoutineName<RuntimeWith<Runtime, Id>> | unknown[] = never,
  >(
    start: { runtime: Id; tool?: Tool; routine?: Routine | unknown[] } & NoInfer<
      StartOptions & ChosenStart<RuntimeWith<Runtime, Id>, Tool, Routine>
    >,
    options?: CallOptions,
  ): Promise<RunOf<StartOutput<RuntimeWith<Runtime, Id>, Tool, Routine>>>;
  startBatch(
    input: { runs: AnyStart<Runtime>[] },
    options?: CallOptions,
  ): Promise<{ items: (Run | Problem)[] }>;
  get<Output>(
    id: RunId<Output>,
    input?: Parameters<Runs['get']>[1],
    options?: CallOptions,
  ): Promise<RunOf<Output>>;
  wait<Output>(id: RunId<Output>, options?: Parameters<Runs['wait']>[1]): Promise<RunOf<Output>>;
}

interface TypedTickwright<Config> extends Omit<Tickwright, 'tasks' | 'runs' | 'as'> {
  tasks: TasksOn<RuntimesOf<Config>>;
  runs: RunsOn<RuntimesOf<Config>>;
  /** The same methods, acting for one owner. */
  as(owner: string): TypedTickwright<Config>;
}

/** The client for a config's type, as in `TickwrightFor<typeof config>`. It is also a plain `Tickwright`. */
export type TickwrightFor<Config> = unknown extends Config ? Tickwright : TypedTickwright<Config>;
