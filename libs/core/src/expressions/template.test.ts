import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExpressionError } from './budget.ts';
import { parseTemplate, renderTemplate, templateFault } from './template.ts';

const syntax = [
  '${{',
  '}}',
  '{',
  '}',
  "'",
  '"',
  "'''",
  '\\',
  'r',
  '$step.',
  '1',
  '.result',
  '$',
  ' ',
  '\n',
  '😀',
];
const textOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 12 });

function attempt(work: () => unknown) {
  try {
    return work();
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
}

test('the parts of any text spell that text again, or it is refused as not closed', () => {
  const spell = (part) =>
    typeof part === 'string'
      ? part
      : 'step' in part
        ? `$step.${part.step}.result`
        : `\${{${part.expression}}}`;
  const holds = (text) => {
    const parts = attempt(() => parseTemplate(text));
    if (Array.isArray(parts)) expect(parts.map(spell).join('')).toBe(text);
    else expect(String(parts)).toContain('no closing }}');
  };
  fc.assert(fc.property(textOf(...syntax, '$step.1.result'), holds), { seed: 1, numRuns: 3000 });
});

test('a string literal ends where CEL says, whatever it holds', () => {
  const holds = (value) => {
    expect(renderTemplate(`<\${{ {'k': ${JSON.stringify(value)}}.k }}>`, {})).toBe(`<${value}>`);
  };
  fc.assert(fc.property(textOf(...syntax), holds), { seed: 2, numRuns: 1000 });
});

test('any expression is refused with a message, or renders to JSON or to an error of its own kind', () => {
  const tokens = [
    'v',
    '.a',
    '[',
    ']',
    '(',
    ')',
    '0',
    '1',
    '1.5',
    '1u',
    '-',
    '+',
    '/',
    '%',
    '!',
    '?',
    ':',
    ',',
    '==',
    'null',
  ];
  const calls = [
    'size(',
    'int(',
    'type(',
    'has(',
    'bytes(',
    'duration(',
    '.map(x,',
    'x',
    "'a'",
    '{',
    '}',
    ' in ',
  ];
  const source = fc.string({ unit: fc.constantFrom(...tokens, ...calls), maxLength: 5 });
  let rendered = 0;
  const holds = (expression, v) => {
    const text = `\${{ ${expression} }}`;
    const fault = templateFault(text, () => undefined);
    if (fault !== undefined) return void expect(fault).not.toMatch(/^$|Cannot read|is not a function/);
    const value = attempt(() => renderTemplate(text, { v }));
    if (value instanceof ExpressionError) return;
    rendered += 1;
    expect(JSON.stringify(value)).toBeTypeOf('string');
  };
  fc.assert(fc.property(source, fc.jsonValue({ maxDepth: 1 }), holds), { seed: 3, numRuns: 2000 });
  expect(rendered).toBeGreaterThan(50);
});
