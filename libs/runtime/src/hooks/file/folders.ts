import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { CallSite } from '../matching/match.ts';

/** The folders in which a declared hook works, at one call. */
export interface HookFolders {
  /** Where a command runs. */
  cwd: string;
  projectDir: string;
  pluginRoot: string;
}

const MANIFEST_FOLDER = '.claude-plugin';

/** A file belongs to the folder that it is in. A plugin, or a user's settings, serves whichever project the host is in. */
export function foldersFor(fileFolder: string, isClaudeCode: boolean): (host: CallSite) => HookFolders {
  const folder = resolve(fileFolder);
  const isSettings = basename(folder) === '.claude';
  const plugin = isSettings ? undefined : pluginRootOf(folder, isClaudeCode);
  const home = isSettings ? dirname(folder) : folder;
  const pluginRoot = plugin ?? (basename(folder) === 'hooks' ? dirname(folder) : home);
  const isRoaming = plugin !== undefined || (isSettings && isClaudeCode && home === homedir());
  return (host) => {
    const projectDir = isRoaming ? resolve(host.projectDir ?? host.cwd ?? '') : home;
    const followsHost = isRoaming || (isSettings && isClaudeCode);
    return { cwd: followsHost ? resolve(host.cwd ?? projectDir) : home, projectDir, pluginRoot };
  };
}

/** A plugin need not have a manifest, and one that has may keep its hooks anywhere inside it. */
function pluginRootOf(folder: string, isClaudeCode: boolean): string | undefined {
  const hasManifest = (root: string): boolean => existsSync(join(root, MANIFEST_FOLDER, 'plugin.json'));
  if (basename(folder) === 'hooks' && (isClaudeCode || hasManifest(dirname(folder)))) return dirname(folder);
  for (let root = folder; isClaudeCode && root !== dirname(root); root = dirname(root))
    if (hasManifest(root)) return root;
  return undefined;
}
