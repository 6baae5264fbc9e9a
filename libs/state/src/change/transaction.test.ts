import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Keyspace } from './keyspace.ts';
import { fieldsOf, membersOf, tallyOf } from './ranges.ts';
import { Snapshot } from './snapshot.ts';
import { Transaction } from './transaction.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
const name = fc.constantFrom(...NAMES);
const number = fc.integer({ min: 1, max: 4 });
const call = (method, ...args) =>
  fc.tuple(...[method, ...args].map((each) => (typeof each === 'string' ? fc.constant(each) : each)));
const write = fc.oneof(
  call('set', name, number.map(String), fc.constantFrom(undefined, { millis: 1000 })),
  call('delete', fc.constantFrom(...NAMES, 'hash', 'scores', 'names')),
  call('setField', 'hash', name, fc.option(number.map(String), { nil: undefined })),
  call('addMember', 'scores', name, number),
  call('addMember', 'names', name),
  call('removeMember', fc.constantFrom('scores', 'names'), name),
  call('tally', 'tallies', name, number),
);

function look(reader) {
  return {
    values: NAMES.map((each) => [
      reader.get(each),
      reader.head(each),
      reader.field('hash', each),
      reader.score('scores', each),
      reader.score('names', each),
    ]),
    hash: Object.fromEntries(reader.fields('hash')),
    ranges: [1, 2, 10].map((limit) => [
      reader.members('names', { limit }),
      reader.members('names', { min: '(a', max: '[e', limit, isReversed: true }),
      reader.scored('scores', { min: 2, max: 3, limit }),
    ]),
    counts: [fieldsOf('hash'), membersOf('scores'), tallyOf('tallies', 'a')].map((counter) => [
      reader.count(counter),
      reader.isBelow(counter, 2),
    ]),
  };
}

/** Makes the writes, and gives what the transaction then sees. `meanwhile` comes between its reads and its commit. */
function transact(keyspace, writes, meanwhile = () => undefined) {
  const snapshot = new Snapshot(0);
  for (;;) {
    const transaction = new Transaction(snapshot);
    // A count is exact only for names that were read.
    look(transaction);
    for (const [method, ...args] of writes) transaction[method](...args);
    const seen = look(transaction);
    if (snapshot.misses === 0) {
      meanwhile();
      return { seen, isApplied: keyspace.commit(transaction.toCommit()) };
    }
    const { read, accept } = snapshot.nextRead(0);
    accept(keyspace.read(read));
  }
}

const writes = fc.array(write, { maxLength: 25, size: 'max' });

test('a transaction sees its own writes as the store has them after the commit', () => {
  const property = fc.property(writes, writes, (earlier, own) => {
    const keyspace = new Keyspace(() => 0);
    transact(keyspace, earlier);
    expect(transact(keyspace, own)).toEqual(transact(keyspace, []));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a commit is refused exactly when something that it read has changed', () => {
  const property = fc.property(writes, write, (earlier, other) => {
    const keyspace = new Keyspace(() => 0);
    transact(keyspace, earlier);
    const { seen, isApplied } = transact(keyspace, [], () => transact(keyspace, [other]));
    expect(isApplied).toBe(isDeepStrictEqual(seen, transact(keyspace, []).seen));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
