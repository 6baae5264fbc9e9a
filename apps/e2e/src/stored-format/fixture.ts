import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Redis } from 'ioredis';
import type { Read } from './reads.ts';
import type { Recording } from './scenes.ts';

const DAY = 86_400_000;

/** By name, without the prefix. `ttl` is in milliseconds. */
type Keys = Record<string, { type: keyof typeof TYPES; ttl?: number; value: any }>;

export interface Fixture extends Recording {
  keys: Keys;
  reads: Read[];
}

const pairsOf = (flat: string[]) =>
  flat.flatMap((first, index) => (index % 2 ? [] : [[first, flat[index + 1]]]));
const objectOf = (flat: string[]) => Object.fromEntries(pairsOf(flat));

/** For each type of key, how to read it as JSON, and the commands that write that back. */
const TYPES = {
  string: { read: (redis, key) => redis.get(key), write: (value) => [['set', value]] },
  hash: { read: (redis, key) => redis.hgetall(key), write: (value) => [['hset', value]] },
  list: { read: (redis, key) => redis.lrange(key, 0, -1), write: (value) => [['rpush', value]] },
  set: { read: (redis, key) => redis.smembers(key), write: (value) => [['sadd', value]] },
  zset: {
    read: async (redis, key) => objectOf((await redis.zrange(key, 0, -1, 'WITHSCORES')).flat().map(String)),
    write: (value) => [['zadd', Object.entries(value).flat().reverse()]],
  },
  stream: {
    read: async (redis, key) => Object.fromEntries(await redis.xrange(key, '-', '+')),
    write: (value) => Object.entries(value).map((entry) => ['xadd', entry.flat()]),
  },
};

export async function dumpKeys(redis: Redis, prefix: string): Promise<Keys> {
  const entries = (await redis.keys(`${prefix}:*`)).sort().map(async (key) => {
    const [type, ttl] = await Promise.all([redis.type(key), redis.pttl(key)]);
    if (type === 'none') return [];
    const value = await TYPES[type].read(redis, key);
    return value === null ? [] : [[key.slice(prefix.length + 1), { type, ...(ttl > 0 && { ttl }), value }]];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

/** The counts of each minute and hour move up to the present, where the overview reads them. */
export async function loadKeys(redis: Redis, prefix: string, { keys, recordedAt }: Fixture) {
  const now = Date.now();
  const writes = Object.entries(keys).flatMap(([name, { type, ttl, value }]) => {
    const key = `${prefix}:${name}`.replace(/(?<=:run-counts:(\d+):)\d+$/, (span, size) =>
      String(Number(span) + Math.floor(now / size) - Math.floor(recordedAt / size)),
    );
    const commands = [...TYPES[type].write(value), ...(ttl ? [['pexpire', ttl]] : [])];
    return commands.map(([verb, content]) => redis[verb](key, content));
  });
  await Promise.all(writes);
}

/** Moves every time that is near `around` by whole days, which keeps each tick a tick of its daily cron. */
function moveTimes(text: string, around: number, days: number) {
  const by = days * DAY;
  const isNear = (millis: number) => Math.abs(millis - around) < 400 * DAY;
  const move = (digits: string, unitsPerMilli: number, radix = 10) => {
    const value = parseInt(digits, radix);
    return isNear(value / unitsPerMilli) ? (value + by * unitsPerMilli).toString(radix) : digits;
  };
  return (
    text
      .replace(/(?<=[a-z]_)[0-9a-f]{13}(?=_\d)/g, (micros) => move(micros, 1000, 16))
      // Milliseconds, the store's clock in microseconds, and the scores of BullMQ's delayed jobs.
      .replace(/(?<=\\u0000|[^\d_])(?:\d{16}|\d{13})(?![\d_])/g, (digits) =>
        move(move(move(digits, 1), 1000), 4096),
      )
      .replace(/\d{4}-\d\d-\d\d(?=T\d\d:)/g, (date) =>
        isNear(Date.parse(date)) ? new Date(Date.parse(date) + by).toISOString().slice(0, 10) : date,
      )
      .replace(/(?<=:run-counts:(\d+):)\d+/g, (span, size) => String(Number(span) + by / size))
  );
}

/** The fixture as if it had been recorded between one and two days ago, whatever the date. */
export function readFixture(file: URL): Fixture {
  const text = readFileSync(file, 'utf8');
  const { recordedAt } = JSON.parse(text);
  const move = (part: string) => moveTimes(part, recordedAt, Math.floor((Date.now() - recordedAt) / DAY) - 1);
  let moved = move(text);
  // An API key's secret holds its id, and so a time, and is stored as a digest.
  const digestOf = (secret: string) => createHash('sha256').update(secret).digest('base64url');
  for (const [secret] of text.matchAll(/tw_key_\w+/g))
    moved = moved.replace(digestOf(secret), digestOf(move(secret)));
  const fixture = JSON.parse(moved);
  const answers = new Map(
    fixture.reads
      .map(([question, answer]) => [`=${question[1]}`, question[0].endsWith('.get') && answer])
      .filter(([, answer]) => answer),
  );
  const expand = (_key: string, value: unknown) => answers.get(value) ?? value;
  return { ...fixture, reads: JSON.parse(JSON.stringify(fixture.reads), expand) };
}

/** One line for each key, read and case. A record that is the same as in its own `get` is written as `=` and its id. */
export function writeFixture(file: URL, { reads, ...fixture }: Fixture) {
  const references = new Map<string, string>();
  const shortReads = reads.map(([question, answer]) => {
    const short = JSON.parse(
      JSON.stringify(answer),
      (_key, value) => references.get(JSON.stringify(value)) ?? value,
    );
    if (question[0].endsWith('.get')) references.set(JSON.stringify(answer), `=${question[1]}`);
    return [question, short];
  });
  const blockOf = (value: unknown) => {
    if (typeof value !== 'object') return JSON.stringify(value);
    if (Array.isArray(value))
      return `[\n${value.map((item) => `    ${JSON.stringify(item)}`).join(',\n')}\n  ]`;
    return `{\n${Object.entries(value!)
      .map(([name, item]) => `    ${JSON.stringify(name)}: ${JSON.stringify(item)}`)
      .join(',\n')}\n  }`;
  };
  const blocks = Object.entries({ ...fixture, reads: shortReads }).map(
    ([name, value]) => `  "${name}": ${blockOf(value)}`,
  );
  writeFileSync(file, `{\n${blocks.join(',\n')}\n}\n`);
}
