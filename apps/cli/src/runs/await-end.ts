import { type JsonObject, type Run, type Tickwright, isOpen } from '@tickwright/core';
import type { Command } from 'commander';
import { EXIT } from '../admin/exit-codes.ts';
import type { Session } from '../admin/session.ts';

/** How often the line of progress is renewed. The end shows at once. */
const PROGRESS_EVERY = '2s';

async function awaitEnd(session: Session, client: Tickwright, started: Run): Promise<Run> {
  let run = started;
  while (isOpen(run.status)) {
    session.terminal.progress(`${run.id}: ${run.status}, ${run.completedSteps} of ${run.totalSteps} steps`);
    run = await client.runs.wait(run.id, { timeout: PROGRESS_EVERY });
  }
  if (run.status !== 'SUCCESS') session.exitCode = EXIT.failed;
  return run;
}

/** Gives a command that starts a run the flag `--wait`. */
export function waitFlag(session: Session): {
  extend: (command: Command) => () => JsonObject;
  follow: (run: Run, client: Tickwright, flags: JsonObject) => Promise<Run>;
} {
  return {
    extend(command) {
      command.option('--wait', 'Waits for the end, and exits with 1 unless the run succeeded');
      return () => ({});
    },
    follow: async (run, client, { wait }) => (wait ? awaitEnd(session, client, run) : run),
  };
}
