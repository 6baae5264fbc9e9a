import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { fieldError, formatPath } from '@tickwright/core';
import { z } from 'zod';
import { handlerEnvironment } from './environment.ts';
import { replyOfCommand } from './exit-code.ts';
import { defineHandlerType } from './handler-type.ts';
import { runProcess } from './run-process.ts';

const PLACEHOLDER = /\$\{(CLAUDE_\w+)\}|\$\{user_config\.(\w+)\}/g;

const optionVariable = (option: string): string => `CLAUDE_PLUGIN_OPTION_${option.toUpperCase()}`;

export const commandHandler = defineHandlerType({
  fields: {
    command: z.string().trim().min(1, 'must not be empty'),
    /** With these, `command` is a program and no shell is involved. */
    args: z.array(z.string()).optional(),
    shell: z.enum(['sh', 'bash']).optional(),
    /** Claude Code puts it before what a blocking command says. */
    rewakeMessage: z.string().optional(),
    rewakeSummary: z.string().optional(),
  },

  check({ command, args }, _runtime, path) {
    for (const [placeholder, , option] of [command, ...(args ?? [])].join(' ').matchAll(PLACEHOLDER)) {
      if (!option || (args && process.env[optionVariable(option)] !== undefined)) continue;
      const message = `${placeholder} needs "args", and the environment variable ${optionVariable(option)}`;
      throw fieldError('invalid_request', formatPath([...path, 'command']), message);
    }
  },

  async call({ command, args, shell, rewakeMessage }, request) {
    const { context, message, folders, isClaudeCode } = request;
    const pluginData = join(homedir(), '.claude', 'plugins', 'data', basename(folders.pluginRoot));
    const env: NodeJS.ProcessEnv = {
      CLAUDE_PLUGIN_DATA: pluginData,
      ...handlerEnvironment(),
      CLAUDE_PROJECT_DIR: folders.projectDir,
      CLAUDE_PLUGIN_ROOT: folders.pluginRoot,
    };
    if ([command, ...(args ?? [])].some((text) => text.includes('CLAUDE_PLUGIN_DATA')))
      mkdirSync(env.CLAUDE_PLUGIN_DATA ?? pluginData, { recursive: true });
    const fill = (text: string): string =>
      text.replace(
        PLACEHOLDER,
        (placeholder, name?: string, option?: string) =>
          env[name ?? optionVariable(option ?? '')] ?? placeholder,
      );
    // In a plain `sh`, a guard's `if [[ … ]]` is merely false, and the call goes through.
    const defaultShell = isClaudeCode && existsSync('/bin/bash') ? '/bin/bash' : 'sh';
    const end = await runProcess({
      program: args ? fill(command) : (shell ?? defaultShell),
      args: args ? args.map(fill) : ['-c', command],
      // The host may have deleted the folder that it was in.
      cwd: [folders.cwd, folders.projectDir].find((folder) => existsSync(folder)) ?? process.cwd(),
      env,
      input: `${JSON.stringify(message)}\n`,
      signal: context.signal,
    });
    return replyOfCommand(end, { ...request, event: context.event, rewakeMessage });
  },
});
