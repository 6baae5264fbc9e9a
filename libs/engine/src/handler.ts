import type { Caller, Operation, Operations, PathArguments } from '@tickwright/core';
import type { z } from 'zod';
import type { Catalogue } from './fleet/catalogue.ts';
import type { Idempotency, Store } from './store/store.ts';

/** One call to an operation, after its role and its input were checked. */
export interface Request {
  store: Store;
  catalogue: Catalogue;
  caller: Caller;
  /** Pass it in the item of the script that makes the change. */
  once?: Idempotency;
}

type Handler<Op> = Op extends Operation
  ? (
      request: Request,
      ...args: [...PathArguments<Op['path']>, input: z.output<Op['input']>]
    ) => Promise<z.output<Op['output']>>
  : never;

export type Handlers<Group extends keyof Operations> = {
  [Name in keyof Operations[Group]]: Handler<Operations[Group][Name]>;
};

export type InputOf<
  Group extends keyof Operations,
  Name extends keyof Operations[Group],
> = Operations[Group][Name] extends Operation ? z.output<Operations[Group][Name]['input']> : never;
