import {
  type Call,
  type Caller,
  type Follow,
  type Run,
  type Tickwright,
  TickwrightError,
  actingFor,
  buildSurface,
  checkStepCount,
  fieldError,
  nameSchema,
  onlyReads,
  ownerOf,
  ownerSchema,
  parseInput,
  waitOf,
} from '@tickwright/core';
import type { Idempotency } from '@tickwright/state';
import { waitUntilOpen } from '../store/open-store.ts';
import { explainOutage } from '../store/outage.ts';
import { type Store, digestOf } from '../store/store.ts';
import { InFlight } from './access/in-flight.ts';
import { recheckKey } from './access/keys.ts';
import { ActivityFeed } from './activity/feed.ts';
import { Catalogue } from './catalogue.ts';
import { handlers } from './handlers.ts';
import type { Request } from './request.ts';
import { RunEnds } from './runs/run-ends.ts';

/** Every operation on one store, for any caller. */
export interface Operator {
  call: (call: Call, caller: Caller) => Promise<unknown>;
  followAs: (caller: Caller) => Follow;
  close: () => Promise<void>;
}

type WithStore = <Result>(work: () => Promise<Result>, patience?: number) => Promise<Result>;
type AnyHandler = (request: Request, ...args: unknown[]) => Promise<unknown>;

/** Ten times what one routine may cost, or about a second. */
const CHECKING_PER_REQUEST = 10_000_000;

const idempotencyKeySchema = nameSchema(255);

export function operateOn(store: Store): Operator & { catalogue: Catalogue; withStore: WithStore } {
  const catalogue = new Catalogue(store);
  const feed = new ActivityFeed(store);
  const reads = new InFlight(store.settings.ownerReads);
  const runEnds = new RunEnds(store, feed);
  let closing: Promise<void> | undefined;

  async function withStore<Result>(work: () => Promise<Result>, patience?: number): Promise<Result> {
    if (closing) throw new TickwrightError('unavailable', 'the engine is closed');
    try {
      await (patience ? waitUntilOpen(store, patience) : store.ready());
      return await work();
    } catch (error) {
      throw explainOutage(error);
    }
  }

  /** The queue has room for all of an owner's waits to end together. */
  function readInTurn(caller: Caller, read: () => Promise<unknown>): Promise<unknown> {
    const owner = ownerOf(caller);
    const most = store.settings.ownerWaits + store.settings.ownerKeyRate;
    if (caller.keyId !== undefined && reads.waiting(owner) >= most)
      throw new TickwrightError(
        'rate_limited',
        `${owner} has ${most} reads waiting for its earlier ones to end`,
      );
    return reads.run(owner, read);
  }

  async function call(request: Call, caller: Caller): Promise<unknown> {
    const { operation, params } = request;
    if (!operation.roles.includes(caller.role)) {
      throw new TickwrightError(
        'forbidden',
        `${operation.group}.${operation.name} takes a key with role ${operation.roles.join(' or ')}`,
      );
    }
    if (caller.readOnly && !onlyReads(operation))
      throw new TickwrightError(
        'forbidden',
        `this key is read-only, and cannot call ${operation.group}.${operation.name}`,
      );
    const input = await store.timeShare.run(ownerOf(caller), () => {
      checkStepCount(request.input, store.settings);
      return parseInput(operation.input, request.input);
    });
    const handler = (handlers[operation.group] as unknown as Record<string, AnyHandler>)[
      operation.name
    ] as AnyHandler;
    const once = idempotencyOf(request, caller);
    const isOwner = caller.role === 'owner';
    const checking = isOwner ? { left: CHECKING_PER_REQUEST } : undefined;
    const handle = (): Promise<unknown> =>
      withStore(() => handler({ store, catalogue, caller, once, checking }, ...params, input));
    const answer = (): Promise<unknown> =>
      isOwner && operation.method === 'GET' ? readInTurn(caller, handle) : handle();
    const wait = waitOf(operation, input);
    if (wait === 0) return answer();
    return withStore(async () => {
      const run = await runEnds.waitFor(params[0] ?? '', caller, wait, answer as () => Promise<Run>);
      const refusal = await recheckKey(store, caller);
      if (refusal) throw refusal;
      return run;
    });
  }

  const followAs =
    (caller: Caller): Follow =>
    (listener, followOptions) =>
      withStore(() => feed.followAs(caller)(listener, followOptions));

  const close = (): Promise<void> => {
    feed.close();
    runEnds.close();
    return (closing ??= store.endOfFollowUps().then(() => store.close()));
  };
  return { call, followAs, close, catalogue, withStore };
}

/** The library's methods with one caller's rights. */
export function surfaceFor(operator: Omit<Operator, 'close'>, caller: Caller): Tickwright {
  const callerFor = (owner: string | undefined): Caller =>
    actingFor(caller, parseInput(ownerSchema.optional(), owner, ['owner']));
  return buildSurface({
    call: async (request, owner) => operator.call(request, callerFor(owner)),
    follow: (owner) => async (listener, options) => operator.followAs(callerFor(owner))(listener, options),
  });
}

/** Scoped to the API key, the owner and the route, so that no caller can replay another's result. */
function idempotencyOf(
  { operation, params, input, idempotencyKey }: Call,
  caller: Caller,
): Idempotency | undefined {
  if (idempotencyKey === undefined || operation.method !== 'POST') return undefined;
  if (!idempotencyKeySchema.safeParse(idempotencyKey).success) {
    throw fieldError(
      'invalid_request',
      'Idempotency-Key',
      'takes 1 to 255 characters, with no control characters',
    );
  }
  return {
    key: digestOf(JSON.stringify([caller.keyId, caller.owner, operation.path, params, idempotencyKey])),
    fingerprint: fingerprintOf(input),
    owner: caller.owner,
  };
}

function fingerprintOf(input: unknown): string {
  try {
    return digestOf(JSON.stringify(input));
  } catch {
    // Input that JSON cannot carry is refused by the operation's own checks, which name the field.
    return '';
  }
}
