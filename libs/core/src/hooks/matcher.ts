import { RE2JS } from 're2js';
import { z } from 'zod';
import { messageOf, quote } from '../errors.ts';
import { isJsonObject } from '../input/json.ts';

/** Whether a hook applies to a name, usually a tool's, and to that tool's input. */
export type Matcher = (name: string, input?: unknown) => boolean;

const LONGEST_MATCHER = 1000;
const REGEX_SYNTAX = /[\\^$+?()[\]{}]|\.\*/;
const CALL = /^([^\s\\^$+?()[\]{}]+)\((.*)\)$/s;
const REGEX_GROUP = /^(\?:)?([\w|()-]|\.[*+])+$/;
const SERVER_WILDCARD = /^[\w.-]*[a-z\d]\.\*$/i;

/** Takes globs (`deploy*`), calls (`Bash(git *)`) and regular expressions. Matching never backtracks. */
export function compileMatcher(text = ''): Matcher {
  if (text.trim() === '') return () => true;
  // Pasted text brings no-break spaces and worse, and a hook that never matches would go unnoticed.
  const plain = text.replace(/\s+/g, ' ');
  if (/[\p{Cc}\p{Cf}]/u.test(plain)) throw new SyntaxError('it holds an invisible character');
  const matchers = splitAlternatives(plain).map(compileAlternative);
  if (matchers.length === 0) throw new SyntaxError('it names nothing');
  return (name, input) => matchers.some((matches) => matches(name, input));
}

export const matcherSchema = z
  .string()
  .max(LONGEST_MATCHER, { error: `is longer than the limit of ${LONGEST_MATCHER} characters`, abort: true })
  .superRefine((text, context) => {
    try {
      compileMatcher(text);
    } catch (error) {
      context.addIssue(
        `${quote(text)} is not a matcher (${messageOf(error)}); write it like "deploy*|Bash(git *)", ` +
          'or as a regular expression with no lookaround or backreference',
      );
    }
  });

/** Splits at each `|` and `,` that is outside brackets. */
function splitAlternatives(text: string): string[] {
  const parts: string[] = [];
  let part = '';
  let depth = 0;
  for (const [token] of text.matchAll(/\\.|\[[^\]]*\]|./gs)) {
    if (token === '(' || token === '{') depth += 1;
    if (token === ')' || token === '}') depth -= 1;
    if (depth === 0 && (token === '|' || token === ',')) {
      parts.push(part);
      part = '';
    } else part += token;
  }
  if (depth !== 0) throw new SyntaxError('its brackets do not pair up');
  return [...parts, part].map((each) => each.trim()).filter(Boolean);
}

function compileAlternative(text: string): Matcher {
  const [, name, argument] = CALL.exec(text) ?? [];
  if (name === undefined || argument === undefined) return compileName(text);
  const matchesName = compileName(name);
  const matchesInput = compileArgument(argument);
  // `Web(Fetch|Search)` has the shape of a call and is a regular expression, so it is read both ways.
  const isAlsoRegex = REGEX_GROUP.test(argument) && !/(^|[^.])\*/.test(name);
  const asRegex = isAlsoRegex ? compileRegex(text) : () => false;
  return (tool, input) => (matchesName(tool) && matchesInput(input)) || asRegex(tool);
}

function compileName(text: string): Matcher {
  const glob = compileGlob(text);
  if (!REGEX_SYNTAX.test(text)) return glob;
  const regex = compileRegex(text);
  // Among `<server>.<tool>` names, `mail.*` means one server's tools, and not `gmail.send` too.
  return SERVER_WILDCARD.test(text) ? (name) => (name.includes('.') ? glob(name) : regex(name)) : regex;
}

function compileRegex(text: string): Matcher {
  const regex = RE2JS.compile(text);
  return (name) => regex.test(name);
}

function compileGlob(glob: string): (text: string) => boolean {
  const [first = '', ...middle] = glob.split('*');
  const last = middle.pop();
  if (last === undefined) return (text) => text === first;
  return (text) => {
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

function compileArgument(argument: string): (input: unknown) => boolean {
  if (argument === '' || argument === '*') return () => true;
  // A bar between blanks is a shell's pipe.
  const patterns = argument.split(/(?<! )\|(?! )/).map((pattern) => pattern.replace(/:\*$/, ' *'));
  const commands = patterns.flatMap((pattern) => [pattern, pattern.replace(/ \*$/, '')]).map(compileGlob);
  const paths = patterns.map((pattern) => pattern.replace(/^(\.|\*\*)\//, ''));
  const values = paths.flatMap((path) => [path, `*/${path}`]).map(compileGlob);
  return (input) => {
    const fields = isJsonObject(input) ? input : { command: input };
    const [globs, texts] =
      typeof fields.command === 'string'
        ? [commands, commandsIn(fields.command)]
        : [values, Object.values(fields).flatMap(spellingsOf)];
    return texts.some((text) => globs.some((matches) => matches(text)));
  };
}

/** The line and each command in it, so that `cd app && CI=1 git push` reaches a hook on `git *`. */
function commandsIn(line: string): string[] {
  return [line, ...line.split(/[;&|\n()`]/)].flatMap((command) => {
    const words = command.trim().split(/\s+/);
    const program = words.findIndex((word) => !/^\w+=/.test(word));
    return program > 0 ? [words.join(' '), words.slice(program).join(' ')] : [words.join(' ')];
  });
}

function spellingsOf(value: unknown): string[] {
  if (typeof value !== 'string') return [];
  return URL.canParse(value) ? [value, `domain:${new URL(value).hostname}`] : [value];
}
