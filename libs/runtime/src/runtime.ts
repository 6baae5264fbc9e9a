import { createHash } from 'node:crypto';
import { DEFAULT_POOL, type RuntimeInfo, splitRuntimeId } from '@tickwright/core';
import { type Config, type RuntimeConfig, checkConfig } from './config.ts';
import { type LoadedTool, loadTool } from './loaded-tool.ts';

/** A runtime as one process has it. */
export class Runtime {
  readonly config: RuntimeConfig;
  /** What the catalogue is told. */
  readonly info: RuntimeInfo;
  readonly #tools: Map<string, LoadedTool>;

  constructor(config: RuntimeConfig) {
    this.config = config;
    this.#tools = new Map(
      Object.entries(config.tools ?? {}).map(([name, tool]) => [name, loadTool(name, tool)]),
    );
    const tools = [...this.#tools.values()]
      .map(({ info }) => info)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    this.info = {
      id: config.id,
      version: config.version ?? createHash('sha256').update(JSON.stringify(tools)).digest('hex').slice(0, 8),
      pool: config.pool ?? DEFAULT_POOL,
      tools,
      taskDefaults: config.taskDefaults,
    };
  }

  tool(name: string): LoadedTool | undefined {
    return this.#tools.get(name);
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
    this.all = config.runtimes.map((runtime) => new Runtime(runtime));
    this.#byId = new Map(this.all.map((runtime) => [runtime.info.id, runtime]));
  }

  resolve(runtimeId: string): Runtime | undefined {
    return this.#byId.get(splitRuntimeId(runtimeId).base);
  }
}
