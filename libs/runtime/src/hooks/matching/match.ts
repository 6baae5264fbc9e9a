/** With `maybe` the hook runs, because it may be a guard, but its approval does not count. */
export type Match = boolean | 'maybe';

/** Where a tool call is made, as far as the host says. */
export interface CallSite {
  cwd?: string;
  projectDir?: string;
  /** The folder of the hooks file, at which a `/path` pattern may start. */
  settingsDir?: string;
}

/** Whether a hook applies to a name, usually a tool's, and to that tool's input. */
export type Matcher = (name: string, input?: unknown, site?: CallSite) => Match;

/** Claude Code reads a handler's `if` as a permission rule, which differs from a matcher in a few cases. */
export type Syntax = 'matcher' | 'rule';

export function bestMatch<Item>(items: readonly Item[], match: (item: Item) => Match): Match {
  let best: Match = false;
  for (const item of items) {
    best = match(item) || best;
    if (best === true) break;
  }
  return best;
}

export function allMatch(...matches: Match[]): Match {
  return !matches.includes(false) && (matches.includes('maybe') ? 'maybe' : true);
}

export function inDoubt(match: Match): Match {
  return match && 'maybe';
}

/** `*` is any text, and an accent may be composed or not. Matching never backtracks. */
export function compileGlob(glob: string): (text: string) => boolean {
  const [first = '', ...middle] = glob.normalize().split('*');
  const last = middle.pop();
  if (last === undefined) return (text) => text.normalize() === first;
  return (given) => {
    const text = given.normalize();
    if (!text.startsWith(first) || !text.endsWith(last)) return false;
    let position = first.length;
    for (const piece of middle) {
      position = text.indexOf(piece, position);
      if (position < 0) return false;
      position += piece.length;
    }
    return position <= text.length - last.length;
  };
}
