import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** From the repository's root. */
export const pathOf = (path: string) => fileURLToPath(new URL(`../../../../${path}`, import.meta.url));

export function blocksOf(page: string, language: string) {
  const blocks = readFileSync(pathOf(page), 'utf8').matchAll(
    new RegExp('```' + language + '\n([^]*?)```', 'g'),
  );
  return [...blocks].map(([, code]) => code!);
}

/** A page's first code block in this language that holds the text. */
export function blockOf(page: string, language: string, text = '') {
  const found = blocksOf(page, language).find((code) => code.includes(text));
  if (!found) throw new Error(`${page} has no ${language} block with "${text}"`);
  return found;
}
