import { type RuntimeInfo, resolveSettings, settingsFromEnv } from '@tickwright/core';
import { Runtimes } from '@tickwright/runtime';
import { loadConfig } from '@tickwright/worker';
import type { Env } from '../read-variable.ts';

/** What a worker with this config would publish. No MCP server is started, so each keeps the tools that are `known`. */
export async function readRuntimes(file: string, known: RuntimeInfo[], env: Env): Promise<RuntimeInfo[]> {
  const settings = resolveSettings(settingsFromEnv(env));
  return new Runtimes(await loadConfig(file)).all.map((runtime) => {
    const { tools = [] } = known.find(({ id }) => id === runtime.config.id) ?? {};
    for (const source of runtime.sources.values()) source.recall(tools);
    runtime.checkRoutines(settings);
    return runtime.info;
  });
}
