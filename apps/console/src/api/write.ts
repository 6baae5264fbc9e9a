import { ApiError, type Arguments, type Reply, type Routes, exchange, requestFor } from './call.ts';

type WriteRoute = Exclude<keyof Routes, `GET ${string}`>;
type WriteCall = <Route extends WriteRoute>(route: Route, ...args: Arguments<Route>) => Promise<Reply<Route>>;

/** Sends a write with an idempotency key. `write.as(owner)` acts for that owner. */
export type Write = WriteCall & { as: (owner: string | undefined) => WriteCall };

const KEYS_ITEM = 'tickwright-unanswered';

/**
 * Each of these adds runs, so its key is kept until it gets its own answer. Other keys go when any action succeeds,
 * since a pause that follows a resume is no repeat of an earlier pause.
 */
const ADDS_RUNS: WriteRoute[] = ['POST /v1/runs', 'POST /v1/tasks/:id/run', 'POST /v1/tasks/:id/backfill'];

/**
 * Carries out the writes of one action. If an answer is lost, their keys are kept. So the same request takes effect
 * once, even from a dialog that was opened anew or a page that was reloaded.
 */
export async function writing<Result>(
  perform: (write: Write) => Promise<Result>,
): Promise<{ result: Result; isRepeat: boolean }> {
  const unanswered = new Map(JSON.parse(sessionStorage.getItem(KEYS_ITEM) ?? '[]') as [string, string][]);
  const keys = new Map(unanswered);
  const kept = new Map([...unanswered].filter(([identity]) => addsRuns(identity)));
  let [isRepeat, isInDoubt] = [false, false];

  const as =
    (owner: string | undefined): WriteCall =>
    async (route, ...args) => {
      const request = requestFor(route, args, owner);
      const identity = `${route} ${JSON.stringify(request)}`;
      kept.delete(identity);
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
  if (!isInDoubt) sessionStorage.setItem(KEYS_ITEM, JSON.stringify([...kept]));
  return { result, isRepeat };
}

function addsRuns(identity: string): boolean {
  return ADDS_RUNS.some((route) => identity.startsWith(`${route} `));
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}
