import type { HookEvent } from '@tickwright/core';
import { HooksFile } from './file/hooks-file.ts';
import type { HookRuntime } from './handlers/handler-type.ts';
import { isMonitoredCommand, siteOf, subjectOf } from './hook-context.ts';
import type { BaseHookContext } from './hook.ts';
import { type LoadedHook, loadHook } from './loaded-hook.ts';
import { type Match, bestMatch, inDoubt } from './matching/match.ts';

const NONE: readonly LoadedHook[] = [];

/** A runtime's hooks in the order that they run: those from code, then those that its file declares. */
export class HookRegistry {
  readonly file: HooksFile | undefined;
  /** Changes whenever the hooks do, and is empty when there are none. */
  fingerprint = '';
  /** A reload that changes anything puts another list here. */
  all = NONE;

  readonly #runtime: HookRuntime;
  readonly #coded: LoadedHook[];
  #byEvent = new Map<HookEvent, readonly LoadedHook[]>();

  /** Throws if the file cannot be used: starting without its policy would allow everything. */
  constructor(runtime: HookRuntime) {
    const { config } = runtime;
    this.#runtime = runtime;
    this.#coded = (config.hooks ?? []).map(loadHook);
    this.file = config.hooksFile === undefined ? undefined : new HooksFile(config.hooksFile, runtime);
    this.reload();
  }

  find(hookId: string): LoadedHook | undefined {
    return this.all.find(({ id }) => id === hookId);
  }

  of(event: HookEvent): readonly LoadedHook[] {
    return this.#byEvent.get(event) ?? NONE;
  }

  applies(hook: LoadedHook, hookContext: BaseHookContext): Match {
    if (hook.isForErrors !== undefined && hook.isForErrors !== Boolean(hookContext.isError)) return false;
    const subject = subjectOf(hookContext);
    if (subject === undefined) return true;
    const matches = (name: string): Match => hook.matches(name, hookContext.toolInput, siteOf(hookContext));
    const match = bestMatch([...new Set([subject, this.claudeCodeNameOf(subject)])], matches);
    return match || (isMonitoredCommand(hookContext) && inDoubt(matches('Bash')));
  }

  /** An MCP server's tool also answers to the name that Claude Code gives it. */
  claudeCodeNameOf(toolName: string): string {
    const [server = '', ...tool] = toolName.split('.');
    return tool.length > 0 && this.#runtime.sources.has(server)
      ? `mcp__${server}__${tool.join('_')}`.replace(/[^\w-]/g, '_')
      : toolName;
  }

  /** Reads the file again and returns its warnings. When it throws, the hooks are as they were. */
  reload(): string[] {
    const { hooks = [], warnings = [] } = this.file?.load() ?? {};
    const all = [...this.#coded, ...hooks];
    const fingerprint = all.map((hook) => hook.fingerprint).join();
    const isRespelt = all.some((hook, index) => hook.isClaudeCode !== this.all[index]?.isClaudeCode);
    if (fingerprint !== this.fingerprint || isRespelt) {
      const events = new Set(all.map(({ event }) => event));
      this.#byEvent = new Map(
        [...events].map((event) => [event, all.filter((hook) => hook.event === event)]),
      );
      this.fingerprint = fingerprint;
      this.all = all;
      this.#runtime.changed();
    }
    return warnings;
  }
}
