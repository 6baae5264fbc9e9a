import { setTimeout } from 'node:timers/promises';
import { RedisStore } from '@tickwright/engine';
import { Keyspace, byName, byScore, commandsOf, idOf, membersScored, pairsOf } from '@tickwright/state';
import fc from 'fast-check';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startRedis } from '../support/index.ts';

let store, memory;
/** The store in memory follows Redis's clock. */
let now = 0;
const FAR = 2 ** 45;

beforeAll(async () => {
  const server = await startRedis({ args: ['--appendonly', 'no'] });
  store = new RedisStore({ redis: server.url, logger: pino({ level: 'silent' }) }, 'patient');
  await store.ready();
});

afterAll(() => store.close());

async function reset() {
  await store.redis.flushall();
  now = await store.readClock();
  memory = new Keyspace(() => now);
}

async function commit(writes, more = {}) {
  const whole = { notBefore: 0, before: FAR, expects: [], writes, ...more };
  const isApplied = await store.send(0, whole, false);
  now = await store.readClock();
  expect(memory.commit(whole)).toBe(isApplied);
  return isApplied;
}

/** Leaves out what the contract leaves open: the order of a hash or a set, and the ids that an index gives beyond the question. */
function promisedPart([name, , oldest, before, limit], reply) {
  if (name === 'HGETALL') return Object.fromEntries(pairsOf(reply));
  if (name === 'SMEMBERS') return reply.toSorted();
  if (name !== 'INDEXED') return reply;
  return reply
    .filter((id) => id >= oldest && id < before)
    .sort()
    .reverse()
    .slice(0, Number(limit));
}

async function read(commands) {
  const real = await store.read(0, { commands, ids: 0 });
  now = real.now;
  const shown = ({ replies }) => commands.map((command, at) => [command, promisedPart(command, replies[at])]);
  expect(shown(real)).toEqual(shown(memory.read({ commands, ids: 0 })));
  return real.replies;
}

const check = (arbitrary, play, numRuns) =>
  fc.assert(fc.asyncProperty(arbitrary, play).beforeEach(reset), { seed: 1, numRuns, endOnFailure: true });

/** Each part is a word, or an arbitrary that gives one or several. */
const command = (...parts) =>
  fc
    .tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part)))
    .map((words) => words.flat(2).map(String));
const some = (...parts) => fc.array(fc.tuple(...parts), { minLength: 1, maxLength: 3 });

const NAMES = ['a', 'a\tb', 'ab', 'B', 'é', '1'];
const [name, text, hash, sorted] = [NAMES, ['s1', 's2'], ['h1', 'h2'], ['z1', 'z2']].map((each) =>
  fc.constantFrom(...each),
);
const anyKey = fc.oneof(text, hash, sorted);
const value = fc.constantFrom('x', '0', 'naïve\n\0😀', 'y'.repeat(400));
const score = fc.constantFrom(-1, 0, 2, 2.5, 1_900_000_000_000_001);
const scores = fc.record({ min: score, max: score }, { requiredKeys: [] });
const bound = fc.tuple(fc.constantFrom('[', '('), name).map((parts) => parts.join(''));
const limit = fc.constantFrom(1, 2, Number.MAX_SAFE_INTEGER);

const write = fc.oneof(
  command('MSET', some(text, value)),
  command('SET', text, value, fc.constantFrom(['PX', 600_000], ['NX', 'PX', 600_000])),
  command('DEL', some(anyKey)),
  command('PEXPIRE', anyKey, '600000'),
  command('PEXPIREAT', anyKey, fc.constantFrom(1, FAR)),
  command('HSET', hash, some(name, value)),
  command('HDEL', hash, some(name)),
  command('HINCRBY', 'counts', name, fc.nat(3)),
  command('HMAX', 'counts', name, fc.integer({ min: 1, max: 5 })),
  command('TALLY', 'counts', name, fc.integer({ min: -2, max: 2 }), fc.array(anyKey, { maxLength: 2 })),
  command('METER', 'meter', some(name, fc.integer({ min: -300, max: 900 }))),
  command('REFUND', 'meter', fc.nat(9), some(name, text)),
  command('ZADD', sorted, some(score, name)),
  command('ZADD', sorted, 'XX', score, name),
  command('ZREM', sorted, some(name)),
  command('ZREMRANGEBYSCORE', sorted, '-inf', score),
  command('ZADD', 'names', some(fc.constant(0), name)),
  command('ZREM', 'names', name),
  command(fc.constantFrom('SADD', 'SREM'), 'plain', name),
  command('PUBLISH', 'channel', value),
);
const listRead = fc.oneof(
  command('MGET', some(text)),
  command('HMGET', fc.oneof(hash, fc.constant('counts')), some(name)),
  command('ZMSCORE', sorted, some(name)),
  fc.tuple(sorted, scores, limit).map(([key, range, most]) => byScore(key, range).command(most)),
  fc
    .tuple(fc.record({ min: bound, max: bound, isReversed: fc.boolean() }, { requiredKeys: [] }), limit)
    .map(([range, most]) => byName('names', range).command(most)),
);
const countRead = fc.oneof(
  command('HLEN', hash),
  command('ZCARD', sorted),
  command('ZSCORE', 'meter', name),
  command('STRLEN', text),
  command('HSTRLEN', hash, name),
  command('HGET', 'counts', name),
  fc.tuple(sorted, scores).map(([key, range]) => membersScored(key, range)),
);
const anyRead = fc.oneof(
  listRead,
  countRead,
  command('HGETALL', hash),
  command('SMEMBERS', 'plain'),
  command('GETRANGE', text, '0', '300'),
);

