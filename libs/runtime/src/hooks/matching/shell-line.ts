import { posix } from 'node:path';
import {
  type Command,
  type CommandArgument,
  type SyntaxNode,
  type WordPart,
  forEachChild,
  parse,
} from 'unbash';

/** One way to write a command that a line runs. */
export interface Spelling {
  text: string;
  /** False for a guess, such as what `sudo` or `sh -c` goes on to run. */
  isCertain: boolean;
  /** Set when the shell decides the rest at run time: the text before the first expansion. */
  knownStart?: string;
}

export interface ShellLine {
  spellings: Spelling[];
  /** The files that it redirects to or from, or gives to a program such as `cat`. */
  files: { path: string; isWritten: boolean }[];
  /** Whether it holds `$VAR`, `$()` or backticks. */
  hasSubstitution: boolean;
  /** Whether it could run anything, as when it does not parse or pipes into a shell. */
  isOpaque: boolean;
}

interface Word {
  value: string;
  isKnown: boolean;
}

/** The parser's time grows faster than the line for some forms, such as many here-documents. */
const LONGEST_LINE = 32_000;
const DEEPEST_NESTING = 16;
const MOST_FOLDERS = 32;
/** Nested commands repeat their text, so the total is bounded to keep the work linear. */
const TEXT_PER_CHARACTER = 32;

const namesIn = (text: string): Set<string> => new Set(text.split(/\s+/));
/** The wrappers that Claude Code strips before it matches a rule. */
const PLAIN_WRAPPERS = namesIn('timeout time nice nohup stdbuf command builtin noglob xargs');
const OTHER_WRAPPERS =
  namesIn(`env sudo doas exec setsid ionice flock watch chroot chrt taskset strace busybox
  nocorrect caffeinate unbuffer parallel npx bunx ssh su trap script`);
/** These take one operand, such as a duration, before the command. */
const WITH_OPERAND = namesIn('timeout flock chroot chrt taskset ssh su script');
const SHELLS = namesIn('sh bash zsh dash ksh ash fish source .');
const STANDARD_INPUT = /^\/(dev\/(stdin|fd\/)|proc\/self\/fd\/)/;
const FIND_ACTIONS = namesIn('-exec -execdir -ok -okdir');
const FILE_READERS = namesIn('cat head tail sed grep less more');
const FILE_WRITERS = namesIn('tee sed');
const SUBSTITUTIONS = namesIn('SimpleExpansion ParameterExpansion CommandExpansion ArithmeticExpansion');
const LITERALS = namesIn('Literal SingleQuoted AnsiCQuoted');
const UNKNOWN_WORD: Word = { value: '', isKnown: false };

let last: { line: string; read: ShellLine } | undefined;

/** Finds every command that a Bash line may run. The last answer is kept, since each hook asks about the same line. */
export function readShellLine(line: string): ShellLine {
  if (last?.line !== line) last = { line, read: new LineReader(line).result };
  return last.read;
}

class LineReader {
  readonly result: ShellLine = { spellings: [], files: [], hasSubstitution: false, isOpaque: false };
  /** Where a `cd` may have led, latest last. It may also have failed, or have been in a subshell. */
  readonly #folders: string[] = [];
  #textLeft: number;

  constructor(line: string) {
    this.#textLeft = (line.length + 1000) * TEXT_PER_CHARACTER;
    try {
      if (line.length > LONGEST_LINE) throw new RangeError('the line is too long');
      this.#readLine(line, true, 0);
    } catch {
      // Bad syntax, our own limits and the stack's all leave the line unread.
      this.result.isOpaque = true;
    }
  }

