import { readFileSync } from 'node:fs';
import type { Settings } from '@tickwright/core';
import { KEY_NAMES } from './keys.ts';

const NEEDS = /^-- Needs: (.+)$/m;

/** The Lua file of this name, which defines `handle(item)`. Its header says what goes in and comes out. */
export interface Script<Item, Result> {
  name: string;
  /** A script that admits new work is refused when Redis is full. The others are not. */
  admitsWork: boolean;
  /** Carries the types; never set. */
  signature?: (item: Item) => Result;
}

export function defineScript<Item, Result>(name: string, { admitsWork = false } = {}): Script<Item, Result> {
  return { name, admitsWork };
}

function readLua(name: string): string {
  return readFileSync(new URL(`./lua/${name}.lua`, import.meta.url), 'utf8');
}

function withNeeds(name: string, included: Set<string>): string[] {
  if (included.has(name)) return [];
  included.add(name);
  const source = readLua(name);
  const needs = NEEDS.exec(source)?.[1]?.trim().split(', ') ?? [];
  return [...needs.flatMap((need) => withNeeds(need, included)), source];
}

/** Joins a script with the files that it needs, inside the frame that every script shares. */
export function assemble({ name, admitsWork }: Pick<Script<never, unknown>, 'name' | 'admitsWork'>): string {
  const included = new Set<string>();
  const body = ['prelude', name, 'frame'].flatMap((part) => withNeeds(part, included)).join('\n');
  const used = Object.entries(KEY_NAMES).filter(([key]) => body.includes(`keys.${key}`));
  const table = used.map(([key, suffix]) => `${key} = KEYS[1] .. '${suffix}'`).join(', ');
  return `#!lua${admitsWork ? '' : ' flags=allow-oom'}\nlocal keys = { ${table} }\n${body}`;
}

/** Those that the assembled script names, since it parses them at every call. */
export function settingsFor(lua: string, settings: Settings): string {
  return JSON.stringify(
    settings,
    Object.keys(settings).filter((name) => lua.includes(`settings.${name}`)),
  );
}
