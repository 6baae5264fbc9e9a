import { ApiError, type Arguments, type Reply, type Routes, exchange, requestFor } from './call.ts';

type WriteRoute = Exclude<keyof Routes, `GET ${string}`>;
type WriteCall = <Route extends WriteRoute>(route: Route, ...args: Arguments<Route>) => Promise<Reply<Route>>;

/** Sends a write with an idempotency key. `write.as(owner)` acts for that owner. */
export type Write = WriteCall & { as: (owner: string | undefined) => WriteCall };

const KEYS_ITEM = 'tickwright-unanswered';

/**
 * Carries out the writes of one action. If an answer is lost, their keys are kept until an action of this tab succeeds.
 * So the same request takes effect once, even from a dialog that was opened anew or a page that was reloaded.
 */
export async function writing<Result>(
  perform: (write: Write) => Promise<Result>,
): Promise<{ result: Result; isRepeat: boolean }> {
  const unanswered = new Map(JSON.parse(sessionStorage.getItem(KEYS_ITEM) ?? '[]') as [string, string][]);
  const keys = new Map(unanswered);
  let [isRepeat, isInDoubt] = [false, false];

  const as =
    (owner: string | undefined): WriteCall =>
    async (route, ...args) => {
      const request = requestFor(route, args, owner);
      const identity = JSON.stringify(request);
      const key = keys.get(identity) ?? newKey();
      keys.set(identity, key);
      isRepeat ||= unanswered.has(identity);
      try {
        return await exchange({ ...request, headers: { ...request.headers, 'idempotency-key': key } });
      } catch (error) {
        if (error instanceof ApiError && error.isInDoubt) {
          isInDoubt = true;
          sessionStorage.setItem(KEYS_ITEM, JSON.stringify([...keys]));
        }
        throw error;
      }
    };

  const result = await perform(Object.assign(as(undefined), { as }));
  if (!isInDoubt) sessionStorage.removeItem(KEYS_ITEM);
  return { result, isRepeat };
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}
