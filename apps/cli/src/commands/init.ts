import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { addExamples } from '../admin/help.ts';
import type { Session } from '../admin/session.ts';
import { CONFIG_FILES } from '../dev/config-files.ts';
import { align } from '../output/table.ts';

const CONFIG = `import { defineConfig, defineTool, z } from 'tickwright';

const greet = defineTool({
  description: 'Greets someone',
  input: z.object({ name: z.string() }),
  // Only a tool that is safe to call twice is tried again after a timeout or a crash.
  idempotent: true,
  run: ({ name }, ctx) => {
    ctx.log.info(\`greeting \${name} for \${ctx.owner}\`);
    return \`Hello, \${name}\`;
  },
});

export default defineConfig({
  runtimes: [{ id: 'agent:demo', tools: { greet } }],
});
`;

const TASKS = `# yaml-language-server: $schema=node_modules/tickwright/dist/tasks.schema.json
set: starter
tasks:
  - key: greeting
    name: Greet Alice every minute
    runtime: agent:demo
    schedule:
      cron: '* * * * *'
    routine:
      - tool: greet
        params: { name: Alice }
`;

/** A config under any of its usual names counts, since a new one could hide it from `dev`. */
function writeUnlessPresent(names: readonly string[], text: string): { file: string; isNew: boolean } {
  const existing = names.find((name) => existsSync(name));
  const file = existing ?? names[0] ?? '';
  if (!existing) writeFileSync(file, text, { flag: 'wx' });
  return { file, isNew: !existing };
}

export function define(command: Command, session: Session): void {
  addExamples(command, 'init').action(() => {
    const files = [writeUnlessPresent(CONFIG_FILES, CONFIG), writeUnlessPresent(['tasks.yaml'], TASKS)];
    return session.show({ files }, () => [
      ...files.map(({ file, isNew }) =>
        isNew ? `Wrote ${file}.` : `Kept ${file}, which was there already.`,
      ),
      '',
      ...align([
        ['  npx tickwright dev', 'starts Redis, the API and a worker'],
        ['  npx tickwright apply tasks.yaml', 'in a second terminal, registers the task'],
        ['  npx tickwright runs watch', 'shows it run'],
      ]),
    ]);
  });
}
