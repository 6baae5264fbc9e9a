import { join } from 'node:path';
import { domainToASCII } from 'node:url';
import { type JsonObject, isJsonObject } from '@tickwright/core';
import { compileBashPattern, compilePowerShellPattern, compileWords } from './command-pattern.ts';
import {
  type CallSite,
  type Match,
  type Matcher,
  type Syntax,
  bestMatch,
  compileGlob,
  inDoubt,
} from './match.ts';
import { compilePathPattern, pathPatternFault } from './path-pattern.ts';
import { readShellLine } from './shell-line.ts';

type InputTest = (input: JsonObject, site: CallSite, tool: string) => Match;

const SHELL_TOOLS = ['Bash', 'Monitor'];
const EDIT_TOOLS = ['Edit', 'Write', 'MultiEdit', 'NotebookEdit'];
const SEARCH_TOOLS = ['Grep', 'Glob'];
const FILE_TOOLS = ['Read', ...SEARCH_TOOLS, ...EDIT_TOOLS];
const PATH_FIELDS = ['file_path', 'notebook_path', 'path'];
const PARAMETER = /^([\w-]+) ?: ?(.*)$/s;
/** Past this many, the files of one call are not each looked up on disk. */
const MOST_PATHS = 200;

/** The tools that a permission rule covers in Claude Code, where they are more than the one that it names. */
const COVERED_TOOLS = new Map([
  ['Edit', EDIT_TOOLS],
  ['Read', ['Read', ...SEARCH_TOOLS]],
  ['Agent', ['Agent', 'Task']],
  ['Task', ['Agent', 'Task']],
]);

export function ruleCovers(ruleTool: string, tool: string): boolean {
  return COVERED_TOOLS.get(ruleTool)?.includes(tool) ?? false;
}

/** `Tool(specifier)`. Throws for a specifier that could never fit a call of that tool. */
export function compileCall(
  ruleTool: string,
  matchesName: Matcher,
  specifier: string,
  syntax: Syntax,
): Matcher {
  const isNamed = (tool: string): Match => ruleCovers(ruleTool, tool) || matchesName(tool);
  if (specifier === '' || specifier === '*') return isNamed;
  // A bar between blanks is a shell's pipe.
  const patterns = specifier.split(/(?<![ |])\|(?![ |])/).map((pattern) => pattern.trim());
  const tests = patterns.filter(Boolean).flatMap((pattern) => compileSpecifier(ruleTool, pattern, syntax));
  return (tool, input, site = {}) => {
    const fields = isJsonObject(input) ? input : { command: input };
    const fits = (): Match => bestMatch(tests, (test) => test(fields, site, tool));
    const named = isNamed(tool);
    if (named) return named === true ? fits() : inDoubt(fits());
    return syntax === 'rule' && reachesSameFiles(ruleTool, tool) && inDoubt(fits());
  };
}

/** A rule about a file also holds for a shell line that names it, and a `Read` rule for an edit of it. */
function reachesSameFiles(ruleTool: string, tool: string): boolean {
  if (SHELL_TOOLS.includes(tool)) return ruleTool === 'Read' || ruleTool === 'Edit';
  return ruleTool === 'Read' && (tool === 'Edit' || tool === 'Write');
}

function compileSpecifier(tool: string, pattern: string, syntax: Syntax): InputTest[] {
  const fault = specifierFault(tool, pattern);
  if (fault) throw new SyntaxError(fault);
  const [, field, value = ''] = PARAMETER.exec(pattern) ?? [];
  const tests = field ? [compileParameter(field, value)] : [];
  if (field === 'domain') return [...tests, compileDomain(value)];
  if (FILE_TOOLS.includes(tool)) return [...tests, compileFileTest(tool, pattern, syntax)];
  if (tool === 'Skill') return [...tests, compileSkillTest(pattern)];
  const fitsLine =
    tool === 'PowerShell' ? compilePowerShellPattern(pattern) : compileBashPattern(pattern, syntax);
  const fitsText = compileTextTest(pattern, syntax);
  const fitsMainInput: InputTest = (input, site, name) => {
    const line = lineOf(input);
    return line === undefined ? fitsText(input, site, name) : fitsLine(line);
  };
  return [...tests, fitsMainInput];
}

function specifierFault(tool: string, pattern: string): string | undefined {
  const [, field = '', value = ''] = PARAMETER.exec(pattern) ?? [];
  if ([...SHELL_TOOLS, 'PowerShell'].includes(tool)) {
    if (field === 'command' && value !== '*') return `write ${tool}(${value}), without "command:"`;
    return /^[\w-]+:\* /.test(pattern) ? '":*" may only end a pattern; write " *" elsewhere' : undefined;
  }
  if (field && /, ?\w+ ?:/.test(value)) return 'a rule names one parameter';
  if (FILE_TOOLS.includes(tool))
    return PATH_FIELDS.includes(field)
      ? `write ${tool}(${value}), without "${field}:"`
      : pathPatternFault(pattern);
  if (tool === 'WebFetch' && (field === 'url' || (!field && !pattern.includes('*'))))
    return 'write WebFetch(domain:example.com)';
  return undefined;
}

