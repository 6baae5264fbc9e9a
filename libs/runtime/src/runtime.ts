import { createHash } from 'node:crypto';
import { DEFAULT_POOL, type RoutineLimits, type RuntimeInfo, splitRuntimeId } from '@tickwright/core';
import { type Config, type RuntimeConfig, checkConfig } from './config.ts';
import type { CredentialLookup } from './credentials/credential.ts';
import { HookRegistry } from './hooks/registry.ts';
import { httpOptionsSchema } from './http/http-options.ts';
import { httpTool } from './http/http-tool.ts';
import { HTTP_TOOL } from './http/request-schema.ts';
import { type LoadedTool, loadTool } from './loaded-tool.ts';
import { type LoadedRoutine, checkNamedRoutine, loadRoutine } from './named-routine.ts';
import { ToolSource } from './sources/tool-source.ts';

/** A runtime as one process has it. */
export class Runtime {
  readonly config: RuntimeConfig;
  readonly credentials: CredentialLookup | undefined;
  readonly hooks: HookRegistry;
  /** Its MCP servers, by name. */
  readonly sources = new Map<string, ToolSource>();
  readonly routines = new Map<string, LoadedRoutine>();
  readonly #tools = new Map<string, LoadedTool>();
  readonly #watchers = new Set<() => void>();
  #described: { info: RuntimeInfo; fingerprint: string } | undefined;

  constructor(config: RuntimeConfig, credentials?: CredentialLookup) {
    this.config = config;
    this.credentials = credentials;
    if (config.http)
      this.#tools.set(HTTP_TOOL, loadTool(HTTP_TOOL, httpTool(httpOptionsSchema.parse(config.http))));
    for (const [name, tool] of Object.entries(config.tools ?? {}))
      this.#tools.set(name, loadTool(name, tool));
    for (const [name, server] of Object.entries(config.mcpServers ?? {})) {
      if (!server.disabled) this.sources.set(name, new ToolSource(name, server, () => this.changed()));
    }
    for (const [name, routine] of Object.entries(config.routines ?? {}))
      this.routines.set(name, loadRoutine(name, routine));
    this.hooks = new HookRegistry(this);
  }

  /** What the catalogue is told. The same object until something changes. */
  get info(): RuntimeInfo {
    return (this.#described ??= this.#describe()).info;
  }

  /** Tells workers with different tools or hooks apart, also when their configs state one version. */
  get fingerprint(): string {
    return (this.#described ??= this.#describe()).fingerprint;
  }

  /** Whether a source has yet to list its tools. */
  get isPartial(): boolean {
    return [...this.sources.values()].some((source) => !source.isListed);
  }

  /** A tool of the config hides a source's tool of the same name. */
  tool(name: string): LoadedTool | undefined {
    return this.#tools.get(name) ?? this.#sourceOf(name)?.tool(name);
  }

  /** Throws a problem that names the step at fault. */
  checkRoutines(limits: RoutineLimits): void {
    for (const routine of this.routines.values())
      checkNamedRoutine(routine, this.info, limits, (tool) => this.#sourceOf(tool) !== undefined);
  }

  /** The tool or the MCP server whose calls count under this name. */
  limited(name: string): Pick<LoadedTool, 'limit'> | undefined {
    return name.endsWith('.*') ? this.sources.get(name.slice(0, -2)) : this.tool(name);
  }

  /** Says that `info` is out of date. */
  changed(): void {
    this.#described = undefined;
    for (const watcher of this.#watchers) watcher();
  }

  onChange(watcher: () => void): void {
    this.#watchers.add(watcher);
  }

  #sourceOf(tool: string): ToolSource | undefined {
    return this.sources.get(tool.slice(0, Math.max(0, tool.indexOf('.'))));
  }

  #describe(): { info: RuntimeInfo; fingerprint: string } {
    const { id, version, pool = DEFAULT_POOL, taskDefaults } = this.config;
    const supplied = [...this.sources.values()].flatMap((source) => [...source.tools]);
    const tools = [...new Map([...supplied, ...this.#tools]).values()]
      .map(({ info }) => info)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const routines = this.routines.size > 0 ? [...this.routines.values()].map(({ info }) => info) : undefined;
    const fingerprint = createHash('sha256')
      .update(JSON.stringify(tools) + this.hooks.fingerprint)
      .digest('hex')
      .slice(0, 8);
    return {
      info: { id, version: version ?? fingerprint, pool, tools, routines, taskDefaults },
      fingerprint,
    };
  }
}

/** The runtimes of a config. */
export class Runtimes {
  readonly config: Config;
  readonly all: readonly Runtime[];
  readonly #byId: Map<string, Runtime>;

  constructor(config: unknown) {
    checkConfig(config);
    this.config = config;
    this.all = config.runtimes.map((runtime) => new Runtime(runtime, config.credentials));
    this.#byId = new Map(this.all.map((runtime) => [runtime.config.id, runtime]));
  }

  resolve(runtimeId: string): Runtime | undefined {
    return this.#byId.get(splitRuntimeId(runtimeId).base);
  }
}
