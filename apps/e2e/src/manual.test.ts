import { readFileSync } from 'node:fs';
import { routineSchema, scheduleSchema, stepSchema } from '@tickwright/core';
import { expect, test } from 'vitest';
import { blocksOf, brokenLinksIn, linksOf, pagesIn, pathOf } from './support/manual.ts';

const PAGES = pagesIn(pathOf(''));
const TOPICS = PAGES.filter((page) => page.startsWith('docs/'));

/** Replies, hooks files and a model's calls have none of these shapes. */
function schemaFor(value) {
  const isStep = (each) => ['tool', 'waitFor', 'approval'].some((kind) => kind in each);
  if (Array.isArray(value)) return value.some(isStep) ? routineSchema : undefined;
  if (isStep(value)) return stepSchema;
  return 'cron' in value && !('fires' in value) ? scheduleSchema : undefined;
}

test('every relative link leads to a file that the package has too, and to a heading if it names one', () => {
  const { files } = JSON.parse(readFileSync(pathOf('package.json'), 'utf8'));
  const shipped = [...files, 'README.md', 'LICENSE', 'package.json'];
  const isShipped = (path) => shipped.some((each) => `${path}/`.startsWith(`${each}/`));
  expect(brokenLinksIn(pathOf(''), isShipped)).toEqual([]);
});

test('the README links to every page', () => {
  const links = linksOf(pathOf('README.md'));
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
