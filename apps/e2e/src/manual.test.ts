import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { routineSchema, scheduleSchema, stepSchema } from '@tickwright/core';
import { expect, test } from 'vitest';
import { blocksOf, pathOf } from './support/manual.ts';

const TOPICS = readdirSync(pathOf('docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const EXAMPLES = readdirSync(pathOf('examples'))
  .map((name) => `examples/${name}/README.md`)
  .filter((page) => existsSync(pathOf(page)));
const PAGES = ['README.md', 'CONTRIBUTING.md', ...TOPICS, ...EXAMPLES];

const proseOf = (page) => readFileSync(pathOf(page), 'utf8').replace(/^```.*?^```$/gms, '');

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)/g)]
    .map(([, link]) => link)
    .filter((link) => !URL.canParse(link));

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(pathOf(target)) && (!anchor || anchorsOf(target).includes(anchor));
}

/** Replies, hooks files and a model's calls have none of these shapes. */
function schemaFor(value) {
  const isStep = (each) => ['tool', 'waitFor', 'approval'].some((kind) => kind in each);
  if (Array.isArray(value)) return value.some(isStep) ? routineSchema : undefined;
  if (isStep(value)) return stepSchema;
  return 'cron' in value && !('fires' in value) ? scheduleSchema : undefined;
}

test('every relative link leads to a file, and to a heading if it names one', () => {
  const broken = PAGES.flatMap((page) =>
    linksOf(page)
      .filter((link) => !leadsSomewhere(page, link))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  const links = linksOf('README.md');
  expect(TOPICS.filter((page) => !links.includes(page))).toEqual([]);
});

test('every JSON block parses, and each routine, step and schedule fits its schema', () => {
  const checked = PAGES.flatMap((page) =>
    blocksOf(page, 'json')
      .map((code) => JSON.parse(code))
      .filter(schemaFor)
      .map((value) => ({ page, issues: schemaFor(value).safeParse(value).error?.issues })),
  );
  expect(checked.filter(({ issues }) => issues)).toEqual([]);
  expect(checked.map(({ page }) => page)).toEqual(
    expect.arrayContaining(['docs/cron.md', 'docs/routines.md', 'docs/tools.md']),
  );
});
