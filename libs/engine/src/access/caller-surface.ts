import {
  type Caller,
  type Tickwright,
  actingFor,
  buildSurface,
  ownerSchema,
  parseInput,
} from '@tickwright/core';
import type { Engine } from '../engine.ts';

/** The library's methods with one caller's rights. */
export function surfaceFor(engine: Pick<Engine, 'call' | 'followAs'>, caller: Caller): Tickwright {
  const callerFor = (owner: string | undefined): Caller =>
    actingFor(caller, parseInput(ownerSchema.optional(), owner, ['owner']));
  return buildSurface({
    call: async (request, owner) => engine.call(request, callerFor(owner)),
    follow: (owner) => async (listener, options) => engine.followAs(callerFor(owner))(listener, options),
  });
}
