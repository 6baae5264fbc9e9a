import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import { OperationCommands } from '../admin/operation-commands.ts';
import type { Session } from '../admin/session.ts';
import { waitFlag } from '../runs/await-end.ts';
import { defineResume } from '../runs/resume.ts';
import { defineWatch } from '../runs/watch.ts';
import { historyColumns, runDetails, runOutline } from '../views/run-views.ts';
import { whyDetails } from '../views/task-views.ts';

export function define(command: Command, session: Session): void {
  addExamples(command, 'runs list --status failure --since 1h', 'runs watch --owner user:alice');
  const runs = new OperationCommands(command, session, 'runs');
  runs.add('start', {
    view: runDetails,
    takesFile: true,
    ...waitFlag(session),
    examples: [`runs start --runtime agent:mail --tool send --input '{"to": "kim@example.com"}'`],
  });
  runs.addList('list', {
    columns: {
      ID: ({ id }) => id,
      TASK: ({ taskId }) => taskId,
      OWNER: ({ owner }) => owner,
      ...historyColumns,
    },
    examples: ['runs list --outcome-unknown --since 2h'],
  });
  runs.add('get', { view: runDetails, examples: ['runs get RUN --json', 'runs get RUN --wait 2m'] });
  runs.add('why', { view: whyDetails, examples: ['runs why RUN'] });
  runs.add('outline', { view: runOutline, examples: ['runs outline RUN'] });
  defineWatch(command.command('watch'), session);
  runs.add('cancel', { view: runDetails, examples: ['runs cancel RUN'] });
  defineResume(command.command('resume'), session);
  runs.add('settle', {
    view: runDetails,
    examples: [
      'runs settle RUN --step 1 --part 4 --outcome retry',
      `runs settle RUN --step 0 --outcome done --output '{"id": 7}'`,
    ],
  });
}
