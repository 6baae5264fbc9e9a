export const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** `setTimeout` for any delay: past 24 days it would fire at once. Returns the way to stop it. */
export function startTimer(delay: number, fire: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number): void => {
    timer =
      left > LONGEST_TIMEOUT
        ? setTimeout(wait, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT)
        : setTimeout(fire, left);
  };
  wait(delay);
  return () => {
    clearTimeout(timer);
  };
}

/** Whether the work ends, well or badly, before the patience does. */
export function endsWithin(patience: number, work: Promise<unknown>, start = startTimer): Promise<boolean> {
  return new Promise((resolve) => {
    const stopTimer = start(patience, () => {
      resolve(false);
    });
    const end = (): void => {
      stopTimer();
      resolve(true);
    };
    work.then(end, end);
  });
}
