/** Makes a pass never overlap itself. Calls made while it runs share the one pass that follows. */
export function oneAtATime(pass: () => Promise<void>): () => Promise<void> {
  let latest = Promise.resolve();
  let waiting: Promise<void> | undefined;
  const begin = (): Promise<void> => {
    waiting = undefined;
    return pass();
  };
  return () => (waiting ??= latest = latest.then(begin, begin));
}
