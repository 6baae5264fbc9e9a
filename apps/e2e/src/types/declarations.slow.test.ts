import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { tempFolder } from '../support/index.ts';
import { pathOf } from '../support/manual.ts';

const PAGES = [
  'README.md',
  ...readdirSync(pathOf('docs'), { recursive: true }).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));
const CHECKED_LANGUAGES = ['ts', 'js'];
const OTHER_LANGUAGES = ['', 'html', 'json', 'mermaid', 'sh', 'text', 'yaml'];
/** The errors for an implicit `any` and for a caught `unknown`. JavaScript has no annotations to answer them with. */
const UNANNOTATED = [7005, 7006, 7031, 7034, 7053, 18046];

let project;

// The shared dist/ has no declarations, and other tests are running from it, so these go into a project of their own.
beforeAll(async () => {
  const folder = await tempFolder();
  symlinkSync(pathOf('node_modules'), join(folder, 'node_modules'));
  project = join(folder, 'project');
  const installed = join(project, 'node_modules/tickwright');
  cpSync(pathOf('package.json'), join(installed, 'package.json'));
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  await promisify(execFile)(process.execPath, ['infra/build.js', '--types', join(installed, 'dist')], {
    cwd: pathOf(''),
  });
}, 180_000);

/** Compiles files of the project as a strict user would, and gives each error with its file and line. */
function errorsIn(files, more = {}) {
  const { options } = ts.convertCompilerOptionsFromJson(
    {
      target: 'ES2023',
      module: 'NodeNext',
      types: ['node'],
      strict: true,
      allowImportingTsExtensions: true,
      checkJs: true,
      noEmit: true,
      skipLibCheck: true,
      ...more,
    },
    project,
  );
  const paths = files.map((file) => join(project, file));
  return ts
    .getPreEmitDiagnostics(ts.createProgram(paths, options))
    .filter(({ file, code }) => !(file?.fileName.endsWith('.js') && UNANNOTATED.includes(code)))
    .map(({ file, start, messageText }) => {
      const place =
        file && `${relative(project, file.fileName)}:${file.getLineAndCharacterOfPosition(start).line + 1}`;
      return `${place}: ${ts.flattenDiagnosticMessageText(messageText, '\n').slice(0, 400)}`;
    });
}

/** Every fenced block, however it is indented, quoted or labelled. */
function fencedBlocks(page) {
  const text = readFileSync(pathOf(page), 'utf8');
  return [...text.matchAll(/^([ \t>]*)(`{3,}|~{3,})(.*)\r?\n([^]*?)^\1\2/gm)].map((match) => {
    const [, margin, , label, body] = match;
    const line = text.slice(0, match.index).split('\n').length;
    return { page, line, label: label.trim(), code: body.replace(new RegExp(`^${margin}`, 'gm'), '') };
  });
}

/** A snippet keeps its line numbers, so that an error names its place in the page. */
function writeSnippet({ page, line, label, code }) {
  const name = /^\/\/ ([\w./-]+\.[jt]s)\n/.exec(code)?.[1] ?? `line-${line}.${label}`;
  // A file of an example is compiled among a copy of that example's others.
  if (name.startsWith('examples/'))
    cpSync(pathOf(dirname(name)), join(project, page, dirname(name)), { recursive: true, force: false });
  const file = join(page, name.startsWith('examples/') ? `${name}.shown.${label}` : name);
  mkdirSync(dirname(join(project, file)), { recursive: true });
  writeFileSync(join(project, file), '\n'.repeat(line) + code, { flag: 'wx' });
  return file;
}

test('the types refuse each slip in programs/, and take the rest', { timeout: 180_000 }, () => {
  cpSync(new URL('programs', import.meta.url), join(project, 'programs'), { recursive: true });
  const files = readdirSync(join(project, 'programs')).map((name) => `programs/${name}`);
  expect(errorsIn(files, { noUncheckedIndexedAccess: true, declaration: true })).toEqual([]);
});

test('no block of the manual escapes the compiler', () => {
  const escapes = PAGES.flatMap(fencedBlocks).filter(({ label, code }) =>
    CHECKED_LANGUAGES.includes(label)
      ? /@ts-(ignore|nocheck|expect-error)|\bas (any|never)\b|: any\b|declare module/.test(code)
      : !OTHER_LANGUAGES.includes(label) ||
        (label !== 'html' && /^(import .* from |(export )?const |await )/m.test(code)),
  );
  expect(escapes).toEqual([]);
});

test('every snippet of the manual compiles', { timeout: 180_000 }, () => {
  const snippets = PAGES.flatMap(fencedBlocks).filter(({ label }) => CHECKED_LANGUAGES.includes(label));
  expect(snippets.length).toBeGreaterThan(30);
  // A known slip shows that the compiler has found the package's types.
  const code = "import { createClient } from 'tickwright'; await createClient().tasks.lsit();";
  const slip = { page: 'slip.md', line: 0, label: 'ts', code };
  const errors = errorsIn([...snippets, slip].map(writeSnippet));
  expect(errors).toEqual([expect.stringMatching(/^slip\.md.*'lsit' does not exist/)]);
});
