import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '@tickwright/core';
import type { Config } from '@tickwright/runtime';

interface ConfigModule {
  default?: Config;
}

async function importModule(path: string): Promise<ConfigModule> {
  if (!/\.[cm]?ts$/i.test(path)) return (await import(pathToFileURL(path).href)) as ConfigModule;
  // Loaded only here: the TypeScript loader costs time and memory that a JavaScript config need not pay.
  const { createJiti } = await import('jiti');
  return createJiti(import.meta.url, { interopDefault: false }).import<ConfigModule>(path);
}

function explain(error: unknown): string {
  const message = messageOf(error);
  const isReadAsCommonJs = /Unexpected token 'export'|Cannot use import statement/.test(message);
  return isReadAsCommonJs ? 'Node reads it as CommonJS; end its name in .mjs or .ts' : message;
}

/** Imports a config module in JavaScript or TypeScript. Its content is checked when a worker starts. */
export async function loadConfig(file: string): Promise<Config> {
  const path = resolve(file);
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new Error(`--config: there is no file ${path}`);
  // Node would put replacement characters into its strings.
  if (!isUtf8(await readFile(path))) throw new Error(`--config: ${file} is not UTF-8 text; save it as UTF-8`);
  const module = await importModule(path).catch((cause: unknown) => {
    throw new Error(`--config: cannot load ${file}: ${explain(cause)}`, { cause });
  });
  if (!module.default) {
    throw new Error(`--config: ${file} has no default export; write "export default { runtimes: [...] }"`);
  }
  return module.default;
}
