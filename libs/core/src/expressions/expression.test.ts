import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  evaluateExpression,
  expressionFault,
  onlyVariables,
  renderTemplate,
  templateFault,
} from './index.ts';

const scope = {
  item: { count: 5, price: 2.5, name: 'Kim', tags: ['a', 'b'], none: null, mixed: [1, 'a', null] },
  car: { team: { constructor: 'Ferrari', wins: 2 } },
  rows: Array.from({ length: 1000 }, (_, id) => ({ id, isOpen: id % 2 === 0 })),
  many: Array.from({ length: 40_000 }, (_, n) => n),
  text: 'a'.repeat(1_000_000),
};
const known = onlyVariables(Object.keys(scope));

describe('an expression', () => {
  test.each([
    ['item.count + 1', 6],
    ['1 + item.count * item.price', 13.5],
    ['item.count / 2', 2.5],
    ['item.count % 2 == 1', true],
    ['item.price * 2.0 == 5', true],
    ['size(item.tags) == item.count - 3', true],
    ['size(item.tags) == 0', false],
    ['item.count in [4, 5]', true],
    ['item.tags[item.count - 4]', 'b'],
    ['string(item.count)', '5'],
    ['{"n": size(item.tags), "l": [1, 2u]}', { n: 2, l: [1, 2] }],
    ['item.none == null && item.name != null', true],
    ['item.?missing.orValue(0)', 0],
    ['item.?missing', null],
    ['has(item.missing) ? item.missing : "none"', 'none'],
    ['item.tags + item.mixed', ['a', 'b', 1, 'a', null]],
    ['car.team.constructor', 'Ferrari'],
    ['car.team', { constructor: 'Ferrari', wins: 2 }],
    ['has(item.toString)', false],
    ['{"constructor": 1, "prototype": 2}', { constructor: 1, prototype: 2 }],
    ['{"constructor": item.name}.constructor', 'Kim'],
    ['item.name.matches("(?i)^k")', true],
    ['size(rows.filter(r, r.isOpen).map(r, {"id": r.id, "of": size(rows)}))', 500],
    ['size(rows.filter(r, string(r.id).matches("^[0-9]{1,2}$") && "team" in car))', 100],
    ['item.tags.join("-") + string("a" in item.mixed)', 'a-btrue'],
    ['size(many.filter(n, n % 2 == 0).map(n, n + 1))', 20_000],
    ['text.contains("needle")', false],
    ['timestamp("2030-01-01T00:00:00Z") - duration("1h")', '2029-12-31T23:00:00.000Z'],
  ])('%s gives %j', (source, value) => {
    expect(expressionFault(source, known)).toBeUndefined();
    expect(evaluateExpression(source, scope)).toEqual(value);
  });

  test.each([
    ['item.missing', 'orValue'],
    ['item.count / 0', 'dividing by zero'],
    ['9007199254740993', 'too large for JSON'],
    ['"n" + item.count', 'convert with string(x)'],
  ])('%s fails with its fix', (source, fix) => {
    expect(() => evaluateExpression(source, scope)).toThrow(fix);
  });

  test.each([
    ['itme.count', 'did you mean "item"'],
    ['rows.map(r, r.id) + [r]', 'no variable "r"'],
    ['item.count = 1', 'compare with =='],
    ['item.count\u00a0== 1', 'no-break space'],
    ['item.count\u200b == 1', 'invisible character'],
    ['item.name == “Kim”', 'curly quote'],
    ['item.name.matches("(?=a)")', 'not an RE2 pattern'],
    ['nothing(1)', 'nothing'],
    [`"${'a'.repeat(5000)}"`, 'limit of 4096'],
  ])('fault %# is found before it runs', (source, fix) => {
    expect(expressionFault(source, known)).toContain(fix);
  });

  const doubled = (first: string, double: string, last: string) =>
    `cel.bind(x, ${first}, ${`cel.bind(x, ${double}, `.repeat(28)}${last}${')'.repeat(29)}`;

  test.each([
    'rows.map(a, rows.map(b, rows.map(c, 1)))',
    'rows.exists(a, rows.exists(b, rows.exists(c, c.missing))) || true',
    'rows.map(a, text + text)',
    'rows.map(a, text)',
    'rows.all(a, rows.all(b, rows == rows))',
    'size(rows.map(r, "").join(text))',
    'text.lastIndexOf(text.substring(500000) + "b")',
    'rows.map(r, size(text.split("")))',
    'size(text.replace("a", text))',
    'rows.map(r, size(text.replace("", "")))',
    'text.matches("(a|aa){1,200}b")',
    'rows.exists(r, "".matches("(abcdefghij){1000}" + string(r.id)))',
    'rows.map(a, rows.map(b, timestamp(0).getHours("Asia/Seoul")))',
    doubled('"ab"', 'x + x', 'size(x)'),
    doubled('[1]', 'x + x', 'size(x)'),
    doubled('[1]', '[x, x]', 'x'),
  ])('costly expression %# is stopped', (source) => {
    expect(() => evaluateExpression(source, scope)).toThrow('costs more than the limit');
  });

  test('a pattern that would backtrack for ever is answered', () => {
    expect(evaluateExpression('s.matches("^(a+)+$")', { s: `${'a'.repeat(5000)}!` })).toBe(false);
  });
});

describe('a template', () => {
  test.each([
    ['${{ item.count }}', 5],
    ['${{item.tags}}', ['a', 'b']],
    ['${{ item.count }} of ${{ item.tags }}', '5 of ["a","b"]'],
    ['${{ "}}" }}', '}}'],
    ["${{ 'it\\'s }}' }}!", "it's }}!"],
    ['${{ """a"}}""" }}', 'a"}}'],
    ['${{ {"a": {"b": 1}}}}', { a: { b: 1 } }],
    ['{"n":${{ 1 }}}', '{"n":1}'],
    ["${{ '${{' }} x }}", '${{ x }}'],
    ['${{ "$step.0.result" }}, $step.1.result', '$step.0.result, <1>'],
  ])('%s gives %j', (text, value) => {
    expect(templateFault(text, known)).toBeUndefined();
    expect(renderTemplate(text, scope, { stepText: (step) => `<${step}>` })).toEqual(value);
  });

  test('that is not closed is a fault', () => {
    expect(templateFault('a ${{ item.count }', known)).toContain('no closing }}');
  });

  test('passes any JSON value through unchanged', () => {
    fc.assert(
      fc.property(fc.jsonValue(), (value) => {
        expect(JSON.stringify(renderTemplate('${{ v }}', { v: value }))).toBe(JSON.stringify(value));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('never expands what it filled in', () => {
    const piece = fc.constantFrom('${{', '}}', ' 1 ', '$step.0.result', '$&', '"', '\n', '$', '{{', '작업');
    const tricky = fc.array(piece).map((pieces) => pieces.join(''));
    fc.assert(
      fc.property(tricky, tricky, (v, output) => {
        const text = renderTemplate('${{ v }}$step.0.result${{ v }}', { v }, { stepText: () => output });
        expect(text).toBe(v + output + v);
      }),
      { seed: 2 },
    );
  });
});
