import { readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import ignore from 'ignore';
import { type CallSite, type Match, type Syntax, bestMatch, inDoubt } from './match.ts';

/** Past these a path is not examined, because gitignore matching slows sharply with depth. */
const LONGEST_PATH = 4096;
const DEEPEST_PATH = 64;
const MOST_LINKS = 40;

const WILDCARD = /[*?[\\]/;
const HOME = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/;

const FAULTS: [RegExp, string][] = [
  [/^!/, 'a negated path matches nothing by itself'],
  [/^~[^/]|^\$\{?[A-Z_]+\}?\//, 'a path starts with //, ~/, / or ./, and holds no variable'],
  [/\{[^{}]*,[^{}]*\}/, 'braces are not expanded in a path; give each path by itself'],
  [/(?<!\\)\[[^\]]*$|\\$|^[a-z]:\\/i, 'its path is not a gitignore pattern'],
];

export function pathPatternFault(pattern: string): string | undefined {
  return FAULTS.find(([form]) => form.test(pattern))?.[1];
}

/** A gitignore pattern under Claude Code's anchors: `//` the root, `~/` home, `/` the project, else the `cwd`. */
export function compilePathPattern(pattern: string, syntax: Syntax): (path: string, site: CallSite) => Match {
  const [anchor = ''] = /^(\/\/|~\/|~$|\/|\.\/)/.exec(pattern) ?? [];
  const body = pattern.slice(anchor.length);
  const isRelative = anchor === '' || anchor === './';
  const isBareName = isRelative && !body.slice(0, -1).includes('/');
  const fitsUnder = compileAnchored(isBareName ? `**/${body}` : body);
  const fitsAtAnyDepth = compileAnchored(`**/${body}`);

  return (path, site) => {
    const cwd = resolve(site.cwd ?? '');
    if (path.length > LONGEST_PATH) return 'maybe';
    const asked = resolve(cwd, path.replace(HOME, homedir));
    const files = [...new Set([asked, followLinks(asked)])];
    if (files.some((file) => file.split('/').length > DEEPEST_PATH)) return 'maybe';

    const folders = anchorFolders(anchor, cwd, site);
    const fitting = files.filter((file) => folders.some((folder) => fitsUnder(folder, file)));
    if (fitting.length > 0) return fitting.length === files.length || 'maybe';
    // Whoever wrote `/etc/**` very likely meant the root.
    if (anchor === '/') return inDoubt(files.some((file) => fitsUnder('/', file)));
    if (!isRelative || (syntax === 'rule' && site.cwd !== undefined)) return false;
    return bestMatch(files, (file) => {
      const top = pathBelow(cwd, file) === undefined ? '/' : cwd;
      return inDoubt(fitsAtAnyDepth(top, file));
    });
  };
}

function anchorFolders(
  anchor: string,
  cwd: string,
  { projectDir = cwd, settingsDir = cwd }: CallSite,
): string[] {
  if (anchor === '//') return ['/'];
  if (anchor.startsWith('~')) return [homedir()];
  return [...new Set(anchor === '/' ? [projectDir, settingsDir, cwd] : [cwd, projectDir])];
}

/** The part before the first wildcard is a real place, which may itself be reached through a link. */
function compileAnchored(pattern: string): (folder: string, file: string) => boolean {
  const segments = pattern.split('/');
  const firstWild = segments.findIndex((segment) => WILDCARD.test(segment));
  const rest = firstWild < 0 ? '' : segments.splice(firstWild).join('/');
  return (folder, file) => {
    const start = join(folder, ...segments);
    return [start, followLinks(start)].some((base) => {
      const below = pathBelow(base, file);
      if (below === undefined) return false;
      if (rest === '' || below === '') return rest === '' || rest === '**';
      // A new one each time, because it remembers every path that it is asked about.
      return ignore({ allowRelativePaths: true }).add(`/${rest.normalize()}`).ignores(below);
    });
  };
}

/** Letter case and the form of accents are ignored, as they are by the usual file system of macOS. */
function pathBelow(folder: string, file: string): string | undefined {
  const below = relative(folder.normalize().toLowerCase(), file.normalize().toLowerCase());
  return below === '..' || below.startsWith('../') ? undefined : below;
}

/** Also for a file that is yet to be written, in a linked folder or at the end of a link. */
function followLinks(path: string, linksLeft = MOST_LINKS): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path || path.split('/').length > DEEPEST_PATH) return path;
  }
  const file = join(followLinks(dirname(path), 0), basename(path));
  try {
    return linksLeft > 0 ? followLinks(resolve(dirname(file), readlinkSync(file)), linksLeft - 1) : file;
  } catch {
    return file;
  }
}
