import type { z } from 'zod';
import type { Follow } from '../activity-schema.ts';
import { approvalOperations } from '../approvals/approval-operations.ts';
import { type WaitForRun, waitThrough } from '../runs/wait-for-run.ts';
import { keyOperations, ownerOperations, runtimeOperations, workerOperations } from './admin-operations.ts';
import { type Operation, pathParamsOf } from './operation.ts';
import { overviewOperations } from './overview-operations.ts';
import { ownerDataOperations } from './owner-data-operations.ts';
import { eventOperations, rewakeOperations } from './rewake-operations.ts';
import { callerOperations, clockOperations, cronOperations, doctorOperations } from './service-operations.ts';
import { standingApprovalOperations } from './standing-approval-operations.ts';
import { runOperations, taskOperations } from './task-operations.ts';

export const operations = {
  tasks: taskOperations,
  runs: runOperations,
  approvals: approvalOperations,
  rewakes: rewakeOperations,
  events: eventOperations,
  cron: cronOperations,
  caller: callerOperations,
  clock: clockOperations,
  runtimes: runtimeOperations,
  standingApprovals: standingApprovalOperations,
  workers: workerOperations,
  overview: overviewOperations,
  doctor: doctorOperations,
  owners: { ...ownerOperations, ...ownerDataOperations },
  keys: keyOperations,
} as const;
export type Operations = typeof operations;

export interface NamedOperation extends Operation {
  group: keyof Operations;
  name: string;
}

export const allOperations: readonly NamedOperation[] = Object.entries(operations).flatMap(
  ([group, members]) =>
    Object.entries<Operation>(members).map(([name, operation]) => ({
      ...operation,
      group: group as keyof Operations,
      name,
    })),
);

export interface CallOptions {
  /** A POST repeated with the same key takes effect once. The client makes one up when it is not given. */
  idempotencyKey?: string;
}

export type PathArguments<Path extends string> = Path extends `${string}/:${infer Rest}`
  ? [id: string, ...PathArguments<Rest>]
  : [];

type InputArgument<Input> = Record<string, never> extends Input ? [input?: Input] : [input: Input];

// Declared as a method, so that a client which a config's type has narrowed still counts as a `Tickwright`.
type Method<Op> = Op extends Operation
  ? {
      call(
        ...args: [...PathArguments<Op['path']>, ...InputArgument<z.input<Op['input']>>, options?: CallOptions]
      ): Promise<z.output<Op['output']>>;
    }['call']
  : never;

type Methods = {
  [Group in keyof Operations]: { [Name in keyof Operations[Group]]: Method<Operations[Group][Name]> };
};

/** The methods that the HTTP client and the in-process engine share. */
export interface Tickwright extends Methods {
  runs: Methods['runs'] & { wait: WaitForRun };
  activity: { follow: Follow };
  /** The same methods, acting for one owner. */
  as(owner: string): Tickwright;
}

export interface Call extends CallOptions {
  operation: NamedOperation;
  /** The values of the path's `:name` segments, in order. */
  params: string[];
  input: unknown;
}

export interface Transport {
  call(call: Call, owner: string | undefined): Promise<unknown>;
  follow(owner: string | undefined): Follow;
}

/** Counted once, since /mcp builds a surface for each request. */
const arities = allOperations.map((operation) => ({ operation, arity: pathParamsOf(operation).length }));

export function buildSurface(transport: Transport, owner?: string): Tickwright {
  const groups: Record<string, Record<string, unknown>> = {};
  for (const { operation, arity } of arities) {
    (groups[operation.group] ??= {})[operation.name] = (...args: unknown[]): Promise<unknown> => {
      const [input = {}, options] = args.slice(arity) as [unknown?, CallOptions?];
      const params = Array.from({ length: arity }, (_, index) => String(args[index]));
      return transport.call({ operation, params, input, ...options }, owner);
    };
  }
  const methods = groups as unknown as Methods;
  return {
    ...methods,
    runs: { ...methods.runs, wait: waitThrough(methods.runs.get) },
    activity: { follow: transport.follow(owner) },
    // `as(undefined)` must be refused as a bad owner, not widen to every owner.
    as: (other) => buildSurface(transport, String(other)),
  };
}
