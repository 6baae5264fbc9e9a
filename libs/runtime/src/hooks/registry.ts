import type { HookEvent } from '@tickwright/core';
import type { Runtime } from '../runtime.ts';
import { HooksFile } from './file/hooks-file.ts';
import type { Occasion } from './hook.ts';
import { type LoadedHook, loadHook } from './loaded-hook.ts';
import { subjectOf } from './occasion.ts';

const NONE: readonly LoadedHook[] = [];

/** A runtime's hooks in the order that they run: those from code, then those that its file declares. */
export class HookRegistry {
  readonly file: HooksFile | undefined;
  /** Changes whenever the hooks do, and is empty when there are none. */
  fingerprint = '';
  /** A reload that changes anything puts another list here. */
  all = NONE;

  readonly #runtime: Runtime;
  readonly #coded: LoadedHook[];
  #byEvent = new Map<HookEvent, readonly LoadedHook[]>();

  /** Throws if the file cannot be used: starting without its policy would allow everything. */
  constructor(runtime: Runtime) {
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

  applies(hook: LoadedHook, occasion: Occasion): boolean {
    const subject = subjectOf(occasion);
    return (
      subject === undefined || this.#namesOf(subject).some((name) => hook.matches(name, occasion.toolInput))
    );
  }

  /** An MCP server's tool also answers to the name that Claude Code gives it. */
  #namesOf(subject: string): string[] {
    const [server = '', ...tool] = subject.split('.');
    return tool.length > 0 && this.#runtime.sources.has(server)
      ? [subject, `mcp__${server}__${tool.join('_')}`]
      : [subject];
  }

  /** Reads the file again and returns its warnings. When it throws, the hooks are as they were. */
  reload(): string[] {
    const { hooks = [], warnings = [] } = this.file?.load() ?? {};
    const all = [...this.#coded, ...hooks];
    const fingerprint = all.map((hook) => hook.fingerprint).join();
    if (fingerprint !== this.fingerprint) {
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
