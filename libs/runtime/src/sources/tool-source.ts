import type { JsonObject, ToolInfo } from '@tickwright/core';
import { type BuiltInContext, KEYRING, MARK_UNSENT } from '../context-parts.ts';
import type { Keyring } from '../credentials/keyring.ts';
import { type LoadedTool, loadTool } from '../loaded-tool.ts';
import { type ToolLimit, limitOf } from '../tool-limit.ts';
import type { Tool } from '../tool.ts';
import type { McpServerConfig } from './mcp-servers.ts';

export interface SourceCall {
  /** Without the source's prefix. */
  tool: string;
  input: JsonObject;
  keyring: Keyring;
  signal: AbortSignal;
  /** Called just before the request leaves. */
  onSend?: () => void;
}

/** A runtime's view of one of its MCP servers: tools named `<server>.<tool>`, which a plug-in lists and calls. */
export class ToolSource {
  readonly name: string;
  readonly server: McpServerConfig;
  readonly limit: ToolLimit | undefined;
  /** Replaced by the plug-in that connects to the server. */
  call = (_call: SourceCall): Promise<unknown> =>
    Promise.reject(new Error(`nothing in this process connects to the MCP server ${this.name}`));

  readonly #onChange: () => void;
  #tools = new Map<string, LoadedTool>();
  #listing = '[]';
  #isListed = false;

  constructor(name: string, server: McpServerConfig, onChange: () => void) {
    this.name = name;
    this.server = server;
    this.limit = limitOf(server, `${name}.*`);
    this.#onChange = onChange;
  }

  /** Whether the server itself has told this process its tools. They are kept while it is down. */
  get isListed(): boolean {
    return this.#isListed;
  }

  get tools(): ReadonlyMap<string, LoadedTool> {
    return this.#tools;
  }

  /** Until the server has listed its tools, any name may be one of them: the call finds out. */
  tool(name: string): LoadedTool | undefined {
    return this.#tools.get(name) ?? (this.#isListed ? undefined : this.#load({ name, idempotent: false }));
  }

  /** Takes the server's own list, whose names have no prefix. */
  list(tools: readonly ToolInfo[]): void {
    const wasListed = this.#isListed;
    this.#isListed = true;
    const hasChanged = this.#replace(tools.map((tool) => ({ ...tool, name: `${this.name}.${tool.name}` })));
    if (hasChanged || !wasListed) this.#onChange();
  }

  /** Makes do with what the catalogue knows, so that a server which is down loses no tools. */
  recall(known: readonly ToolInfo[]): void {
    if (this.#isListed) return;
    if (this.#replace(known.filter(({ name }) => name.startsWith(`${this.name}.`)))) this.#onChange();
  }

  #replace(tools: readonly ToolInfo[]): boolean {
    const listing = JSON.stringify(tools);
    if (listing === this.#listing) return false;
    this.#listing = listing;
    this.#tools = new Map(tools.map((tool) => [tool.name, this.#load(tool)]));
    return true;
  }

  #load({ name, description, inputSchema, idempotent }: ToolInfo): LoadedTool {
    const tool = name.slice(this.name.length + 1);
    const proxy: Tool<JsonObject> = {
      description,
      inputSchema,
      idempotent: idempotent && this.server.trustHints === true,
      run: (input, context) =>
        this.call({
          tool,
          input,
          signal: context.signal,
          keyring: (context as BuiltInContext)[KEYRING](),
          onSend: (context as BuiltInContext)[MARK_UNSENT](),
        }),
    };
    return { ...loadTool(name, proxy, this.limit), takesLongIntegers: true };
  }
}