test('both stores answer alike, and apply a commit only if what it read still holds', async () => {
  const few = (each) => fc.array(each, { maxLength: 4 });
  const step = fc.tuple(fc.oneof(listRead, countRead), fc.nat(1), few(write), few(write), few(anyRead));
  const verdicts = new Set();
  const play = async (steps) => {
    for (const [command, slack, meanwhile, writes, reads] of steps) {
      const [reply] = await read([command]);
      const expectation = Array.isArray(reply)
        ? { command, values: reply.map((each) => each ?? '') }
        : { command, least: Number(reply), most: Number(reply) + slack };
      await commit(meanwhile);
      verdicts.add(await commit(writes, { expects: [expectation] }));
      await read(reads);
    }
    const keys = (await store.redis.keys('*')).filter((key) => !key.startsWith(store.keys(0).base));
    expect(keys.sort()).toEqual(memory.keys().sort());
  };
  await check(fc.array(step, { minLength: 30, maxLength: 30 }), play, 30);
  expect(verdicts.size).toBe(2);
});

test('a commit lands only within its times', async () => {
  await reset();
  const verdicts = [];
  for (const times of [{ notBefore: now + 600_000 }, { before: now }, { notBefore: now }])
    verdicts.push(await commit([['HINCRBY', 'h', 'n', '1']], times));
  expect([verdicts, await read([['HGET', 'h', 'n']])]).toEqual([[false, false, true], ['1']]);
});

test('a key expires, unless it was set again or emptied meanwhile', async () => {
  await reset();
  await commit([
    ...['gone', 'set', 'kept'].map((key) => ['SET', key, 'x', 'PX', '5']),
    ['MSET', 'set', 'y'],
    ['SET', 'kept', 'y', 'NX', 'PX', '600000'],
    ...['edited', 'emptied'].flatMap((key) => [
      ['HSET', key, 'a', 'x'],
      ['PEXPIRE', key, '5'],
    ]),
    ['HDEL', 'emptied', 'a'],
    ...['edited', 'emptied'].map((key) => ['HSET', key, 'b', 'x']),
  ]);
  await setTimeout(20);
  expect(
    await read([
      ['MGET', 'gone', 'set', 'kept'],
      ['HLEN', 'edited'],
      ['HLEN', 'emptied'],
    ]),
  ).toEqual([[null, 'y', null], 0, 1]);
});

test('reserved microseconds never repeat, and are not in the past', async () => {
  await reset();
  for (const each of [{ read: (read) => store.read(0, read) }, memory]) {
    const [first, second] = [
      await each.read({ commands: [], ids: 1e9 }),
      await each.read({ commands: [], ids: 1 }),
    ];
    expect(first.firstId).toBeGreaterThanOrEqual(first.now * 1000);
    expect(second.firstId).toBe(first.firstId + 1e9);
  }
});

const idAt = (micros) => idOf('run', micros, 0);
const idsFrom = (first, length) => Array.from({ length }, (_, at) => idAt(first + at));

