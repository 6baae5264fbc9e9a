import type { Plugin } from '@tickwright/runtime';

/** Connects the runtimes' MCP servers. A config that has none never loads the SDK. */
export const mcpPlugin: Plugin = async (host) => {
  if (host.runtimes.every(({ sources }) => sources.size === 0)) return { close: () => Promise.resolve() };
  const { connectServers } = await import('./connect-servers.ts');
  return connectServers(host);
};
