import type { Command } from 'commander';

/** Each example is what follows `tickwright`. */
export function addExamples(command: Command, ...examples: string[]): Command {
  const lines = examples.map((example) => `  tickwright ${example}`);
  return command.addHelpText(
    'after',
    ['', examples.length > 1 ? 'Examples:' : 'Example:', ...lines].join('\n'),
  );
}
