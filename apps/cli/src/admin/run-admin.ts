import { TickwrightError, suggest } from '@tickwright/core';
import { type Command, CommanderError } from 'commander';
import { describeFailure } from '../describe-failure.ts';
import type { Surroundings } from '../output/terminal.ts';
import { EXIT, exitCodeOf } from './exit-codes.ts';
import { Session } from './session.ts';

export interface AdminCommand {
  name: string;
  summary: string;
  load: () => Promise<{ define: (command: Command, session: Session) => void }>;
}

/** In place of commander's own guess, which offers `resume` for `remove`. */
function withSuggestion(message: string, command: Command): string {
  const [, kind, name = ''] = /^error: unknown (option|command) '([^'=]*)/.exec(message) ?? [];
  if (kind === undefined) return message;
  const known =
    kind === 'option'
      ? command.options.flatMap(({ long }) => long ?? [])
      : command.commands.map((each) => each.name());
  return `${message.trimEnd()}; ${suggest(name, known)}`;
}

function attach(command: Command, session: Session): void {
  const linesOf = (text: string): string[] => text.trimEnd().split('\n');
  command
    .exitOverride()
    .showSuggestionAfterError(false)
    .configureOutput({
      outputError: (message, write) => write(withSuggestion(message, command)),
      writeOut: (text) => void session.terminal.print(linesOf(text)),
      writeErr: (text) => session.terminal.note(...linesOf(text)),
    });
  if (command.commands.length === 0)
    command.option('--json', 'Prints JSON, for scripts').on('option:json', () => (session.wantsJson = true));
  for (const subcommand of command.commands) attach(subcommand, session);
}

async function report({ terminal, wantsJson, surroundings }: Session, error: unknown): Promise<void> {
  const refusal = error instanceof TickwrightError ? error : undefined;
  const faults = (refusal?.errors ?? []).map(({ field, message }) =>
    field ? `${field}: ${message}` : message,
  );
  const lines = faults.length > 0 ? faults : [describeFailure(error, surroundings.env)];
  terminal.note(...lines.map((line) => `error: ${line}`));
  if (wantsJson && refusal) await terminal.printJson(refusal.toProblem());
}

/** Runs `program`'s one administration command to its end, and gives the exit code. */
export async function runAdmin(
  program: Command,
  { name, summary, load }: AdminCommand,
  args: string[],
  surroundings: Surroundings,
): Promise<number> {
  const session = new Session(surroundings);
  const command = program.command(name).description(summary);
  (await load()).define(command, session);
  attach(command, session);
  try {
    await program.parseAsync(args, { from: 'user' });
    return session.exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    await report(session, error);
    return exitCodeOf(error);
  } finally {
    session.terminal.endProgress();
  }
}
