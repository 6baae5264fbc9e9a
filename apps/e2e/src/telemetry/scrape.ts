/** A scrape's samples by series, such as `tickwright_workers{pool="default"}`. */
export function samplesIn(text: string): Record<string, number> {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(
    lines.map((line) => [line.slice(0, line.lastIndexOf(' ')), Number(line.split(' ').at(-1))]),
  );
}

export const scrape = async (source: { metrics(): Promise<string> }) => samplesIn(await source.metrics());
