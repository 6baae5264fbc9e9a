import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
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

/** The manual's pages in a clone or an installed package, as paths from its root. */
export function pagesIn(root: string) {
  const topics = readdirSync(join(root, 'docs')).map((name) => `docs/${name}`);
  const examples = readdirSync(join(root, 'examples')).map((name) => `examples/${name}/README.md`);
  const found = [...topics, ...examples].filter(
    (page) => page.endsWith('.md') && existsSync(join(root, page)),
  );
  return ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...found];
}

const proseOf = (file: string) => readFileSync(file, 'utf8').replace(/^```.*?^```$/gms, '');

/** Only the relative ones. */
export const linksOf = (file: string) =>
  [...proseOf(file).matchAll(/\]\(([^)\s]+)\)/g)]
    .map(([, link]) => link!)
    .filter((link) => !URL.canParse(link));

/** As GitHub makes them. */
const anchorsOf = (file: string) =>
  [...proseOf(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

export function brokenLinksIn(root: string, mayLeadTo: (path: string) => boolean = () => true) {
  const works = (page: string, link: string) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    const file = join(root, target);
    return mayLeadTo(target) && existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
  };
  return pagesIn(root).flatMap((page) =>
    linksOf(join(root, page)).flatMap((link) => (works(page, link) ? [] : `${page}: ${link}`)),
  );
}
