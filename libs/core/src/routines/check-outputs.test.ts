import { expect, test } from 'vitest';
import { z } from 'zod';
import { Budget } from '../expressions/index.ts';
import { resolveSettings } from '../settings.ts';
import { checkCalls, checkRoutine } from './check-routine.ts';

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const output = z.object({
  summary: z.string(),
  rows: z.array(z.object({ id: z.number(), 'sort-key': z.string().optional() })),
  pair: z.tuple([z.string(), z.object({ b: z.number() })]),
  result: z.discriminatedUnion('ok', [
    z.object({ ok: z.literal(true), value: z.number() }),
    z.object({ ok: z.literal(false), why: z.string() }),
  ]),
  owner: z.object({ name: z.string() }).nullable(),
  byName: z.record(z.string(), z.object({ n: z.number() })),
  loose: z.looseObject({ known: z.number() }),
  both: z.intersection(z.object({ a: z.number() }), z.object({ b: z.number() })),
  made: z.string().transform(JSON.parse),
  json: z.json(),
  tree,
});
const declaring = (name, schema) => ({
  name,
  idempotent: false,
  outputSchema: z.toJSONSchema(schema, { unrepresentable: 'any' }),
});
const runtime = {
  id: 'agent:test',
  tools: [declaring('report', output), declaring('tree', tree), { name: 'any', idempotent: false }],
};
const earlier = [
  { id: 'a', tool: 'report' },
  { id: 'plain', tool: 'any' },
  { id: 'loop', tool: 'report', forEach: '[1]' },
  { id: 'group', parallel: [{ tool: 'any' }, { id: 'branch', tool: 'tree' }] },
];
const reading = (expression, more) => ({ tool: 'any', params: { x: [`\${{ ${expression} }}`] }, ...more });

function faultsOf(check) {
  try {
    check();
    return [];
  } catch (error) {
    return error.errors;
  }
}
const faultsAfter = (step, onFailure) =>
  faultsOf(() =>
    checkRoutine([...earlier, step], runtime, resolveSettings(), undefined, undefined, onFailure),
  );

test.each([
  'steps.a',
  'steps.a.summary',
  'steps["a"].rows[0]["sort-key"]',
  'steps.a.rows[size(steps.a.rows) - 1].id',
  'steps.a.rows.map(steps, steps.a.other)',
  'steps.a.pair[1].b',
  'steps.a.result.why',
  'steps.a.?owner.?name.orValue("")',
  'steps.a.byName.kim.n',
  'steps.a.loose.other.deeper',
  'steps.a.both.a + steps.a.both.b',
  'steps.a.made.anything',
  'steps.a.json.a[0].b.c',
  'steps.a.tree.children[0].children[1].name',
  'steps.plain.anything',
  'steps.loop[0].output.summary + steps.loop[1].error',
  'steps.group[0].anything + steps.group[1].name',
  'steps.branch.children[0].name',
  'input.a.sumary',
])('%s may be read', (expression) => {
  expect(faultsAfter(reading(expression))).toEqual([]);
});

test.each([
  ['steps.a.sumary', 'steps.a has no "sumary"; did you mean "summary"'],
  ['steps["a"]["sumary"]', 'did you mean "summary"'],
  ['has(steps.a.sumary)', 'did you mean "summary"'],
  ['steps.a.?sumary.orValue("")', 'did you mean "summary"'],
  ['[1].map(n, steps.a.sumary)', 'did you mean "summary"'],
  ['steps.a.constructor', 'has no "constructor"'],
  ['steps.a[0]', 'has no item 0'],
  ['steps.a.rows[0].di', 'steps.a.rows[0] has no "di"'],
  ['steps.a.rows.length', 'its type is array; write size(x)'],
  ['steps.a.summary.text', 'its type is string'],
  ['steps.a.pair[2]', 'has no item 2'],
  ['steps.a.result.reason', 'known: ok, value, why'],
  ['steps.a.owner.nmae', 'did you mean "name"'],
  ['steps.a.byName.kim.m', 'has no "m"'],
  ['steps.a.tree.children[0].nmae', 'did you mean "name"'],
  ['steps.loop.summary', 'its type is array'],
  ['steps.loop[0].summary', 'known: status, output, error'],
  ['steps.loop[0].output.sumary', 'did you mean "summary"'],
  ['steps.group[1].nmae', 'did you mean "name"'],
  ['steps.branch.children[0].nmae', 'did you mean "name"'],
])('%s is refused', (expression, message) => {
  expect(faultsAfter(reading(expression))).toEqual([
    { field: 'routine[4].params.x[0]', message: expect.stringContaining(message) },
  ]);
});

const slip = '${{ steps.a.sumary }}';

test.each([
  [{ tool: 'any', if: 'steps.a.sumary == ""' }, 'if'],
  [{ stop: 'steps.a.sumary == ""' }, 'stop'],
  [{ tool: 'any', forEach: 'steps.a.row' }, 'forEach'],
  [{ sleep: slip }, 'sleep'],
  [{ approval: { prompt: `Send ${slip}?` } }, 'approval.prompt'],
  [{ waitFor: { eventType: 'a', eventKey: slip } }, 'waitFor.eventKey'],
  [{ setState: { last: slip } }, 'setState.last'],
  [{ parallel: [{ tool: 'any', params: { x: slip } }] }, 'parallel[0].params.x'],
])('a slip is found in %j', (step, field) => {
  expect(faultsAfter(step).map((fault) => fault.field)).toEqual([`routine[4].${field}`]);
});

test('a slip is found in onFailure', () => {
  expect(faultsAfter({ tool: 'any' }, [reading('steps.a.sumary')])[0].field).toBe('onFailure[0].params.x[0]');
});

test("a loop's item is checked where its list is declared", () => {
  expect(faultsAfter(reading('item.id', { forEach: 'steps.a.rows' }))).toEqual([]);
  expect(faultsAfter(reading('item.di', { forEach: 'steps.a.rows' }))[0].message).toContain(
    'item has no "di"',
  );
  expect(faultsAfter(reading('item.n', { forEach: 'steps.a.rows.map(r, {"n": r.id})' }))).toEqual([]);
});

test('a stored routine is broken by a field that is gone, unless that step is behind it', () => {
  const steps = [earlier[0], reading('steps.a.total')];
  expect(faultsOf(() => checkCalls({ steps }, runtime, new Budget()))).toHaveLength(1);
  expect(faultsOf(() => checkCalls({ steps }, runtime, new Budget(), (path) => path === '1'))).toEqual([]);
});
