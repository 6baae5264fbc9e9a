import type { Activity, FollowOptions } from './activity-schema.ts';

/** Awaits a listener. Its error goes to `onError` and no further, so the subscription goes on. */
export async function deliverTo(
  listener: (activity: Activity) => unknown,
  activity: Activity,
  options: FollowOptions,
): Promise<void> {
  try {
    await listener(activity);
  } catch (error) {
    reportTo(options, error);
  }
}

export function reportTo({ onError }: FollowOptions, error: unknown): void {
  // An `onError` that throws or rejects has nobody left to tell, and must not end the process.
  void Promise.resolve(error)
    .then(onError)
    .catch(() => undefined);
}
