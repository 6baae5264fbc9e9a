import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { handlerEnvironment } from './environment.ts';
import { defineHandlerType } from './handler-type.ts';
import { parseReply } from './output.ts';
import { runProcess } from './run-process.ts';

const DENIED = 2;
const STDERR_QUOTED = 500;

/** Text that is meant as a reply. Taking it for chatter when it does not parse would let a denied call through. */
const MEANT_AS_REPLY =
  /^\{|"(decision|permissionDecision|hookSpecificOutput|updatedInput|updatedOutput)"\s*:/;

export const commandHandler = defineHandlerType({
  fields: {
    command: z.string().trim().min(1, 'must not be empty'),
    /** With these, `command` is a program and no shell is involved. */
    args: z.array(z.string()).optional(),
    shell: z.enum(['sh', 'bash']).optional(),
  },

  async call({ command, args, shell = 'sh' }, { context, message, directory }) {
    const folders: Record<string, string> = {
      CLAUDE_PROJECT_DIR: directory,
      CLAUDE_PLUGIN_ROOT: basename(directory) === 'hooks' ? dirname(directory) : directory,
    };
    const fill = (text: string): string =>
      text.replace(/\$\{(CLAUDE_\w+)\}/g, (placeholder, name: string) => folders[name] ?? placeholder);
    const { status, stdout, stderr } = await runProcess({
      program: args ? fill(command) : shell,
      args: args ? args.map(fill) : ['-c', command],
      cwd: directory,
      env: { ...handlerEnvironment(), ...folders },
      input: `${JSON.stringify(message)}\n`,
      signal: context.signal,
    });
    if (status === DENIED) return { decision: 'block', reason: stderr || undefined };
    if (status !== 0) {
      const ending = typeof status === 'number' ? `exited with code ${status}` : `was ended by ${status}`;
      throw new Error(`the command ${ending}${stderr && `: ${stderr.slice(-STDERR_QUOTED)}`}`);
    }
    if (MEANT_AS_REPLY.test(stdout)) return parseReply(stdout);
    return context.event === 'onSessionStart' ? { feedback: stdout } : undefined;
  },
});
