import {
  Budget,
  type Caller,
  type Operation,
  type Operations,
  type PathArguments,
  fieldError,
  ownerOf,
} from '@tickwright/core';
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
  /** For an owner's key: the operations that checking its routines may still cost. */
  checking?: { left: number };
  /** The milliseconds that walking its schedules may still take. */
  walking?: { left: number };
}

/** Checks a routine and its input in the caller's share of the event loop, and charges that to the request. */
export async function checkInTurn(
  { store, caller, checking = { left: Infinity } }: Request,
  check: (budget: Budget) => void,
): Promise<void> {
  await store.timeShare.run(ownerOf(caller), () => {
    if (checking.left <= 0) {
      const message =
        'the routines before it cost all that one request may spend on checks; send it in another';
      throw fieldError('too_large', 'routine', message);
    }
    const budget = new Budget();
    try {
      check(budget);
    } finally {
      checking.left -= budget.spent;
    }
  });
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
