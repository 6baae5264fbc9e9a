import fc from 'fast-check';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { compileClaudeCodeMatcher, compileMatcher, matcherSchema, ruleSchema } from './matcher.ts';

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
  ['Bash(Output|)', ['Bash', 'BashOutput'], ['Read']],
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
  expect(Boolean(compileMatcher(text)(name, input))).toBe(expected);
});

test.each(['Bash(git', '^(?!Read).*', '(a)\\1', '[a', 'Bash\u200b', '|', 'a'.repeat(1001)])(
  'matcher %# is refused',
  (text) => {
    expect(matcherSchema.safeParse(text).error?.issues[0]?.message).toMatch(/is not a matcher|limit of 1000/);
  },
);

test('patterns that would backtrack for ever are answered', () => {
  expect(compileMatcher('^(a+)+$')(`${'a'.repeat(5000)}!`)).toBe(false);
  const matches = compileMatcher(`Bash(${'*a'.repeat(50)}*b*)`);
  expect(matches('Bash', { command: 'a'.repeat(32_000) })).toBe(false);
  expect(matches('Bash', { text: 'a'.repeat(1e6) })).toBe(false);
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
        expect([true, false, 'maybe']).toContain(compileMatcher(text)(name, input));
    }),
    { seed: 2, numRuns: 500 },
  );
});

const site = { cwd: '/work/app' };
const rule = (text: string, tool: string, input: unknown) => compileMatcher(text, 'rule')(tool, input, site);

test.each([
  [
    true,
    [
      'timeout 30 rm x',
      'for f in a; do rm $f; done',
      'if true; then rm x; fi',
      'case a in a) rm x;; esac',
      'f() { rm x; }',
      '! time nohup command rm x',
      'A="b c" rm x',
      '> log rm x',
      '"r"m x',
      '\\rm x',
      'r\\\nm x',
      'ls |& xargs rm',
      'echo "`rm x`"',
      'cat <(rm x)',
      'cat <<END\n$(rm x)\nEND',
      'echo ${a:-$(rm x)}',
      'stdbuf -o0 noglob rm x',
    ],
  ],
  [
    'maybe',
    [
      '/bin/rm x',
      'sudo -u root env A=1 rm x',
      'timeout -s KILL 30 rm x',
      'timeout --foreground 30 rm x',
      'nice -n 5 rm x',
      'xargs -0 -I {} rm {}',
      'flock /tmp/lock -c "rm x"',
      'bash -o pipefail -lc "ls; rm x"',
      'sh -c "ls $a"',
      'eval rm x',
      'source <(echo rm x)',
      '. /dev/stdin <<< "rm x"',
      'echo rm x | bash /dev/fd/0',
      'script -qc "rm x" log',
      'alias r="rm -r"; r x',
      'find . -exec ls {} + -exec rm {} \\;',
      'echo cm0geA== | base64 -d | sh',
      '$PROGRAM x',
      '{rm,x}',
      'ls &&',
      'echo "open',
      '$('.repeat(5000),
      `${'nice '.repeat(5000)}ls`,
      '<<E '.repeat(250_000),
    ],
  ],
  [
    false,
    [
      'echo $(date)',
      'echo "a; rm x"',
      "cat <<'END'\nrm x\nEND",
      'ls # ; rm x',
      'git rm x',
      'rmdir x',
      'timeout 30 git rm x',
      'command -v rm',
      'bash build.sh',
      '"$HOME/bin/tool" x',
      '[ -f x ] && ls *.ts',
      '. ./env.sh && ls',
    ],
  ],
])('Bash(rm *) is %s for these lines', (expected, lines) => {
  expect(lines.filter((command) => rule('Bash(rm *)', 'Bash', { command }) !== expected)).toEqual([]);
});

test.each([
  ['cd ~/.ssh && cat id_rsa', 'maybe'],
  ['cd; cd .ssh; cat < id_rsa', 'maybe'],
  ['(cd /srv); pushd $HOME && head .ssh/id_rsa', 'maybe'],
  ['cd ~/.ssh && cat /srv/notes', false],
  ['cat id_rsa; cd ~/.ssh', false],
])('a path rule follows the cd in %s', (command, expected) => {
  expect(rule('Read(~/.ssh/**)', 'Bash', { command })).toBe(expected);
});

