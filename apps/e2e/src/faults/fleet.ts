import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld, eventually, readJsonLines, spawnWorker, tempFolder } from '../support/index.ts';

interface Call {
  pid: number;
  taskId: string;
  tick: number;
  step: number;
  key: string;
}

/** A world whose workers are processes, with a record of their tool calls that is kept outside Redis. */
export async function createFleet(settings: Parameters<typeof createWorld>[0] = {}) {
  const folder = await tempFolder();
  const world = createWorld(settings);
  const journal = join(folder, 'calls.jsonl');
  writeFileSync(journal, '');
  const calls = (): Call[] => readJsonLines(journal);

  return {
    ...world,
    calls,
    spawn: ({ env = {}, concurrency }: { env?: Record<string, string>; concurrency?: number } = {}) =>
      spawnWorker({
        ...world.process,
        config: new URL('fleet.config.js', import.meta.url),
        concurrency,
        env: { ...world.process.env, FLEET_FOLDER: folder, ...env },
      }),
    called: (count = 1) => eventually(() => calls()[count - 1] ?? false),
    /** Lets go of the calls that have `until: name`. */
    release: (name: string) => writeFileSync(join(folder, name), ''),
  };
}
