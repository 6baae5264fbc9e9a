import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '@tickwright/engine';
import { Command, InvalidArgumentError } from 'commander';
import { Redis } from 'ioredis';
import { launchReplicated } from '../support/sentinel.ts';
import { configFor } from './config.js';
import { dumpKeys, writeFixture } from './fixture.ts';
import { type Read, ask, compareReads, questionsFor } from './reads.ts';
import { logger, record, serveAlerts } from './record.ts';
import { importBuild } from './release.js';
import { type ToolCall, finishStories } from './scenes.ts';

const MINUTE = 60_000;

interface Live {
  redis: string;
  prefix: string;
  folder: string;
}

async function* readsOf(engine: Engine, ticking: Set<string>): AsyncGenerator<Read> {
  for await (const question of questionsFor(engine, ticking)) yield [question, await ask(engine, question)];
}

async function recordFixture(path: string) {
  const folder = await mkdtemp(join(tmpdir(), 'tickwright-fixture-'));
  // With a replica, since a store notes how many it has.
  const { primary, kill } = await launchReplicated(folder);
  try {
    const redis = new Redis(primary.url);
    let keys;
    async function onComplete(engine: Engine) {
      for (const queue of await engine.queues()) {
        for (const job of await queue.getCompleted(1)) await job.remove();
        await queue.trimEvents(1);
      }
      keys = await dumpKeys(redis, 'tw');
    }
    const { engine, recording, ticking } = await record({
      path,
      redis: primary.url,
      prefix: 'tw',
      onComplete,
    });
    const reads: Read[] = [];
    for await (const read of readsOf(engine, ticking)) reads.push(read);
    await engine.close();
    redis.disconnect();
    const name = `format-${keys['{0}:meta'].value.format}.json`;
    writeFixture(new URL(name, import.meta.url), { ...recording, keys, reads });
    console.log(`Wrote ${name}: ${Object.keys(keys).length} keys and ${reads.length} reads`);
  } finally {
    await kill();
    await rm(folder, { recursive: true });
  }
}

async function fill(path: string, { folder, ...options }: Live & { tasks: number }) {
  await mkdir(folder, { recursive: true });
  const { engine, recording, ticking } = await record({ path, ...options });
  await writeFile(join(folder, 'recording.json'), JSON.stringify(recording));
  console.log('Reading everything');
  async function* lines() {
    for await (const read of readsOf(engine, ticking)) yield `${JSON.stringify(read)}\n`;
  }
  await pipeline(lines, createWriteStream(join(folder, 'reads.jsonl')));
  await engine.close();
}

async function open(path: string, { redis, prefix, folder }: Live) {
  const recording = JSON.parse(await readFile(join(folder, 'recording.json'), 'utf8'));
  const library = await importBuild(path);
  const options = { redis, logger, settings: { ...recording.settings, prefix } };
  const engine: Engine = library.createEngine(options);
  await engine.start({ waitMs: 10 * MINUTE });
  return { recording, library, options, engine };
}

function report(summary: string, faults: string[]) {
  for (const fault of faults.slice(0, 50)) console.log(fault);
  console.log(`${summary}, ${faults.length} wrong`);
  process.exitCode = faults.length > 0 ? 1 : 0;
}

async function compareLive(path: string, live: Live) {
  const { engine } = await open(path, live);
  async function* reads() {
    for await (const line of createInterface(createReadStream(join(live.folder, 'reads.jsonl'))))
      yield JSON.parse(line);
  }
  const { count, differences, newFields } = await compareReads(engine, reads());
  await engine.close();
  if (newFields.length > 0) console.log(`New fields: ${newFields.join(', ')}`);
  report(`${count} reads`, differences);
}

async function finishLive(path: string, live: Live) {
  const { engine, recording, library, options } = await open(path, live);
  // The stories' owed ticks must all have passed.
  await sleep(Math.max(0, recording.tick + 2 * MINUTE + 1000 - Date.now()));
  const [calls, alerts]: [ToolCall[], any[]] = [[], []];
  const receiver = await serveAlerts((id, message) => (alerts.push({ id, ...message }), 200));
  const config = configFor({
    library,
    soon: recording.soon,
    isRecording: false,
    onCall: (call) => calls.push(call),
  });
  const worker = await library.startWorker({ ...options, config, alerts: receiver });
  const faults = await finishStories({ engine, recording, calls, alerts, patience: 10 * MINUTE });
  await Promise.all([worker.close(), engine.close()]);
  report(`${recording.cases.length} cases, ${calls.length} calls`, faults);
}

function parseCount(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It takes a whole number, such as 100000.');
  return Number(text);
}

const program = new Command('npm run stored-format --');
const command = (name: string, description: string) =>
  program.command(name).description(description).argument('<checkout>', 'a checkout with its dist/ built');
const liveCommand = (name: string, description: string) =>
  command(name, description)
    .requiredOption('--redis <url>', 'a Redis for this purpose')
    .requiredOption('--folder <path>', 'where the recording and its reads are kept')
    .option('--prefix <prefix>', "the store's prefix", 'tw');

command('record', "write the fixture of a release's format").action(recordFixture);
liveCommand('fill', 'fill an empty store through a release, and save every read')
  .requiredOption('--tasks <count>', 'how many tasks', parseCount)
  .action(fill);
liveCommand('compare', 'repeat every read of a filled store, with no worker').action(compareLive);
liveCommand('finish', "start a worker on a filled store, and check each story's end").action(finishLive);
await program.parseAsync();