test('a command stays in sight under any mix of wrappers and shell constructs', () => {
  const wrapper = fc.constantFrom('timeout 5', 'nice -n 1', 'nohup', 'sudo -E', 'env A=1', 'xargs -n1');
  const construct = fc.constantFrom(
    '( @ )',
    '{ @; }',
    'ls && @',
    'echo $( @ )',
    'while a; do @; done',
    '@ | cat',
  );
  fc.assert(
    fc.property(
      fc.array(wrapper, { maxLength: 4 }),
      fc.array(construct, { maxLength: 4 }),
      (wrappers, constructs) => {
        const command = constructs.reduce(
          (inner, outer) => outer.replace('@', inner),
          [...wrappers, 'rm x'].join(' '),
        );
        expect(rule('Bash(rm *)', 'Bash', { command })).toBeTruthy();
      },
    ),
    { seed: 3, numRuns: 200 },
  );
});

test.each([
  ['Bash(git push *)', 'echo $(date)', 'maybe', false],
  ['Bash(git push *)', 'git $verb origin', 'maybe', 'maybe'],
  ['Bash(git push *)', 'git -C . push', 'maybe', 'maybe'],
  ['Bash(git push *)', 'git add *.ts', false, false],
  ['Bash(npm run build)', 'npm run build --watch', false, false],
  ['Bash(npm run build)', 'npm run build > log', true, true],
  ['Bash(npm run test:*)', 'npm run test:unit', true, true],
  ['Bash(git log * main)', 'git log main', false, false],
  ['Bash(* --version)', 'node --version', true, true],
  ['Bash(curl * | sh)', 'cd a && curl x | sh; ls', 'maybe', 'maybe'],
])('%s on %j is %s as a rule and %s as a matcher', (text, command, asRule, asMatcher) => {
  expect([rule(text, 'Bash', { command }), compileMatcher(text)('Bash', { command })]).toEqual([
    asRule,
    asMatcher,
  ]);
});

test.each([
  ['Read(~/.ssh/**)', [`${homedir()}/.ssh/id`, '~/.ssh/id'], ['/work/app/.ssh/id']],
  ['Edit(//etc/**)', ['/etc/hosts', '../../etc/hosts', '/tmp/../etc/a/b'], ['etc/hosts', '/etcetera/a']],
  ['Edit(src/**/*.ts)', ['src/a.ts', '/work/app/src/a/b.ts', './src/a.ts'], ['src/a.js', 'lib/src/a.ts']],
  ['Edit(src/*.ts)', ['src/a.ts'], ['src/a/b.ts']],
  ['Edit(**/src/**)', ['vendor/pkg/src/a.js'], ['lib/a.js']],
  ['Edit(/docs/**)', ['docs/a.md', '/docs/a.md'], ['lib/docs/a.md']],
  ['Read(.env)', ['.env', 'a/b/.env', '.ENV'], ['/work/.env', '.env.example']],
  ['Read(//**/.env)', ['/other/.env'], ['/other/env']],
  ['Edit(donne\u0301es/*é*)', ['données/e\u0301'], ['donnees/é']],
  ['Read(secrets/)', ['secrets/key', 'a/secrets/key'], ['secrets.txt']],
  ['Read(../shared/*.ke?)', ['/work/shared/a.key'], ['shared/a.key']],
  ['Edit(./Finance (2024)/**)', ['Finance (2024)/a'], ['Finance/a']],
  ['Edit(app/\\[id\\]/[ab].ts)', ['app/[id]/a.ts'], ['app/i/a.ts']],
  ['Read(**/x/**/*.ts)', [`${'x/'.repeat(2000)}c`], []],
])('%s matches the paths %j and not %j', (text, matching, others) => {
  const paths = [...matching, ...others];
  expect(paths.filter((file_path) => rule(text, text.slice(0, 4), { file_path }))).toEqual(matching);
});

test('a path matches through a link, also to a file that is yet to be written', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'tickwright-links-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, 'secrets'));
  symlinkSync('secrets', join(cwd, 'folder'));
  symlinkSync('secrets/new', join(cwd, 'dangling'));
  symlinkSync('loop', join(cwd, 'loop'));
  const hits = (text: string, ...paths: string[]) =>
    paths.filter((file_path) => compileMatcher(text, 'rule')('Edit', { file_path }, { cwd }));
  expect(hits('Edit(secrets/**)', 'folder/new', 'dangling', 'loop', 'other')).toEqual([
    'folder/new',
    'dangling',
  ]);
  expect(hits('Edit(/folder/**)', 'secrets/new')).toEqual(['secrets/new']);
});

