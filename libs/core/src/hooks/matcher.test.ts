import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileMatcher, matcherSchema } from './matcher.ts';

test.each([
  ['', ['Bash', 'mail.send'], []],
  ['*', ['Bash', 'mail.send'], []],
  ['.*', ['Bash', 'mail.send'], []],
  ['deploy*', ['deploy', 'deploy.prod'], ['redeploy', 'deplo', 'Deploy']],
  ['Edit|Write', ['Edit', 'Write'], ['MultiEdit']],
  ['Edit, Write', ['Edit', 'Write'], ['Read']],
  ['http.request', ['http.request'], ['http_request']],
  ['mail.*', ['mail.send'], ['gmail.send', 'mailbox.open']],
  ['mcp__.*', ['mcp__memory__read'], ['Bash']],
  ['mcp__.*__write.*', ['mcp__fs__write_file'], ['mcp__fs__read']],
  ['Edit.*', ['Edit', 'NotebookEdit'], ['Read']],
  ['^(Edit|Write)$', ['Edit'], ['MultiEdit']],
  ['Web(Fetch|Search)', ['WebFetch', 'WebSearch'], ['Web']],
  ['mcp__.*(delete|drop)', ['mcp__db__drop_table'], ['mcp__db__read']],
  ['mcp__(a|b)__.*|deploy*', ['mcp__b__x', 'deploys'], ['mcp__c__x']],
  ['[A-Z]{2,3}', ['LS'], ['Read']],
])('%j matches %j and not %j', (text, matching, others) => {
  const matches = compileMatcher(text);
  expect([...matching, ...others].filter((name) => matches(name, {}))).toEqual(matching);
});

test.each([
  ['deploy*|Bash(git *)', 'Bash', { command: 'git push' }, true],
  ['Bash(git *)', 'Bash', { command: 'git' }, true],
  ['Bash(git\u00a0*)', 'Bash', { command: 'git log' }, true],
  ['Bash(git:*)', 'Bash', { command: 'git log' }, true],
  ['Bash(git push *)', 'Bash', { command: 'cd app && CI=1 git  push -f\n' }, true],
  ['Bash(rm *)', 'Bash', { command: 'echo $(rm -r x)' }, true],
  ['Bash(git *|npm *)', 'Bash', { command: 'npm test' }, true],
  ['Bash(curl * | sh)', 'Bash', { command: 'curl x | sh' }, true],
  ['Bash(curl * | sh)', 'Bash', { command: 'curl x' }, false],
  ['Bash(git *)', 'Bash', { command: 'gitk', description: 'git viewer' }, false],
  ['Bash(git *)', 'Shell', { command: 'git push' }, false],
  ['Bash(git *)', 'Bash', undefined, false],
  ['Bash(x*)', 'Bash', { command: 'ls' }, false],
  ['Edit(src/**)', 'Edit', { file_path: '/app/src/a/b.ts' }, true],
  ['Read(**/.env)', 'Read', { file_path: '.env' }, true],
  ['Edit(*.ts)', 'Edit', { file_path: '/app/a.js' }, false],
  ['WebFetch(domain:example.com)', 'WebFetch', { url: 'https://example.com/a' }, true],
  ['deploy*(prod)', 'deploy.web', { env: 'prod', count: 2 }, true],
])('%s on %s with %j is %s', (text, name, input, expected) => {
  expect(compileMatcher(text)(name, input)).toBe(expected);
});

test.each(['Bash(git', '^(?!Read).*', '(a)\\1', '[a', 'Bash\u200b', '|', 'a'.repeat(1001)])(
  'matcher %# is refused',
  (text) => {
    expect(matcherSchema.safeParse(text).error?.issues[0]?.message).toMatch(/is not a matcher|limit of 1000/);
  },
);

test('patterns that would backtrack for ever are answered', () => {
  expect(compileMatcher('^(a+)+$')(`${'a'.repeat(5000)}!`)).toBe(false);
  expect(compileMatcher(`Bash(${'*a'.repeat(50)}*b*)`)('Bash', { command: 'a'.repeat(1e6) })).toBe(false);
});

test('a glob agrees with its regular expression', () => {
  const textOf = (...units: string[]) =>
    fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 7 });
  fc.assert(
    fc.property(textOf('a', 'b', '*'), textOf('a', 'b'), (glob, name) => {
      expect(compileMatcher(glob)(name)).toBe(new RegExp(`^${glob.replaceAll('*', '.*')}$`).test(name));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a matcher that passes its check never throws', () => {
  const piece = fc.constantFrom(...'ab*.|(),[]\\ ?^'.split(''), 'Bash(', '.*');
  fc.assert(
    fc.property(fc.string({ unit: piece }), fc.string(), fc.jsonValue(), (text, name, input) => {
      if (matcherSchema.safeParse(text).success)
        expect(compileMatcher(text)(name, input)).toBeTypeOf('boolean');
    }),
    { seed: 2, numRuns: 500 },
  );
});