  #readLine(line: string, isCertain: boolean, depth: number): void {
    const visit = (node: SyntaxNode, outerSource: string): void => {
      const source = (node.type === 'Script' && node.source) || outerSource;
      if (node.type === 'Script' && node.errors?.length) throw new SyntaxError('the line does not parse');
      if (SUBSTITUTIONS.has(node.type)) this.result.hasSubstitution = true;
      // As written too, for a pattern that holds quotes, a redirection or a pipe.
      if (['Script', 'AndOr', 'Pipeline', 'Command'].includes(node.type))
        this.#add({ text: source.slice(node.pos, node.end), isCertain });
      if (node.type === 'Redirect' && node.target)
        this.#addFile(node.target.value, node.operator.includes('>'));
      if (node.type === 'Command') this.#readSimpleCommand(node, source, isCertain, depth);
      forEachChild(node, (child) => visit(child, source));
    };
    visit(parse(line), line);
  }

  #readSimpleCommand({ name, args, end }: Command, source: string, isCertain: boolean, depth: number): void {
    if (!name) return;
    this.#add({ text: source.slice(name.pos, end), isCertain });
    this.#readCommand([name, ...args].map(wordOf), isCertain, depth);
  }

  #readCommand(words: Word[], isCertain: boolean, depth: number): void {
    if (depth > DEEPEST_NESTING) throw new RangeError('the line is nested too deeply');
    const [first, ...args] = words;
    if (!first) return;
    const program = posix.basename(first.value);
    // Whatever folder `$HOME/bin/tool` is in, the program is `tool`.
    const isKnown = first.isKnown || /\/[\w.-]+$/.test(first.value);
    this.#addWords([{ value: first.value, isKnown }, ...args], isCertain);
    if (program !== first.value) this.#addWords([{ value: program, isKnown }, ...args], false);
    this.#noteFiles(program, args);

    if (PLAIN_WRAPPERS.has(program) || OTHER_WRAPPERS.has(program))
      this.#readWrapped(program, args, isCertain && PLAIN_WRAPPERS.has(first.value), depth + 1);
    else if (SHELLS.has(program)) this.#readShellCall(args, depth + 1);
    else if (program === 'eval') this.#readAsLine(args, depth + 1);
    else if (program === 'alias')
      for (const word of args)
        this.#readAsLine([{ ...word, value: word.value.replace(/^[^=]*=?/, '') }], depth + 1);
    else if (program === 'cd' || program === 'pushd') this.#noteFolder(args);
    else if (program === 'find') this.#readFindActions(args, depth + 1);
    else if (program === 'git')
      for (const start of operandStarts(args, 0))
        if (start > 0) this.#addWords([{ value: program, isKnown }, ...args.slice(start)], false);
  }

  #readWrapped(wrapper: string, args: Word[], isCertain: boolean, depth: number): void {
    if (wrapper === 'command' && /^-[vV]$/.test(args[0]?.value ?? '')) return;
    const starts = operandStarts(args, WITH_OPERAND.has(wrapper) ? 1 : 0);
    for (const start of starts) {
      const words = args.slice(start);
      // As in `watch 'make test'`, where one word holds the whole line.
      if (/[\s;|&]/.test(words[0]?.value ?? '')) this.#readAsLine(words, depth);
      if (wrapper === 'xargs') words.push(UNKNOWN_WORD);
      this.#readCommand(words, isCertain && starts.length === 1, depth);
    }
  }

  #readShellCall(args: Word[], depth: number): void {
    const has = (option: RegExp): boolean => args.some(({ value }) => option.test(value));
    const operands = operandStarts(args, 0).flatMap((start) => args[start] ?? []);
    if (has(/^-(?=[a-z]*c)[a-z]+$/i)) for (const word of operands) this.#readAsLine([word], depth);
    // With no script, a shell runs what it is sent.
    else if (has(/^-s?$/) || !(has(/^--(version|help)$/) || operands.some(isScript)))
      this.result.isOpaque = true;
  }

  #readFindActions(args: Word[], depth: number): void {
    let action: Word[] | undefined;
    for (const word of [...args, { value: ';', isKnown: true }]) {
      if (action && (word.value === ';' || word.value === '+')) {
        this.#readCommand(action, false, depth);
        action = undefined;
      } else if (action) action.push(word);
      else if (FIND_ACTIONS.has(word.value)) action = [];
    }
  }

  /** An expansion's value is parsed again here, so it could hold any command. */
  #readAsLine(words: Word[], depth: number): void {
    if (words.some(({ isKnown }) => !isKnown)) this.result.isOpaque = true;
    else this.#readLine(textOf(words), false, depth);
  }

  #noteFiles(program: string, args: Word[]): void {
    const isWritten = FILE_WRITERS.has(program);
    if (!isWritten && !FILE_READERS.has(program)) return;
    for (const { value: path } of args) if (!path.startsWith('-')) this.#addFile(path, isWritten);
  }

  #addFile(path: string, isWritten: boolean): void {
    for (const each of new Set([path, ...this.#folders.map((folder) => pathFrom(folder, path))]))
      this.result.files.push({ path: each, isWritten });
  }

  #noteFolder(args: Word[]): void {
    const folder = args.find(({ value }) => !value.startsWith('-'))?.value ?? '~';
    this.#folders.push(folder, pathFrom(this.#folders.at(-1) ?? '.', folder));
    if (this.#folders.length > MOST_FOLDERS) throw new RangeError('the line changes folder too often');
  }

  #addWords(words: Word[], isCertain: boolean): void {
    const unknown = words.findIndex(({ isKnown }) => !isKnown);
    const known = words.slice(0, unknown).map(({ value }) => `${value.normalize()} `);
    this.#add({ text: textOf(words), isCertain, knownStart: unknown < 0 ? undefined : known.join('') });
  }

  #add(spelling: Spelling): void {
    this.#textLeft -= spelling.text.length + 1;
    if (this.#textLeft < 0) throw new RangeError('the line has too many readings');
    this.result.spellings.push({ ...spelling, text: spelling.text.trim().replace(/\s+/g, ' ') });
  }
}

/** Where a wrapped command may start. A word after an option is either its value or the command, so both count. */
function operandStarts(args: Word[], operandsBefore: number): number[] {
  const starts: number[] = [];
  let toSkip = operandsBefore;
  for (const [index, { value }] of args.entries()) {
    if (/^(-|\w+=)/.test(value)) continue;
    const mayBeValue = /^-[^=]*[a-z]$/i.test(args[index - 1]?.value ?? '');
    if (!mayBeValue && toSkip > 0) {
      toSkip -= 1;
      // If an option took no value after all, the operand has gone by and this is the command.
      if (starts.length > 0) starts.push(index);
      continue;
    }
    starts.push(index);
    if (!mayBeValue) break;
  }
  return starts;
}

function isScript({ value, isKnown }: Word): boolean {
  return isKnown && !STANDARD_INPUT.test(value);
}

function pathFrom(folder: string, path: string): string {
  return /^[/~$]/.test(path) ? path : `${folder}/${path}`;
}

function wordOf(word: CommandArgument): Word {
  if (word.type === 'Assignment') return { value: word.text, isKnown: true };
  const parts = (word.parts ?? []).flatMap<WordPart>((part) =>
    part.type === 'DoubleQuoted' ? part.parts : [part],
  );
  return { value: word.value, isKnown: parts.every(({ type }) => LITERALS.has(type)) };
}

function textOf(words: Word[]): string {
  return words.map(({ value }) => value).join(' ');
}
