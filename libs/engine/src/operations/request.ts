import type { Caller, Operation, Operations, PathArguments } from '@tickwright/core';
import type { Idempotency } from '@tickwright/state';
import type { z } from 'zod';
import type { Store } from '../store/store.ts';
import type { Catalogue } from './catalogue.ts';

/** One call to an operation, after its role and its input were checked. */
export interface Request {
  store: Store;
  catalogue: Catalogue;
  caller: Caller;
  /** Pass it with the commit that makes the change. */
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
