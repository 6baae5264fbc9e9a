import { type Match, type Syntax, bestMatch, compileGlob } from './match.ts';
import { readShellLine } from './shell-line.ts';

const PLAIN_POWERSHELL = /^[\w\s./\\:=*;|-]*$/;
const CMDLET = /^[a-z]+-[a-z]+$/;

/** A pattern that ends in ` *`, or `:*`, also fits the command with no arguments. */
export function compileWords(pattern: string): (text: string) => boolean {
  const spaced = pattern.replace(/:\*$/, ' *');
  const globs = [pattern, spaced, spaced.replace(/ \*$/, '')].map(compileGlob);
  return (text) => globs.some((fits) => fits(text));
}

/** Whether a Bash line runs a command that fits the pattern. */
export function compileBashPattern(pattern: string, syntax: Syntax): (line: string) => Match {
  const fits = compileWords(pattern);
  const [start = ''] = pattern.normalize().replace(/:\*$/, ' *').split('*');
  // Claude Code runs the hook at any substitution when a rule names more than the program.
  const doubtsSubstitutions = syntax === 'rule' && pattern.replace(/[: ]\*$/, '').includes(' ');
  return (line) => {
    const { spellings, hasSubstitution, isOpaque } = readShellLine(line);
    const match = bestMatch(spellings, ({ text, isCertain, knownStart }) => {
      if (fits(text)) return (isCertain && !isOpaque) || 'maybe';
      if (knownStart === undefined) return false;
      return (knownStart.startsWith(start) || start.startsWith(knownStart)) && 'maybe';
    });
    return match || ((isOpaque || (hasSubstitution && doubtsSubstitutions)) && 'maybe');
  };
}

/** PowerShell is not parsed, so a line is ruled out only when it is plain and no alias could make it fit. */
export function compilePowerShellPattern(pattern: string): (line: string) => Match {
  const fits = compileWords(pattern.toLowerCase());
  const [wanted = ''] = pattern.toLowerCase().split(/[ :]/);
  return (line) => {
    if (!PLAIN_POWERSHELL.test(line)) return 'maybe';
    const commands = [line, ...line.split(/[;|\n]/)].map((text) => text.trim().replace(/\s+/g, ' '));
    return bestMatch(commands.filter(Boolean), (command) => {
      const [program = ''] = command.toLowerCase().split(/[ ;|]/, 1);
      const mayBeAlias = program !== wanted && !(CMDLET.test(program) && CMDLET.test(wanted));
      return fits(command.toLowerCase()) || (mayBeAlias && 'maybe');
    });
  };
}
