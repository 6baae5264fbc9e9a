import * as engine from '@tickwright/engine';
import { mcpPlugin } from '@tickwright/mcp/sources';
import * as runtime from '@tickwright/runtime';

/** The engine and the runtime cannot import the MCP layer, so it joins them here. */
function withPlugins<Options extends { plugins?: readonly runtime.Plugin[] }>(options: Options): Options {
  return { ...options, plugins: [mcpPlugin, ...(options.plugins ?? [])] };
}

/** Resolves once the worker's runtimes are in the catalogue. It waits for Redis for as long as that takes. */
export function startWorker(options: engine.WorkerOptions): Promise<engine.Worker> {
  return engine.startWorker(withPlugins(options));
}

/** Runs a runtime's hooks inside a host agent, and schedules the rewakes that they return. */
export function createHookRunner(options: runtime.HookRunnerOptions): runtime.HookRunner {
  return runtime.createHookRunner(withPlugins(options));
}
