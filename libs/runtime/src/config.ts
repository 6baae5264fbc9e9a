import {
  type Exact,
  type TaskDefaults,
  fieldError,
  jsonObjectSchema,
  nameSchema,
  parseCron,
  parseInput,
  poolSchema,
  quote,
  routineNameSchema,
  runtimeIdSchema,
  splitRuntimeId,
  taskDefaultsSchema,
} from '@tickwright/core';
import { z } from 'zod';
import type { CredentialLookup } from './credentials/credential.ts';
import { type HooksConfig, hooksConfigFields } from './hooks/hook-config.ts';
import { type HttpOptions, httpOptionsSchema } from './http/http-options.ts';
import { type NamedRoutine, namedRoutineSchema } from './named-routine.ts';
import { type McpServerConfig, checkMcpServers } from './sources/mcp-servers.ts';
import { toolLimitFields } from './tool-limit.ts';
import type { Tool } from './tool.ts';
import { zodSchemaField } from './zod-input.ts';

export interface RuntimeConfig extends HooksConfig {
  /** `agent:<name>`. */
  id: string;
  /** Default: derived from what the runtime holds. */
  version?: string;
  pool?: string;
  tools?: Record<string, Tool>;
  routines?: Record<string, NamedRoutine>;
  /** Each server's tools are offered as `<server>.<tool>`. */
  mcpServers?: Record<string, McpServerConfig>;
  /** Offers the tool `http.request`. */
  http?: boolean | HttpOptions;
  taskDefaults?: TaskDefaults;
}

export interface Config {
  runtimes: RuntimeConfig[];
  credentials?: CredentialLookup;
}

/** Only adds types. It keeps the names and the tools' types, for `createClient<typeof config>()`. */
export function defineConfig<const Given extends Config>(config: Exact<Given, Config>): Given;
export function defineConfig(config: Config): Config {
  return config;
}

export const functionSchema = z.custom((value) => typeof value === 'function', 'must be a function');

const toolSchema = z.strictObject({
  description: z.string().optional(),
  input: zodSchemaField('must be a zod 4 schema; give JSON Schema as inputSchema').optional(),
  inputSchema: jsonObjectSchema.optional(),
  output: zodSchemaField('must be a zod 4 schema').optional(),
  idempotent: z.union([z.boolean(), functionSchema], 'must be true, false or a function').optional(),
  durable: z.boolean().optional(),
  routineParam: z.string().optional(),
  ...toolLimitFields,
  run: functionSchema,
});

const runtimeSchema = z.strictObject({
  id: runtimeIdSchema.refine(
    (id) => splitRuntimeId(id).base === id,
    'must be agent:<name>; a task adds the discriminator',
  ),
  version: nameSchema(100).optional(),
  pool: poolSchema.optional(),
  tools: z.record(nameSchema(200), toolSchema).optional(),
  routines: z.record(routineNameSchema, namedRoutineSchema).optional(),
  mcpServers: z.record(z.string(), jsonObjectSchema).optional(),
  http: httpOptionsSchema.optional(),
  ...hooksConfigFields,
  taskDefaults: taskDefaultsSchema.optional(),
});

const configSchema = z.strictObject({
  runtimes: z.array(runtimeSchema).min(1, 'needs at least one runtime'),
  credentials: functionSchema.optional(),
});

/** Throws a problem that names the field at fault. */
export function checkConfig(config: unknown): asserts config is Config {
  const { runtimes } = parseInput(configSchema, config, ['config']);
  for (const [index, { id, taskDefaults, mcpServers = {} }] of runtimes.entries()) {
    const at = `config.runtimes[${index}]`;
    if (runtimes.findIndex((other) => other.id === id) < index) {
      throw fieldError('invalid_request', `${at}.id`, `${quote(id)} is already the id of another runtime`);
    }
    checkMcpServers(mcpServers, ['config', 'runtimes', index, 'mcpServers']);
    parseCron('* * * * *', taskDefaults?.timezone, { cron: at, timezone: `${at}.taskDefaults.timezone` });
  }
}
