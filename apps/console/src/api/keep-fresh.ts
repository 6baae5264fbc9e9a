import { withQuery } from '../paths.ts';

export interface Freshness {
  /** The activity that makes the data stale; `{}` is all of it. Without it, only time does. */
  follow?: { taskId?: string; runId?: string; types?: string[] };
  /** While this is true a refresh waits, for `LONGEST_REST` at most. */
  isHeld?: () => boolean;
}

const SHORTEST_REST = 1000;
const LONGEST_REST = 10_000;
/** A page rests this many times as long as its refresh took, so a busy API is asked less often. */
const REST_PER_WORK = 4;
/** A proxy that buffers the stream never lets it open. */
const OPENING_TIME = 1000;

/**
 * Calls `refresh` now and after activity, until it returns false or the signal aborts.
 * The stream only says that something changed: it is closed at its first event and opened again just before the next refresh.
 * So nothing is missed, and a storm costs one refresh a second instead of an event per step.
 */
export async function keepFresh(
  refresh: () => Promise<boolean>,
  { follow, isHeld }: Freshness,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    // A browser has six connections for all its tabs of one origin, so a hidden tab holds none.
    const stream =
      follow && !document.hidden ? new EventSource(withQuery('/v1/activity', follow)) : undefined;
    const rung = Promise.race([
      firstOf(stream, ['message', 'error'], LONGEST_REST, signal),
      visibilityChange(signal),
    ]).then(() => stream?.close());
    if (stream) await firstOf(stream, ['open', 'error'], OPENING_TIME, signal);

    const start = performance.now();
    if (!(await refresh())) return stream?.close();
    const rest = Math.max(SHORTEST_REST, (performance.now() - start) * REST_PER_WORK);
    await Promise.all([rung, sleep(Math.min(rest, LONGEST_REST))]);
    while (isHeld?.() && performance.now() - start < LONGEST_REST) await sleep(SHORTEST_REST / 4);
    while (document.hidden && !signal.aborted) await visibilityChange(signal);
  }
}

function visibilityChange(signal: AbortSignal): Promise<void> {
  return firstOf(document, ['visibilitychange'], LONGEST_REST, signal);
}

function sleep(millis: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, millis));
}

/** Resolves at the first of these events, after `millis`, or on abort. */
function firstOf(
  target: EventTarget | undefined,
  types: string[],
  millis: number,
  signal: AbortSignal,
): Promise<void> {
  const done = new AbortController();
  return new Promise<unknown>((resolve) => {
    for (const type of types) target?.addEventListener(type, resolve, { signal: done.signal });
    signal.addEventListener('abort', resolve, { signal: done.signal });
    setTimeout(resolve, millis);
  }).then(() => done.abort());
}
