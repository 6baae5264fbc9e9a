#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { adminCommands, runIfAdmin } from './admin/admin-commands.ts';
import { apiCommand } from './commands/api.ts';
import { devCommand } from './commands/dev.ts';
import { mcpCommand } from './commands/mcp.ts';
import { workerCommand } from './commands/worker.ts';

// Relative to dist/, where this file runs.
const manifest = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as {
  description: string;
  version: string;
};

// A command file imports only commander at its top and the rest in its action, so that the CLI starts fast.
const program = new Command('tickwright').description(manifest.description).version(manifest.version);
for (const command of [devCommand, apiCommand, workerCommand, mcpCommand]) program.addCommand(command);
for (const { name, summary } of adminCommands) program.command(name).description(summary);
// Commander's guesses go well past a near spelling, so an unknown name gets the list.
for (const command of [program, ...program.commands])
  command.showSuggestionAfterError(false).showHelpAfterError();

try {
  process.exitCode = await runIfAdmin(process.argv.slice(2), process);
  if (process.exitCode === undefined) await program.parseAsync();
  // The config that it loaded may hold connections that would keep the process alive.
  else if (process.argv[2] === 'check') process.stdout.write('', () => process.exit());
} catch (error) {
  const { describeFailure } = await import('./describe-failure.ts');
  process.stderr.write(`error: ${describeFailure(error, process.env)}\n`);
  // A half-started service may hold connections that would keep the process alive.
  process.exit(1);
}