function compileParameter(field: string, value: string): InputTest {
  const fits = compileGlob(value);
  return ({ [field]: given }) =>
    (typeof given === 'string' || typeof given === 'number' || typeof given === 'boolean') &&
    fits(String(given));
}

/** A leading `*.` stands for any subdomains, and any other `*` stays within one label. */
function compileDomain(domain: string): InputTest {
  const labelsOf = (host: string): string[] => host.replace(/\.$/, '').split('.');
  const ascii = domainToASCII(domain);
  if (!ascii || /[/?#]/.test(domain))
    throw new SyntaxError('a domain is a host name, with no scheme, port or path');
  const labels = labelsOf(ascii);
  const globs = labels.map(compileGlob);
  const fits = (url: string): boolean => {
    const host = labelsOf(new URL(url).hostname.toLowerCase());
    const compared = labels[0] === '*' ? host.slice(-labels.length) : host;
    return compared.length === globs.length && globs.every((glob, index) => glob(compared[index] ?? ''));
  };
  return (input) => {
    if (textsOf(input).some((text) => URL.canParse(text) && new URL(text).hostname !== '' && fits(text)))
      return true;
    // A tool may well supply a missing scheme.
    const completed = `https://${typeof input.url === 'string' ? input.url : ''}`;
    return inDoubt(!completed.includes('://', 8) && URL.canParse(completed) && fits(completed));
  };
}

function compileFileTest(ruleTool: string, pattern: string, syntax: Syntax): InputTest {
  const fits = compilePathPattern(pattern, syntax);
  const fitsAsText = syntax === 'matcher' ? compileText(pattern) : () => false;
  return (input, site, tool) => {
    if (SHELL_TOOLS.includes(tool) && readShellLine(lineOf(input) ?? '').isOpaque) return 'maybe';
    const paths = pathsOf(input, tool, ruleTool);
    if (paths.length > MOST_PATHS) return 'maybe';
    return bestMatch(paths, (path) => fits(path, site) || inDoubt(fitsAsText(path)));
  };
}

function pathsOf(input: JsonObject, tool: string, ruleTool: string): string[] {
  if (SHELL_TOOLS.includes(tool)) {
    const { files } = readShellLine(lineOf(input) ?? '');
    return files.filter(({ isWritten }) => isWritten || ruleTool === 'Read').map(({ path }) => path);
  }
  const paths = textsOf(PATH_FIELDS.map((field) => input[field]));
  if (!SEARCH_TOOLS.includes(tool)) return paths.length > 0 ? paths : textsOf(input).filter(mayBePath);
  const [folder = '.'] = paths;
  const globs = textsOf([tool === 'Glob' ? input.pattern : input.glob]);
  return [folder, ...globs.map((glob) => (/^[/~]/.test(glob) ? glob : join(folder, glob)))];
}

/** A skill answers to its name with or without its plugin's prefix. */
function compileSkillTest(pattern: string): InputTest {
  const fits = compileWords(pattern.replace(/^(skill ?: ?)?\/?/, ''));
  return (input) => {
    const [skill = ''] = textsOf([input.skill, ...Object.values(input)]);
    const names = [skill.replace(/^\//, ''), skill.slice(skill.lastIndexOf(':') + 1)];
    return names.some((name) => fits(name) || fits(textsOf([name, input.args]).join(' ')));
  };
}

/** For a tool whose input we do not know, any text field may be the one that is meant. */
function compileTextTest(pattern: string, syntax: Syntax): InputTest {
  const fits = compileText(pattern);
  const fitsPath = /^(~|\/)\/|\*\*/.test(pattern) ? compilePathPattern(pattern, syntax) : undefined;
  return (input, site) => {
    const texts = textsOf(input);
    if (texts.some(fits)) return true;
    if (!fitsPath) return false;
    return texts.length > MOST_PATHS
      ? 'maybe'
      : bestMatch(texts.filter(mayBePath), (text) => fitsPath(text, site));
  };
}

function compileText(pattern: string): (text: string) => boolean {
  const tail = pattern.replace(/:\*$/, ' *').replace(/^(\.|\*\*)\//, '');
  const globs = [pattern, tail, `*/${tail}`].map(compileGlob);
  return (text) => globs.some((fits) => fits(text));
}

/** A command given as a list of words is quoted into the line that would run it. */
function lineOf({ command }: JsonObject): string | undefined {
  if (!Array.isArray(command)) return typeof command === 'string' ? command : undefined;
  return command.map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(' ');
}

function textsOf(values: JsonObject | unknown[]): string[] {
  return Object.values(values).filter((value) => typeof value === 'string');
}

function mayBePath(text: string): boolean {
  return /^[^\n]{1,4096}$/.test(text);
}
