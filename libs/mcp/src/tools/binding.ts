import {
  type RuntimeInfo,
  type Task,
  type Tickwright,
  abbreviationFault,
  fieldError,
  notFound,
  ownerSchema,
  parseCron,
  requireRuntime,
  runtimeIdSchema,
  splitRuntimeId,
} from '@tickwright/core';
import type { z } from 'zod';

export interface BindingOptions {
  /** Default: the owner that the key or the client acts for. */
  owner?: string;
  /** Default: the only runtime that the key may use. */
  runtime?: string;
  /** The user's IANA zone, for schedules that name none. Default: the runtime's, else UTC. */
  timezone?: string;
}

/** What each option is called where it was given, such as `--owner`. */
export type OptionNames = Record<keyof BindingOptions, string>;

/** Whom the tools act for. It comes from the host, and nothing that a model sends can change it. */
export interface Binding {
  /** Acts for the owner. */
  tickwright: Tickwright;
  runtime: string;
  timezone: string | undefined;
  /** The key is a viewer's or a read-only one. */
  onlyReads?: boolean;
}

const OPTION_NAMES: OptionNames = { owner: 'owner', runtime: 'runtime', timezone: 'timezone' };

export async function bind(
  client: Tickwright,
  options: BindingOptions,
  names = OPTION_NAMES,
): Promise<Binding> {
  const owner = readOption(ownerSchema, options.owner, names.owner);
  const named = readOption(runtimeIdSchema, options.runtime, names.runtime);
  const timezone = options.timezone === undefined ? undefined : zoneName(options.timezone, names.timezone);
  const tickwright = owner === undefined ? client : client.as(owner);
  const caller = await tickwright.caller.get();
  if (caller.owner === undefined) {
    const message = `is required with this ${caller.role} key, which reaches every owner's tasks; name the one that the model works for, such as "user:alice"`;
    throw fieldError('forbidden', names.owner, message);
  }
  const runtime = named ?? (await onlyRuntime(tickwright, caller.runtimes, names.runtime));
  requireRuntime(caller, runtime);
  return { tickwright, runtime, timezone, onlyReads: caller.readOnly === true || caller.role === 'viewer' };
}

/** `parseInput` would write a flag's or a header's name as a path. */
function readOption(schema: z.ZodString, given: string | undefined, name: string): string | undefined {
  const { data, error } = schema.optional().safeParse(given);
  if (error) throw fieldError('invalid_request', name, error.issues[0]?.message ?? '');
  return data;
}

async function onlyRuntime(
  tickwright: Tickwright,
  listed: readonly string[] | undefined,
  field: string,
): Promise<string> {
  const choices = listed ?? (await tickwright.runtimes.list()).items.map(({ id }) => id);
  const [only, ...others] = new Set(choices);
  if (only !== undefined && others.length === 0) return only;
  const fix = only === undefined ? 'no worker has published one yet' : `choose from ${choices.join(', ')}`;
  throw fieldError('invalid_request', field, `is required unless the key has just one runtime; ${fix}`);
}

/** The name as IANA spells it, or a problem with that field. */
export function zoneName(timezone: string, field: string): string {
  const fault = abbreviationFault(timezone);
  if (fault) throw fieldError('invalid_request', field, fault);
  return parseCron('* * * * *', timezone, { cron: field, timezone: field }).timezone;
}

export async function findRuntime({ tickwright, runtime }: Binding): Promise<RuntimeInfo | undefined> {
  const { base } = splitRuntimeId(runtime);
  return (await tickwright.runtimes.list()).items.find(({ id }) => id === base);
}

export async function defaultZone(binding: Binding): Promise<string | undefined> {
  return binding.timezone ?? (await findRuntime(binding))?.taskDefaults?.timezone;
}

/** The key may reach further than the binding does, so each tool that takes an id starts here. */
export async function requireOwnTask({ tickwright, runtime }: Binding, id: string): Promise<Task> {
  const task = await tickwright.tasks.get(id);
  if (task.runtime !== runtime) throw notFound('task', id);
  return task;
}