test.each([
  ['mcp__github', 'mcp__github__push', {}, true],
  ['mcp__github', 'mcp__github2__push', {}, false],
  ['mcp__github__*', 'mcp__github__push', {}, true],
  ['Agent(model:opus)', 'Agent', { model: 'opus' }, true],
  ['Agent(model : op*)', 'Agent', { model: 'opus' }, true],
  ['Agent(model:opus)', 'Agent', { model: 'haiku', prompt: 'opus' }, false],
  ['Agent(model:*)', 'Agent', { prompt: 'x' }, false],
  ['Agent(Explore)', 'Task', { subagent_type: 'Explore' }, true],
  ['Bash(run_in_background:true)', 'Bash', { command: 'ls', run_in_background: true }, true],
  ['Bash(rm *)', 'Bash', { command: ['rm', "it's"] }, true],
  ['Bash(cat cle\u0301 *)', 'Bash', { command: 'cat clé' }, true],
  ['Monitor(tail *)', 'Monitor', { command: 'cd a; tail -f x' }, true],
  ['PowerShell(Remove-Item *)', 'PowerShell', { command: 'Get-Date; remove-item x' }, true],
  ['PowerShell(Remove-Item *)', 'PowerShell', { command: 'del x' }, 'maybe'],
  ['PowerShell(Remove-Item *)', 'PowerShell', { command: 'Get-ChildItem x' }, false],
  ['Skill(deploy *)', 'Skill', { skill: 'ops:deploy', args: 'prod' }, true],
  ['Skill(skill:deploy)', 'Skill', { skill: 'review' }, false],
  ['Edit', 'Write', {}, true],
  ['Edit(src/**)', 'NotebookEdit', { notebook_path: 'src/a.ipynb' }, true],
  ['Edit(src/**)', 'Write', { file_path: 'a', content: 'src/a' }, false],
  ['Edit(src/**)', 'Read', { file_path: 'src/a' }, false],
  ['Edit(//etc/**)', 'Bash', { command: 'echo a > /etc/hosts' }, 'maybe'],
  ['Edit(//etc/**)', 'Bash', { command: 'cat /etc/hosts' }, false],
  ['Read(~/.ssh/**)', 'Grep', { pattern: 'KEY', path: '~/.ssh' }, true],
  ['Read(~/.ssh/**)', 'Bash', { command: 'cat "$HOME/.ssh/id"' }, 'maybe'],
  ['Read(.env)', 'Write', { file_path: '.env' }, 'maybe'],
  ['fs.write(src/**/*.ts)', 'fs.write', { target: 'src/a.ts' }, true],
  ['WebFetch(domain:Example.com)', 'WebFetch', { url: 'https://a@EXAMPLE.com.:8/' }, true],
  ['WebFetch(domain:example.com)', 'WebFetch', { url: 'example.com/a' }, 'maybe'],
  ['WebFetch(domain:example.com)', 'WebFetch', { url: 'https://api.example.com' }, false],
  ['WebFetch(domain:*.example.com)', 'WebFetch', { url: 'https://a.b.example.com' }, true],
  ['WebFetch(domain:*.example.com)', 'WebFetch', { url: 'https://example.com' }, false],
  ['WebFetch(domain:example.*)', 'WebFetch', { url: 'https://example.other.test' }, false],
  ['WebFetch(domain:*)', 'WebFetch', { url: 'https://a.example.com' }, true],
  ['WebFetch(domain:bücher.example)', 'WebFetch', { url: 'https://xn--bcher-kva.example' }, true],
])('the rule %s on %s with %j is %s', (text, tool, input, expected) => {
  expect(rule(text, tool, input)).toBe(expected);
});

test.each([
  'Bash(command:rm *)',
  'Bash(git:* push)',
  'Bash (rm *)',
  'Bash(rm *) && Edit(*.ts)',
  'Bash(rm *)Edit(*.ts)',
  'Bash(rm *)x',
  '!Bash',
  'Stop Task',
  'tool == "Bash"',
  'Read(file_path:.env)',
  'Read(!.env)',
  'Read($HOME/.ssh/**)',
  'Read(~alice/**)',
  'Read([a)',
  'Edit(*.{ts,js})',
  'Agent(model:opus, isolation:worktree)',
  'WebFetch(example.com)',
  'WebFetch(domain:https://example.com)',
  'WebFetch(domain:example.com/a)',
])('the rule %s is refused', (text) => {
  expect(ruleSchema.safeParse(text).error?.issues[0]?.message).toContain('is not a permission rule');
});

test("in Claude Code's reading, a matcher that is no list of names is one regular expression", () => {
  const matching = (text: string) =>
    ['Edit', 'NotebookEdit'].filter((name) => compileClaudeCodeMatcher(text)(name));
  expect(['Edit|Write', 'Edit|mcp__.*', '*'].map((text) => matching(text).length)).toEqual([1, 2, 2]);
});
