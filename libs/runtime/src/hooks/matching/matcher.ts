import { messageOf, quote } from '@tickwright/core';
import { RE2JS } from 're2js';
import { z } from 'zod';
import { compileCall, ruleCovers } from './call-pattern.ts';
import { type Matcher, type Syntax, bestMatch, compileGlob } from './match.ts';

const LONGEST_MATCHER = 1000;
const REGEX_SYNTAX = /[\\^$+?()[\]{}]|\.\*/;
const CALL = /^([^\s\\^$+?()[\]{}]+)\((.*)\)$/s;
/** `!Tool`, `Tool (x)`, `Tool(x) && Tool(y)`, or more after a bracket that is clearly no group of a regular expression. */
const MISSHAPEN_CALL = /^!|^[\w.*-]+ \(|^[\w.*-]+\([^()]*\)[ &;]|^\w+\((?!\?)[^()]*[ /:][^()]*\)./;
const REGEX_GROUP = /^(\?:)?([\w|()-]|\.[*+])+$/;
const SERVER_WILDCARD = /^[\w.-]*[a-z\d]\.\*$/i;
const MCP_SERVER = /^mcp__(?!.*__)[\w-]+$/;
const LIST_OF_NAMES = /^[\w ,|-]*$/;

/** Takes globs (`deploy*`), calls (`Bash(git *)`) and regular expressions. */
export function compileMatcher(text = '', syntax: Syntax = 'matcher'): Matcher {
  if (text.trim() === '') return () => true;
  // Pasted text brings no-break spaces and worse, and a hook that never matches would go unnoticed.
  const plain = text.replace(/\s+/g, ' ');
  if (/[\p{Cc}\p{Cf}]/u.test(plain)) throw new SyntaxError('it holds an invisible character');
  const matchers = splitAlternatives(plain).map((each) => compileAlternative(each, syntax));
  if (matchers.length === 0) throw new SyntaxError('it names nothing');
  return (name, input, site) => bestMatch(matchers, (matches) => matches(name, input, site));
}

/** Adds Claude Code's reading, in which all but a list of names is one regular expression, found anywhere. */
export function compileClaudeCodeMatcher(text = ''): Matcher {
  const matches = compileMatcher(text);
  if (LIST_OF_NAMES.test(text)) return matches;
  try {
    const asRegex = compileRegex(text);
    return (name, input, site) => asRegex(name) || matches(name, input, site);
  } catch {
    // A glob such as `*` is no regular expression.
    return matches;
  }
}

function schemaOf(syntax: Syntax, noun: string, advice: string): z.ZodString {
  return z
    .string()
    .max(LONGEST_MATCHER, { error: `is longer than the limit of ${LONGEST_MATCHER} characters`, abort: true })
    .superRefine((text, context) => {
      try {
        compileMatcher(text, syntax);
      } catch (error) {
        context.addIssue(`${quote(text)} is not ${noun} (${messageOf(error)}); write it like ${advice}`);
      }
    });
}

export const matcherSchema = schemaOf(
  'matcher',
  'a matcher',
  '"deploy*|Bash(git *)", or as a regular expression with no lookaround or backreference',
);

export const ruleSchema = schemaOf('rule', 'a permission rule', '"Bash(git *)" or "Edit(src/**)"');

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

function compileAlternative(text: string, syntax: Syntax): Matcher {
  if (MISSHAPEN_CALL.test(text))
    throw new SyntaxError(
      'each alternative is Tool or Tool(pattern), with nothing around or between the two',
    );
  const [, name, specifier] = CALL.exec(text) ?? [];
  if (name === undefined || specifier === undefined) return compileBareName(text, syntax);
  const asCall = compileCall(name, compileName(name, syntax), specifier.trim(), syntax);
  // `Web(Fetch|Search)` has the shape of a call and is a regular expression, so it is read both ways.
  const isAlsoRegex = REGEX_GROUP.test(specifier) && !/(^|[^.])\*/.test(name);
  const asRegex = isAlsoRegex ? compileRegex(text) : () => false;
  return (tool, input, site) => asRegex(tool) || asCall(tool, input, site);
}

function compileBareName(text: string, syntax: Syntax): Matcher {
  if (syntax === 'matcher') return compileName(text, syntax);
  if (/[ &="']/.test(text)) throw new SyntaxError('it is neither Tool nor Tool(pattern)');
  const matches = compileName(text, syntax);
  return (name) => ruleCovers(text, name) || matches(name);
}

function compileName(text: string, syntax: Syntax): Matcher {
  const glob = compileGlob(text);
  // Claude Code takes a server's name for its tools only in a rule, but it can mean nothing else in a matcher.
  if (MCP_SERVER.test(text))
    return (name) => glob(name) || (name.startsWith(`${text}__`) && (syntax === 'rule' || 'maybe'));
  if (!REGEX_SYNTAX.test(text)) return glob;
  const regex = compileRegex(text);
  // Among `<server>.<tool>` names, `mail.*` means one server's tools, and not `gmail.send` too.
  return SERVER_WILDCARD.test(text) ? (name) => (name.includes('.') ? glob(name) : regex(name)) : regex;
}

function compileRegex(text: string): Matcher {
  const regex = RE2JS.compile(text.normalize());
  return (name) => regex.test(name.normalize());
}