test('an index pages alike when its ids overtake each other and are removed', async () => {
  const batch = fc.record({
    size: fc.constantFrom(1, 2, 60, 127, 128, 129, 300),
    delay: fc.nat(3),
    removed: fc.record({ from: fc.constantFrom(0, 0, 1, 128), count: fc.constantFrom(0, 1, 2, 127, 300) }),
  });
  const play = async (batches) => {
    const inTurn = batches
      .map((each, at) => ({ ...each, first: at * 1000, turn: at + each.delay }))
      .sort((a, b) => a.turn - b.turn);
    for (const { first, size, removed } of inTurn) {
      const ids = idsFrom(first, size);
      const removals = commandsOf(
        ['UNINDEX', 'index'],
        ids.slice(removed.from, removed.from + removed.count),
      );
      await commit([['INDEX', 'index', ...ids], ...removals]);
      const pages = [1, 129, 500].flatMap((end) =>
        [
          [0, 1],
          [0, 130],
          [Math.max(0, first - 950), 400],
        ].map(([oldest, most]) => ['INDEXED', 'index', idAt(oldest), idAt(first + end), String(most)]),
      );
      await read(pages);
    }
  };
  await check(fc.array(batch, { minLength: 8, maxLength: 8 }), play, 25);
});

test('a stream keeps the same entries under its cap and its age', async () => {
  const records = ['meta', 'owners', 'thinned', 'entries:'];
  const add = command(
    'STREAMADD',
    store.keys(0).activity,
    fc.constantFrom(1, 100, 2000, 4000, 4000, 4000, 4000, 4000),
    fc.oneof(value, fc.constant('x'.repeat(900))),
    fc.constantFrom('', 'a', 'a', 'b'),
    ...records,
  );
  const page = [store.keys(0).activity, fc.constantFrom(1, FAR), fc.constantFrom(1, 2, 20)];
  const step = fc.tuple(
    fc.oneof(add, add, command('STREAMEXPIRE', ...page, ...records)),
    command('STREAMAGED', ...page),
  );
  const play = async (steps) => {
    for (const [write, aged] of steps) {
      await commit([write]);
      await read([
        aged,
        ['HGET', 'meta', 'bytes'],
        ['HLEN', 'meta'],
        ['HLEN', 'thinned'],
        ['ZMSCORE', 'owners', 'a', 'b'],
      ]);
      const texts = [await store.readActivity(0, '-', 100), memory.stream(write[1])].map((entries) =>
        entries.map(({ text }) => text),
      );
      expect(texts[0]).toEqual(texts[1]);
    }
  };
  await check(fc.array(step, { minLength: 20, maxLength: 20 }), play, 10);
});

test('a read gives no replies once its records pass the bytes that it allows', async () => {
  await reset();
  const fields = Array.from({ length: 40 }, (_, index) => `f${index}`);
  await commit([
    ['MSET', 's1', 'é'.repeat(50), 's2', 'x'.repeat(100)],
    ['HSET', 'h1', ...fields.flatMap((field) => [field, field.padEnd(5)])],
    ['HSET', 'h2', 'a', 'x'.repeat(199)],
  ]);
  for (const command of [
    ['MGET', 's1', 'none', 's2'],
    ['HMGET', 'h1', 'none', ...fields],
    ['HGETALL', 'h2'],
  ]) {
    const whole = await read([command]);
    for (const [mostBytes, replies] of [
      [200, whole],
      [199, []],
    ]) {
      const bounded = { commands: [command], ids: 0, mostBytes };
      expect([(await store.read(0, bounded)).replies, memory.read(bounded).replies]).toEqual([
        replies,
        replies,
      ]);
    }
  }
});

test('a commit may have more words than Lua can unpack', async () => {
  await reset();
  const ids = idsFrom(0, 9000);
  const reads = commandsOf(['HMGET', 'h'], ids);
  await commit([
    ...commandsOf(
      ['HSET', 'h'],
      ids.flatMap((id) => [id, id]),
    ),
    ...commandsOf(['INDEX', 'index'], ids),
  ]);
  expect((await read(reads)).flat()).toEqual(ids);
  const expects = reads.map((command) => ({ command, values: command.slice(2) }));
  const removals = [
    ['HDEL', 'h'],
    ['UNINDEX', 'index'],
  ].flatMap((head) => commandsOf(head, ids.slice(1)));
  expect([await commit(removals, { expects }), await commit(removals, { expects })]).toEqual([true, false]);
  expect(
    await read([
      ['HLEN', 'h'],
      ['INDEXED', 'index', idAt(0), idAt(9000), '10'],
    ]),
  ).toEqual([1, [ids[0]]]);
});

test('a commit that lacks a word fails whole, even if it would have conflicted', async () => {
  await reset();
  const whole = { notBefore: FAR, before: FAR, expects: [], writes: [['HINCRBY', 'h', undefined, '1']] };
  await expect(store.send(0, whole, false)).rejects.toThrow('Bad data format');
  expect(() => memory.commit(whole)).toThrow('a word is missing');
});
